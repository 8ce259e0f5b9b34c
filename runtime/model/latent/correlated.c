/* x ~ N(0, C) for a correlation matrix C = U U'. Row k of U is (l_k1 .. l_k,k-1, 1, 0 ..) scaled
 * to unit length, so every value of the parameters l gives a valid C. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

typedef struct {
    cof_term base;
    const cof_latent *latent;
    double rows;
    cof_parameter *lower;              /* l, row by row */
    double *U, *precision, *work, *dC; /* [K,K] */
} correlated;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    const long K = setup->latent->size;
    correlated *self = COF_NEW(setup->arena, correlated, 1);
    COF_TRY(cof_arena_status(setup->arena));
    self->base = (cof_term){.statistics = K * K, .block = 256};
    self->latent = setup->latent;
    self->rows = (double)setup->all->total_rows;
    self->lower =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "correlation",
                                                                  .count = K * (K - 1) / 2,
                                                                  .step = 1 / sqrt(self->rows)});
    self->U = cof_doubles(setup->arena, K * K);
    self->precision = cof_doubles(setup->arena, K * K);
    self->work = cof_doubles(setup->arena, K * K);
    self->dC = cof_doubles(setup->arena, K * K);
    *term = &self->base;
    return cof_arena_status(setup->arena);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    (void)all;
    (void)random;
    cof_parameter *lower = ((correlated *)term)->lower;
    cof_fill(lower->spec.count, 0, lower->value);
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    const correlated *self = (correlated *)term;
    const long K = self->latent->size;
    for (long k = 0; k < K; k++) curvature[k] += self->precision[k * K + k];
}

/* T = sum_n E x x'. */
static void accumulate(cof_term *term, const cof_rows *rows, double *T)
{
    const long K = ((correlated *)term)->latent->size;
    cof_syrk(COF_T, K, rows->count, 1, rows->mean, 1, T);
    for (long i = 0; rows->variance && i < rows->count * K; i++)
        T[i % K * (K + 1)] += rows->variance[i];
}

static cof_status finish(cof_term *term, const double *T, double *value)
{
    correlated *self = (correlated *)term;
    const long K = self->latent->size;
    double *U = self->U, *P = self->precision;
    cof_identity(K, U);
    for (long k = 0; k < K; k++) {
        cof_copy(k, self->lower->value + k * (k - 1) / 2, U + k * K);
        cof_scale(K, 1 / sqrt(cof_dot(K, U + k * K, U + k * K)), U + k * K);
    }
    cof_copy(K * K, U, P);
    cof_cholesky_inverse(K, P);
    *value = -0.5 * (cof_dot(K * K, P, T) +
                     self->rows * ((double)K * COF_LOG_2PI + cof_cholesky_logdet(K, U)));

    /* dU = (P T P - N P) U, then through each row's scaling, which is by U_kk. */
    cof_gemm(COF_N, COF_N, K, K, K, 1, P, T, 0, self->work);
    cof_copy(K * K, P, self->dC);
    cof_gemm(COF_N, COF_N, K, K, K, 1, self->work, P, -self->rows, self->dC);
    cof_gemm(COF_N, COF_N, K, K, K, 1, self->dC, U, 0, self->work);
    for (long k = 0; k < K; k++) {
        const double *u = U + k * K, *du = self->work + k * K, along = cof_dot(K, u, du);
        for (long j = 0; j < k; j++)
            self->lower->gradient[k * (k - 1) / 2 + j] += u[k] * (du[j] - along * u[j]);
    }
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    (void)sums;
    const correlated *self = (correlated *)term;
    const long K = self->latent->size;
    cof_gemm(COF_N, COF_N, rows->count, K, K, -1, rows->mean, self->precision, 0, rows->d_mean);
    for (long i = 0; rows->d_variance && i < rows->count * K; i++)
        rows->d_variance[i] = -0.5 * self->precision[i % K * (K + 1)];
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const correlated *self = (correlated *)term;
    const long K = self->latent->size;
    const cof_folder folder = cof_latent_folder(self->latent, fit);
    cof_syrk(COF_N, K, K, 1, self->U, 0, self->work);
    cof_save(&folder, &COF_CORRELATION, self->work);
    return COF_OK;
}

const cof_term_kind cof_correlated_prior = {.create = create,
                                            .start = start,
                                            .rescale = rescale,
                                            .accumulate = accumulate,
                                            .finish = finish,
                                            .backprop = backprop,
                                            .publish = publish};
