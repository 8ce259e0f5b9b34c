/* x ~ N(0, C) for a fitted correlation matrix C. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/linalg.h"
#include "runtime/model/latent/correlation.h"

typedef struct {
    cof_term base;
    long K;
    cof_correlation C;
} correlated;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    const long K = setup->latent->size;
    correlated *self = COF_NEW(setup->arena, correlated, 1);
    COF_TRY(cof_arena_status(setup->arena));
    *self = (correlated){.base = {.statistics = K * K, .block = 256}, .K = K};
    *term = &self->base;
    return cof_correlation_create(&self->C, setup);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    (void)all;
    (void)random;
    cof_correlation_start(&((correlated *)term)->C);
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    const correlated *self = (correlated *)term;
    for (long k = 0; k < self->K; k++) curvature[k] += self->C.precision[k * (self->K + 1)];
}

/* T = sum_n E x x'. */
static void accumulate(cof_term *term, const cof_rows *rows, double *T)
{
    const long K = ((correlated *)term)->K;
    cof_syrk(COF_T, K, rows->count, 1, rows->mean, 1, T);
    for (long i = 0; rows->variance && i < rows->count * K; i++)
        T[i % K * (K + 1)] += rows->variance[i];
}

static cof_status finish(cof_term *term, const double *T, double *value)
{
    *value = cof_correlation_value(&((correlated *)term)->C, T);
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    (void)sums;
    const correlated *self = (correlated *)term;
    const long K = self->K;
    cof_gemm(COF_N, COF_N, rows->count, K, K, -1, rows->mean, self->C.precision, 0, rows->d_mean);
    for (long i = 0; rows->d_variance && i < rows->count * K; i++)
        rows->d_variance[i] = -0.5 * self->C.precision[i % K * (K + 1)];
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    cof_correlation_put(&((correlated *)term)->C, fit);
    return COF_OK;
}

const cof_term_kind cof_correlated_prior = {.create = create,
                                            .start = start,
                                            .rescale = rescale,
                                            .accumulate = accumulate,
                                            .finish = finish,
                                            .backprop = backprop,
                                            .publish = publish};
