/* How much of a view other views predict: the R2 of the posterior mean given them alone.
 *
 * It is measured once, on training rows, with three guards against optimism. Dimensions that are
 * shared by chance are left out. Under curved maps a row may not use its own exemplar. And where
 * rows are few, the R2 is held to what ridge regression reaches on left-out rows; where they
 * are not and the fit is a regression, each row's pull on the loadings is taken out instead. */
#ifndef COF_ANALYSE_PREDICTABLE_H
#define COF_ANALYSE_PREDICTABLE_H

#include "runtime/model/fit.h"

/* Writes the figures to the fit, which must be calibrated. */
cof_status cof_predictable_measure(const cof_fit *fit, const cof_data *training);

/* One view's variance, for each column of its table. */
typedef struct {
    double *total;     /* [columns] as the view's shares count it; 0 for a column not modelled */
    double *predicted; /* [columns] the part that is predicted */
    double *noise;     /* [columns] the part that is noise */
} cof_column_split;

/* From the view `from`, or with COF_EVERY_VIEW from all the others. What the fit does not hold is
 * measured on rows drawn from the model. */
cof_status cof_predictable_columns(cof_arena *arena, const cof_fit *fit, long from, long target,
                                   cof_column_split *split);

/* The share of the whole view, from all the others; NaN if it cannot be predicted. */
cof_status cof_predictable_share(const cof_fit *fit, long target, double *share);

#endif
