/* Under linear maps, normal noise and a normal prior, rows without gaps share one posterior
 * covariance C, and their means are C W' R^-1 y and a constant. Predicting one view from others is
 * then a regression, whose errors follow from a few sums over the rows. */
#ifndef COF_ANALYSE_REGRESSION_H
#define COF_ANALYSE_REGRESSION_H

#include "runtime/model/fit.h"

/* Whether that holds of the training rows. */
bool cof_fit_is_regression(const cof_fit *fit);

/* What each view says of the latents of some rows, which have every view. */
typedef struct {
    const cof_fit *fit;
    const cof_data *rows;
    double *precision; /* [V + 1,Q,Q] of each view, and last of the prior */
    double *shift;     /* [V,rows,Q] Y R^-1 W */
} cof_regression;

/* `left_out` is NULL; or the training row [rows] that each is, which is then left out of the
 * loadings, to first order. */
cof_status cof_regression_open(cof_arena *arena, const cof_fit *fit, const cof_data *rows,
                               const long *left_out, cof_regression *made);

/* gain [D]: how much of the variance of each of the map's columns is taken away by predicting it
 * from the views given [V], through the dimensions used [Q]. */
cof_status cof_regression_gain(const cof_regression *self, const bool *given, const bool *used,
                               const cof_map *map, double *gain);

#endif
