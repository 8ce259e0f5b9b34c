/* The exemplars as an ensemble of explanations for a new row's observed cells. */
#ifndef COF_INFER_EXEMPLARS_ENSEMBLE_H
#define COF_INFER_EXEMPLARS_ENSEMBLE_H

#include "runtime/infer/exemplars/sheet.h"

/* An exponential family has log p(y | exemplar) = y natural - cumulant + a term of y alone. */
typedef struct {
    const cof_fit *fit;
    cof_exemplars exemplars;
    cof_sheet given; /* the nodes that the data holds; wide ones by a sample of columns */
    double *natural, *cumulant; /* [A,W] */
    double *total;              /* [A] the cumulants summed over the columns */
    double *whitener;           /* [W] 1 / a column's standard deviation about its fitted mean */

    double *y;     /* [W] the row in hand */
    long observed; /* how many of its cells are */
    double *work;  /* [2,W] */
} cof_ensemble;

/* For rows with the views that `data` has. It must not be moved. */
cof_status cof_ensemble_open(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                             cof_ensemble *ensemble);

/* Takes row n in hand. */
cof_status cof_ensemble_take(cof_ensemble *ensemble, const cof_data *data, long n);

/* deviance [A]: twice the log likelihood by which each exemplar falls short of fitting the row in
 * hand perfectly. For normal cells, it is the sum of squared standardised errors. */
void cof_ensemble_deviance(cof_ensemble *ensemble, double *deviance);

/* whitener [W]: the roots of the working weights of the row in hand, about these means [W]. */
void cof_ensemble_whiten(const cof_ensemble *ensemble, const double *mean, double *whitener);

/* Takes row n in hand, and sets mean [Q] to that of the exemplar which fits it best. */
cof_status cof_ensemble_start(cof_ensemble *ensemble, const cof_data *data, long n, double *mean);

#endif
