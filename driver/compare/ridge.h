/* Ridge regression, with its penalty chosen by cross-validation in closed form. */
#ifndef DRIVER_COMPARE_RIDGE_H
#define DRIVER_COMPARE_RIDGE_H

#include "driver/stack/features.h"

typedef struct {
    const matrix *X;     /* [N,K] centred, without gaps */
    const matrix *Y;     /* [N,D] with gaps */
    const long *cluster; /* [N] rows that are left out together */
} ridge_problem;

/* Y's columns count alike, whatever their units, and share the `penalty` on their squared weights.
 * The read-out's variances are those of the left-out errors, and 0 for a constant column; its
 * intercept is NaN for a column without cells. */
cof_status ridge_fit(cof_arena *arena, const ridge_problem *problem, cof_readout *readout,
                     double *penalty);

#endif
