/* Under linear maps, normal noise and a normal prior, rows without gaps share one posterior
 * covariance C, and their means are C W' R^-1 y and a constant. Predicting one view from others is
 * then a regression: a few matrix products for all rows. */
#ifndef COF_ANALYSE_REGRESSION_H
#define COF_ANALYSE_REGRESSION_H

#include "runtime/model/fit.h"

/* Whether that holds of the training rows. */
bool cof_fit_is_regression(const cof_fit *fit);

typedef struct {
    const cof_fit *fit;
    const cof_data *given; /* whole views */
    const bool *used;      /* [Q] the dimensions that a prediction may use */
    /* NULL; or the training row [rows] that each is, which is then left out of the given views'
     * loadings, to first order. */
    const long *row;
} cof_regression;

/* mean [rows,W] of the columns of these maps, side by side, up to a constant for each column. */
cof_status cof_regression_predict(const cof_regression *self, long count,
                                  const cof_map *const *maps, double *mean);

#endif
