/* The means and covariances of the columns that a maximum-likelihood fit implies, given the inputs.
 * The columns are the nodes', side by side and in modelled units. */
#ifndef COF_ANALYSE_IMPLIED_H
#define COF_ANALYSE_IMPLIED_H

#include "runtime/model/fit.h"
#include "runtime/model/ram.h"

typedef struct {
    cof_ram ram;
    double *Sigma; /* [groups,D,D] */
    double *B;     /* [groups,D,P] the mean is B u */
} cof_implied;

cof_status cof_implied_of(cof_arena *arena, const cof_fit *fit, cof_implied *implied);

/* Y [2 count,D], whose likelihood under any such model is its expectation under the fit. Its pairs
 * of rows have the inputs of `rows` [count] of the data, all of one group, and opposite residuals
 * whose covariance is exactly the fit's. It needs count >= D. */
cof_status cof_implied_rows(const cof_implied *implied, cof_context *context, const cof_data *data,
                            long count, const long *rows, double *Y);

#endif
