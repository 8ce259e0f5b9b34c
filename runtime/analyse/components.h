/* What some views give by themselves: the principal components of their own cells. No fitted
 * parameter enters, so under independence the rows of two views' components are exchangeable. */
#ifndef COF_ANALYSE_COMPONENTS_H
#define COF_ANALYSE_COMPONENTS_H

#include "runtime/base/principal.h"
#include "runtime/model/fit.h"

bool cof_views_have_all_rows(const cof_fit *fit);

/* Up to `wanted` components of the views marked in taken [V]. Columns are standardised and
 * winsorised, and gaps take the mean. For a curved fit, radial basis functions of them join in. */
cof_status cof_own_components(cof_arena *arena, const cof_fit *fit, const cof_data *rows,
                              const bool *taken, long wanted, cof_components *components);

/* The leave-one-out R2 of ridge regression on the components, at its best penalty, pooled over
 * the columns of Y [N,D] with weights [D]. Y may have gaps. */
cof_status cof_ridge_r2(cof_context *context, const cof_components *components, long N, long D,
                        const double *Y, const double *weight, double *r2);

#endif
