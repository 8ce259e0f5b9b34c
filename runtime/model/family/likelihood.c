#include "runtime/model/family/likelihood.h"

#include "runtime/base/vector.h"

cof_likelihood cof_likelihood_of(const cof_node *node)
{
    return (cof_likelihood){.family = node->spec->family,
                            .D = node->D,
                            .column = node->layout->column,
                            .constant = node->spec->constant};
}

long cof_dispersion_size(const cof_node *node)
{
    if (!node->spec->family->dispersion) return 0;
    if (node->spec->noise == COF_NOISE_ISOTROPIC) return 1;
    return node->spec->noise == COF_NOISE_FULL ? node->D * node->D : node->D;
}

static cof_field dispersion_field(const cof_node *node)
{
    const bool is_one = node->spec->noise == COF_NOISE_ISOTROPIC;
    return (cof_field){node->spec->family->dispersion,
                       {is_one ? COF_BY_ONE : COF_BY_COLUMN},
                       .range = COF_ABOVE_0};
}

static void put_covariance(const cof_node *node, cof_archive *fit, const double *covariance)
{
    const cof_folder folder = cof_node_folder(node, fit);
    const long D = node->D, width = node->layout->stored_width, *at = node->layout->stored;
    double *stored = cof_save_zeros(&folder, &COF_NOISE_COVARIANCE);
    const cof_field field = dispersion_field(node);
    double *diagonal = cof_save_zeros(&folder, &field);
    for (long i = 0; stored && diagonal && i < D; i++) {
        diagonal[at[i]] = covariance[i * D + i];
        for (long j = 0; j < D; j++) stored[at[i] * width + at[j]] = covariance[i * D + j];
    }
}

void cof_dispersion_put(const cof_node *node, cof_archive *fit, const double *dispersion)
{
    const cof_folder folder = cof_node_folder(node, fit);
    const cof_field field = dispersion_field(node);
    if (!field.path) return;
    if (node->spec->noise == COF_NOISE_ISOTROPIC)
        cof_save(&folder, &field, dispersion);
    else if (node->spec->noise == COF_NOISE_FULL)
        put_covariance(node, fit, dispersion);
    else
        cof_save_modelled(&folder, &field, dispersion);
}

static cof_status get_covariance(cof_arena *arena, const cof_node *node, cof_archive *fit,
                                 cof_likelihood *likelihood, double *variance)
{
    const long D = node->D, width = node->layout->stored_width;
    const cof_folder folder = cof_node_folder(node, fit);
    const double *rows = NULL;
    COF_TRY(cof_node_load(node, arena, fit, &COF_NOISE_COVARIANCE, &rows));
    double *covariance = cof_doubles(arena, D * D);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < D; i++) {
        for (long j = 0; j < D; j++)
            covariance[i * D + j] = rows[i * width + node->layout->stored[j]];
        variance[i] = covariance[i * D + i];
        if (variance[i] <= 0) return COF_DAMAGED(&folder, &COF_NOISE_COVARIANCE);
    }
    likelihood->noise_covariance = covariance;
    return COF_OK;
}

static cof_status get_dispersion(cof_arena *arena, const cof_node *node, cof_archive *fit,
                                 cof_likelihood *likelihood, double *dispersion)
{
    const cof_folder folder = cof_node_folder(node, fit);
    const cof_field field = dispersion_field(node);
    const double *stored = NULL;
    if (node->spec->noise == COF_NOISE_FULL)
        return get_covariance(arena, node, fit, likelihood, dispersion);
    if (node->spec->noise == COF_NOISE_ISOTROPIC) {
        COF_TRY(cof_load(&folder, &field, &stored));
        cof_fill(node->D, stored[0], dispersion);
        return COF_OK;
    }
    COF_TRY(cof_load_modelled(arena, &folder, &field, &stored));
    cof_copy(node->D, stored, dispersion);
    return COF_OK;
}

cof_status cof_likelihood_open(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               cof_likelihood *likelihood)
{
    *likelihood = cof_likelihood_of(node);
    if (!likelihood->family->dispersion) return COF_OK;
    double *dispersion = cof_doubles(arena, node->D);
    COF_TRY(cof_arena_status(arena));
    likelihood->dispersion = dispersion;
    return get_dispersion(arena, node, fit, likelihood, dispersion);
}

double cof_likelihood_expect_cells(const cof_likelihood *likelihood, const cof_cells *cells)
{
    if (cells->d_mean) cof_fill(likelihood->D, 0, cells->d_mean);
    if (cells->d_variance) cof_fill(likelihood->D, 0, cells->d_variance);
    return likelihood->family->expect(likelihood, cells);
}

double cof_likelihood_expect(const cof_likelihood *likelihood, const double *y, const double *mean,
                             const double *variance, double *d_mean, double *d_variance)
{
    const cof_cells cells = {y, mean, variance, d_mean, d_variance, NULL};
    return cof_likelihood_expect_cells(likelihood, &cells);
}

double cof_likelihood_marginal(const cof_likelihood *likelihood, const double *y,
                               const double *mean, const double *variance)
{
    const cof_family *family = likelihood->family;
    const cof_cells cells = {.y = y, .mean = mean, .variance = variance};
    return (family->marginal ? family->marginal : family->expect)(likelihood, &cells);
}

cof_status cof_likelihood_sample(const cof_likelihood *likelihood, cof_context *context,
                                 cof_random *random, double *f)
{
    return likelihood->family->draw(likelihood, context, random, f);
}
