/* Means and variances of the columns of a matrix Y [N,D], over the rows of all ranks. A gap is a
 * NaN, and does not count. */
#ifndef COF_BASE_MOMENTS_H
#define COF_BASE_MOMENTS_H

#include "runtime/base/memory.h"

/* Each is [D]. A constant column's variance is exactly 0, as is all of an empty one. */
typedef struct {
    double *count, *mean, *variance;
} cof_column_moments;

cof_status cof_measure_columns(cof_arena *arena, long N, long D, const double *Y,
                               cof_column_moments *moments);

/* Subtracts the means and sets the gaps to zero; and, to `standardise`, gives the cells of each
 * column that varies a variance of 1. */
cof_status cof_centre(cof_context *context, long N, long D, bool standardise, double *Y);

/* NULL on failure. */
double *cof_centred_copy(cof_arena *arena, long N, long D, const double *Y);

#endif
