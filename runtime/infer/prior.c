#include "runtime/infer/prior.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

cof_status cof_static_prior_of(cof_arena *arena, const cof_fit *fit, cof_static_prior *prior)
{
    const long Q = fit->model->dimension_count;
    *prior = (cof_static_prior){.mean = cof_doubles(arena, Q),
                                .L = cof_copy_doubles(arena, fit->correlation, Q * Q),
                                .precision = cof_doubles(arena, Q * Q),
                                .shift = cof_doubles(arena, Q),
                                .densities = COF_NEW(arena, cof_density, Q)};
    double *mean = cof_doubles(arena, Q), *variance = cof_doubles(arena, Q);
    COF_TRY(cof_arena_status(arena));
    for (long q = 0; q < Q; q++) {
        const cof_latent *latent = cof_latent_of(fit->model, q);
        if (q == latent->offset)
            COF_TRY(cof_densities_get(latent, fit->archive, prior->densities + q));
        if (!cof_priors[latent->prior].is_empirical) continue;
        if (q == latent->offset) cof_fit_latent_moments(fit, mean, variance);
        prior->mean[q] = mean[q];
        prior->L[q * Q + q] = variance[q] + 1e-12;
    }
    if (!cof_cholesky(Q, prior->L))
        return COF_FAIL(fit->context, "some factors of the fit are perfectly correlated, so new "
                                      "rows cannot be inferred; fit the model with fewer");
    cof_copy(Q * Q, prior->L, prior->precision);
    cof_cholesky_inverse(Q, prior->precision);
    cof_gemv(COF_N, Q, Q, 1, prior->precision, prior->mean, 0, prior->shift);
    prior->log_mass =
        0.5 * (cof_cholesky_logdet(Q, prior->L) + cof_dot(Q, prior->shift, prior->mean));
    for (long q = 0; q < Q; q++) {
        if (cof_prior_is_source(prior->densities[q].prior))
            prior->precision[q * Q + q] = 0;
        else
            prior->log_mass += 0.5 * COF_LOG_2PI;
    }
    return COF_OK;
}
