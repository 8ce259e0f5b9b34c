#include "runtime/infer/prior.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/groups.h"

/* `scale` [Q] is NULL, or the variances of a group, whose dimensions are independent. */
static cof_status open_prior(cof_arena *arena, const cof_fit *fit, const double *scale,
                             cof_static_prior *prior)
{
    const long Q = fit->model->dimension_count;
    *prior = (cof_static_prior){.mean = cof_doubles(arena, Q),
                                .L = cof_copy_doubles(arena, fit->correlation, Q * Q),
                                .precision = cof_doubles(arena, Q * Q),
                                .shift = cof_doubles(arena, Q),
                                .densities = COF_NEW(arena, cof_density, Q),
                                .by = COF_NONE};
    double *mean = cof_doubles(arena, Q), *variance = cof_doubles(arena, Q);
    COF_TRY(cof_arena_status(arena));
    for (long q = 0; q < Q; q++) {
        const cof_latent *latent = cof_latent_of(fit->model, q);
        if (scale) prior->L[q * Q + q] *= scale[q];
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

cof_status cof_static_prior_of(cof_arena *arena, const cof_fit *fit, cof_static_prior *prior)
{
    COF_TRY(open_prior(arena, fit, NULL, prior));
    if (!fit->group_variance) return COF_OK;
    const long G = cof_group_names(fit->model, &fit->coding).count, Q = fit->model->dimension_count;
    prior->by = cof_grouping(fit->model);
    prior->in_group = COF_NEW(arena, cof_static_prior, G);
    COF_TRY(cof_arena_status(arena));
    for (long g = 0; g < G; g++)
        COF_TRY(open_prior(arena, fit, fit->group_variance + g * Q, &prior->in_group[g]));
    return COF_OK;
}

const cof_static_prior *cof_prior_of_row(const cof_static_prior *prior, const cof_data *data,
                                         long n)
{
    const long group = cof_row_group(data, prior->by, n);
    return group == COF_NONE ? prior : &prior->in_group[group];
}
