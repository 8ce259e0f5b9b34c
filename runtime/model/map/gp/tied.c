#include "runtime/model/map/gp/tied.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

bool cof_ties_apply(const cof_hyper *hyper)
{
    const cof_kernel_factor *first = hyper->kernel->factors;
    return hyper->kernel->factor_count == 1 && first->word == COF_KERNEL_RBF && first->ard &&
           hyper->columns.group_count == 1;
}

cof_status cof_ties_init(cof_ties *ties, cof_arena *arena, const cof_inducing *inducing)
{
    const long K = inducing->hyper->node.K, M = inducing->M;
    *ties = (cof_ties){.inducing = inducing,
                       .variance = cof_doubles(arena, K),
                       .d_variance = cof_doubles(arena, K),
                       .theta = cof_doubles(arena, 1 + K),
                       .d_theta = cof_doubles(arena, 1 + K),
                       .P = cof_doubles(arena, M * M),
                       .Psi2 = cof_doubles(arena, M * M)};
    return cof_covariance_init(&ties->covariance, arena, inducing->hyper->kernel, K, ties->theta);
}

void cof_ties_note(cof_ties *ties, const cof_rows *rows)
{
    ties->active = rows->tied;
    cof_copy(ties->covariance.K, rows->variance, ties->variance);
}

double *cof_ties_psi2(cof_ties *ties, const double *products)
{
    const long K = ties->covariance.K, M = ties->inducing->M;
    const double *w = ties->inducing->hyper->theta + 1, *S = ties->variance;
    ties->theta[0] = 1;
    for (long q = 0; q < K; q++) {
        const double widening = 1 + 2 * w[q] * S[q];
        ties->theta[0] *= sqrt(widening);
        ties->theta[1 + q] = w[q] * w[q] * S[q] / widening;
    }
    cof_covariance_gram(&ties->covariance, M, ties->inducing->Z->value, ties->P);
    for (long m = 0; m < M; m++)
        for (long at = m * M; at <= m * M + m; at++) ties->Psi2[at] = products[at] * ties->P[at];
    return ties->Psi2;
}

void cof_ties_backprop(cof_ties *ties, const double *products, double *dPsi2)
{
    const cof_hyper *hyper = ties->inducing->hyper;
    const cof_parameter *Z = ties->inducing->Z;
    const long K = ties->covariance.K, M = ties->inducing->M;
    double *dP = ties->Psi2, *d = ties->d_theta;
    for (long i = 0; i < M * M; i++) {
        dP[i] = dPsi2[i] * products[i];
        dPsi2[i] *= ties->P[i];
    }
    cof_mirror_lower(M, dP);
    cof_fill(1 + K, 0, d);
    cof_covariance_gram_backprop(&ties->covariance, M, Z->value, dP, Z->gradient, d);

    const double d_log_norm = d[0] * ties->theta[0];
    const double ranks = hyper->context->ranks ? hyper->context->ranks->count : 1;
    for (long q = 0; q < K; q++) { /* d turns into the gradient of the kernel's own theta */
        const double w = hyper->theta[1 + q], S = ties->variance[q], h = 1 / (1 + 2 * w * S);
        ties->d_variance[q] = w * h * (d_log_norm + d[1 + q] * w * h) / ranks;
        d[1 + q] = S * h * (d_log_norm + d[1 + q] * 2 * w * (1 + w * S) * h);
    }
    d[0] = 0;
    cof_hyper_add_gradient(hyper, d);
}
