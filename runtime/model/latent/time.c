#include "runtime/model/latent/time.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { VECTORS = 4 };

static const double LEAST_PRECISION = 1e-8; /* stands for none, to about eight digits */

cof_status cof_time_open(cof_arena *arena, const cof_latent *latent, const cof_coding *coding,
                         cof_archive *fit, cof_time_fit *prior)
{
    cof_folder folder = cof_latent_folder(latent, fit);
    const long K = coding->of[latent->node.inputs[0]].layouts[0].width;
    double *theta = cof_doubles(arena, cof_kernel_size(latent->node.kernel, K));
    COF_TRY(cof_arena_status(arena));
    *prior = (cof_time_fit){.latent = latent, .K = K, .theta = theta};
    COF_TRY(cof_kernel_get(latent->node.kernel, K, &folder, theta));
    prior->N = cof_measure(&folder, &COF_ROW_SEQUENCE);
    folder.size[COF_BY_INPUT] = K;
    COF_TRY(cof_load(&folder, &COF_ROW_SEQUENCE, &prior->sequence));

    COF_TRY(cof_load(&folder, &COF_ROW_TIME, &prior->time));
    COF_TRY(cof_load(&folder, &COF_ROW_PRECISION, &prior->precision));
    return cof_load(&folder, &COF_ROW_SHIFT, &prior->shift);
}

cof_status cof_smoother_init(cof_smoother *smoother, cof_arena *arena, const cof_time_fit *prior,
                             long longest)
{
    smoother->vectors = cof_doubles(arena, VECTORS * longest);
    return cof_chain_init(&smoother->chain, arena, prior->latent->name, prior->latent->node.kernel,
                          prior->K, prior->theta, longest);
}

/* The evidence is an observation y = shift / precision with noise r = 1 / precision. */
bool cof_smooth(const cof_smoother *smoother, cof_smoothing *series)
{
    const long T = series->T;
    double *r = smoother->vectors, *y = r + T;
    for (long t = 0; t < T; t++) {
        r[t] = 1 / fmax(series->precision[t], LEAST_PRECISION);
        y[t] = series->shift[t] * r[t];
    }
    cof_chain_job centre = {.T = T, .time = series->time, .noise = r, .y = y, .solved = y + T};
    cof_chain_job spread = {
        .T = T, .time = series->time, .noise = r, .logdet_weight = 1, .d_noise = y + 2 * T};
    if (!cof_chain_run(&smoother->chain, &centre) || !cof_chain_run(&smoother->chain, &spread))
        return false;
    series->log_normaliser = -0.5 * spread.logdet;
    for (long t = 0; t < T; t++) {
        series->mean[t] = y[t] - r[t] * centre.solved[t];
        series->variance[t] = r[t] * fmax(1 - r[t] * spread.d_noise[t], 1e-15);
        series->log_normaliser += 0.5 * (log(r[t]) + series->shift[t] * series->mean[t]);
    }
    return true;
}

cof_status cof_time_draw(const cof_time_fit *prior, cof_context *context, cof_random *random,
                         long T, const double *time, double *x)
{
    const long size = prior->latent->size;
    COF_SCRATCH(scratch, context);
    double *L = cof_doubles(&scratch, T * T), *z = cof_doubles(&scratch, T * size);
    cof_covariance covariance;
    COF_TRY(cof_covariance_init(&covariance, &scratch, prior->latent->node.kernel, prior->K,
                                prior->theta));
    cof_covariance_gram(&covariance, T, time, L);
    cof_add_diagonal(T, COF_TIME_JITTER, L);
    if (!cof_cholesky(T, L))
        return COF_FAIL(context,
                        "the fit is damaged: the time kernel of '%s' is not positive definite; fit "
                        "the model again",
                        prior->latent->name);
    for (long i = 0; i < T * size; i++) z[i] = cof_random_normal(random);
    cof_gemm(COF_N, COF_N, T, size, T, 1, L, z, 0, x);
    return COF_OK;
}
