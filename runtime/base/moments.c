#include "runtime/base/moments.h"

#include <math.h>

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

/* One pass, about each column's first cell: that keeps the digits of a column far from zero. */
COF_EVERY_WIDTH cof_status cof_measure_columns(cof_arena *arena, long N, long D, const double *Y,
                                               cof_column_moments *moments)
{
    double *count = cof_doubles(arena, 6 * D);
    COF_TRY(cof_arena_status(arena));
    double *mean = count + D, *variance = mean + D, *origin = variance + D;
    double *own = origin + D, *sum = own + D; /* this rank's cells, and their sum */
    *moments = (cof_column_moments){count, mean, variance};
    for (long d = 0; d < D; d++) {
        long n = 0;
        while (n < N && isnan(Y[n * D + d])) n++;
        origin[d] = n < N ? Y[n * D + d] : 0;
    }
    for (long n = 0; n < N; n++) {
        const double *y = Y + n * D;
#pragma omp simd
        for (long d = 0; d < D; d++) {
            const double cell = (isnan(y[d]) ? origin[d] : y[d]) - origin[d];
            own[d] += isnan(y[d]) ? 0.0 : 1.0;
            sum[d] += cell;
            variance[d] += cell * cell;
        }
    }
    cof_copy(D, own, count);
    cof_sum_ranks(arena->context, D, count);
    for (long d = 0; d < D; d++) {
        const double step = sum[d] / fmax(own[d], 1);
        variance[d] -= step * sum[d];
        mean[d] = (origin[d] += step) * (own[d] / fmax(count[d], 1));
    }
    cof_sum_ranks(arena->context, D, mean);
    for (long d = 0; d < D; d++)
        variance[d] = (variance[d] + own[d] * cof_square(origin[d] - mean[d])) / fmax(count[d], 1);
    cof_sum_ranks(arena->context, D, variance);
    return COF_OK;
}

COF_EVERY_WIDTH cof_status cof_centre(cof_context *context, long N, long D, bool standardise,
                                      double *Y)
{
    COF_SCRATCH(scratch, context);
    cof_column_moments moments;
    COF_TRY(cof_measure_columns(&scratch, N, D, Y, &moments));
    double *mean = moments.mean, *factor = moments.variance;
    for (long d = 0; d < D; d++) factor[d] = standardise && factor[d] > 0 ? 1 / sqrt(factor[d]) : 1;
    for (double *y = Y; y < Y + N * D; y += D) {
#pragma omp simd
        for (long d = 0; d < D; d++) y[d] = ((isnan(y[d]) ? mean[d] : y[d]) - mean[d]) * factor[d];
    }
    return COF_OK;
}

double *cof_centred_copy(cof_arena *arena, long N, long D, const double *Y)
{
    double *copy = cof_copy_doubles(arena, Y, N * D);
    arena->failed |= copy && cof_centre(arena->context, N, D, false, copy) != COF_OK;
    return arena->failed ? NULL : copy;
}
