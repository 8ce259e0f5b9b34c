/* C = U U'. Row k of U is (l_k1 .. l_k,k-1, 1, 0 ..) scaled to unit length, so every value of the
 * parameters l gives a valid C. */
#include "runtime/model/latent/correlation.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

static bool is_fitted(const cof_latent *latent) { return latent->prior == COF_PRIOR_CORRELATED; }

cof_status cof_correlation_create(cof_correlation *correlation, const cof_setup *setup)
{
    const long K = setup->latent->size;
    const double rows = (double)setup->all->total_rows;
    const cof_parameter_spec lower = {.name = "correlation",
                                      .count = is_fitted(setup->latent) ? K * (K - 1) / 2 : 0,
                                      .step = 1 / sqrt(rows)};
    *correlation = (cof_correlation){setup->latent,
                                     rows,
                                     cof_parameter_add(setup->parameters, lower),
                                     cof_doubles(setup->arena, K * K),
                                     cof_doubles(setup->arena, K * K),
                                     cof_doubles(setup->arena, K * K),
                                     cof_doubles(setup->arena, K * K)};
    return cof_arena_status(setup->arena);
}

void cof_correlation_start(cof_correlation *correlation)
{
    cof_fill(correlation->lower->spec.count, 0, correlation->lower->value);
}

double cof_correlation_value(cof_correlation *correlation, const double *T)
{
    const long K = correlation->latent->size, free = is_fitted(correlation->latent) ? K : 0;
    double *U = correlation->U, *P = correlation->precision, *work = correlation->work;
    cof_identity(K, U);
    for (long k = 0; k < free; k++) {
        cof_copy(k, correlation->lower->value + k * (k - 1) / 2, U + k * K);
        cof_scale(K, 1 / sqrt(cof_dot(K, U + k * K, U + k * K)), U + k * K);
    }
    cof_copy(K * K, U, P);
    cof_cholesky_inverse(K, P);

    /* dU = (P T P - N P) U, then through each row's scaling, which is by U_kk. */
    cof_gemm(COF_N, COF_N, K, K, K, 1, P, T, 0, work);
    cof_copy(K * K, P, correlation->dC);
    cof_gemm(COF_N, COF_N, K, K, K, 1, work, P, -correlation->rows, correlation->dC);
    cof_gemm(COF_N, COF_N, K, K, K, 1, correlation->dC, U, 0, work);
    for (long k = 0; k < free; k++) {
        const double *u = U + k * K, *du = work + k * K, along = cof_dot(K, u, du);
        for (long j = 0; j < k; j++)
            correlation->lower->gradient[k * (k - 1) / 2 + j] += u[k] * (du[j] - along * u[j]);
    }
    return -0.5 * (cof_dot(K * K, P, T) +
                   correlation->rows * ((double)K * COF_LOG_2PI + cof_cholesky_logdet(K, U)));
}

void cof_correlation_put(const cof_correlation *correlation, cof_archive *fit)
{
    if (!is_fitted(correlation->latent)) return;
    const long K = correlation->latent->size;
    const cof_folder folder = cof_latent_folder(correlation->latent, fit);
    cof_syrk(COF_N, K, K, 1, correlation->U, 0, correlation->work);
    cof_save(&folder, &COF_CORRELATION, correlation->work);
}
