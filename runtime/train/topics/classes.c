#include "runtime/train/topics/classes.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/train/regression.h"

#include <math.h>

cof_status cof_classes_learn(cof_context *context, long N, long K, long C, const double *shares,
                             const long *group, double *weights)
{
    COF_SCRATCH(scratch, context);
    double *X = cof_doubles(&scratch, N * (K + 1)), *y = cof_doubles(&scratch, N);
    double *mean = cof_doubles(&scratch, K + 1);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < N; n++) {
        for (long k = 0; k <= K; k++)
            mean[k] += X[n * (K + 1) + k] = k < K ? sqrt(shares[n * K + k]) : 1;
        y[n] = (double)group[n];
    }
    cof_sum_ranks(context, K + 1, mean);
    cof_scale(K, 1 / mean[K], mean);
    /* A row's roots have length 1, so this makes their mean variance 1. */
    const double unit = sqrt((double)K / fmax(1 - cof_dot(K, mean, mean), 1e-6));
    for (long n = 0; n < N; n++)
        for (long k = 0; k < K; k++) X[n * (K + 1) + k] = unit * (X[n * (K + 1) + k] - mean[k]);
    COF_TRY(cof_regress(context, &(cof_glm){N, K + 1, C, X, y}, weights));
    for (double *row = weights; row < weights + C * (K + 1); row += K + 1) {
        cof_scale(K, unit, row);
        row[K] -= cof_dot(K, row, mean);
    }
    return COF_OK;
}
