#include "runtime/model/map/map.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

static const double DIFFERENCE = 1e-4; /* its error only blurs a curvature, never a gradient */

/* A map that bends, and was trained on points alone, may have a kernel with no expectations. */
static bool takes_variances(const cof_map *map)
{
    const cof_model *model = map->node.model;
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        if (!l->is_point && cof_node_takes_of(map->node.spec, l)) return true;
    return map->kind->accuracy != COF_ESTIMATE;
}

cof_status cof_map_at(const cof_map *map, cof_context *context, const cof_points *points,
                      double *f_mean, double *f_variance)
{
    COF_SCRATCH(scratch, context);
    const long size = points->count * map->node.K;
    double *mean = cof_doubles(&scratch, size), *variance = cof_doubles(&scratch, size);
    COF_TRY(cof_arena_status(&scratch));
    const long K = map->node.K, Q = map->node.model->dimension_count;
    for (long i = 0; i < points->count; i++)
        cof_node_arguments(&map->node, points->data, points->first + (points->one_row ? 0 : i), 1,
                           points->mean + i * Q, mean + i * K);
    if (points->variance)
        cof_node_arguments(&map->node, NULL, 0, points->count, points->variance, variance);

    const bool uncertain = takes_variances(map) && cof_sum(size, variance) > 0;
    const cof_rows rows = {
        .count = points->count, .mean = mean, .variance = uncertain ? variance : NULL};
    return map->kind->predict(map, context, &rows, f_mean, f_variance);
}

cof_status cof_map_outcome(const cof_map *map, cof_context *context, const cof_data *data,
                           const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, context);
    cof_outcome own = *outcome;
    if (!own.variance && !cof_likelihood_is_additive(&map->likelihood))
        own.variance = cof_doubles(&scratch, data->rows * map->node.D);
    COF_TRY(cof_arena_status(&scratch));
    return map->kind->outcome(map, context, data, posterior, &own);
}

cof_likelihood cof_map_likelihood(const cof_map *map, const cof_data *data, long n)
{
    return cof_likelihood_in(&map->likelihood, &map->node, data, n);
}

void cof_map_moments(const cof_map *map, const cof_data *data, long first, long count, double *mean,
                     double *variance)
{
    for (long n = 0, D = map->node.D; n < count; n++) {
        const cof_likelihood own = cof_map_likelihood(map, data, first + n);
        cof_likelihood_moments(&own, mean + n * D, variance + n * D);
    }
}

/* f [D] and its Jacobian J [D,K] in the latent arguments, at X [K], by forward differences. X has
 * room for [K + 1,K], and f for [K + 1,D]. */
static cof_status jacobian(const cof_map *map, cof_context *context, double *X, double *f,
                           double *J)
{
    const long K = map->node.K, D = map->node.D, latents = map->node.spec->dimension_count;
    for (long k = 0; k < latents; k++) {
        cof_copy(K, X, X + (k + 1) * K);
        X[(k + 1) * K + k] += DIFFERENCE;
    }
    const cof_rows nearby = {.count = latents + 1, .mean = X};
    COF_TRY(map->kind->predict(map, context, &nearby, f, NULL));
    for (long d = 0; d < D; d++)
        for (long k = 0; k < K; k++)
            J[d * K + k] = k < latents ? (f[(k + 1) * D + d] - f[d]) / DIFFERENCE : 0;
    return COF_OK;
}

long cof_expansion_size(const cof_node *node)
{
    return 2 * (node->K + 1) * node->K + (2 * node->K + 4) * node->D;
}

cof_expansion_work cof_expansion_begin(const cof_node *node, const cof_expansion *at)
{
    const long K = node->K, D = node->D;
    cof_expansion_work work = {.y = cof_node_block(node, at->data)->values + at->n * D};
    work.X = at->work;
    work.d_x = work.X + (K + 1) * K;
    work.square = work.d_x + K;
    work.F = work.square + K * K;
    work.J = work.F + (K + 1) * D;
    work.f_variance = work.J + D * K;
    work.d_f = work.f_variance + D;
    work.d_variance = work.d_f + D;
    cof_node_arguments(node, at->data, at->n, 1, at->mean, work.X);
    return work;
}

void cof_expansion_add(const cof_node *node, const cof_expansion_work *work, cof_expansion *at)
{
    const long K = node->K, Q = node->model->dimension_count;
    const long latents = node->spec->dimension_count, *q = node->spec->dimensions;
    for (long d = 0; d < node->D; d++)
        cof_scale(K, sqrt(fmax(0, -2 * work->d_variance[d])), work->J + d * K);
    cof_syrk(COF_T, K, node->D, 1, work->J, 0, work->square);
    for (long k = 0; at->gradient && k < latents; k++) {
        at->gradient[q[k]] += work->d_x[k];
        for (long l = 0; l < latents; l++)
            at->curvature[q[k] * Q + q[l]] += work->square[k * K + l];
    }
}

/* The search takes the map's own uncertainty as E log p, as training does. A density takes it as
 * log E p, which for normal noise adds the variances, and loses half the trace of the curvature
 * times q's covariance. */
cof_status cof_laplace_expand(const cof_map *map, cof_context *context, cof_expansion *at)
{
    const cof_likelihood own = cof_map_likelihood(map, at->data, at->n);
    const cof_likelihood *likelihood = &own;
    const long K = map->node.K, Q = map->node.model->dimension_count;
    const long latents = map->node.spec->dimension_count, *q = map->node.spec->dimensions;
    const cof_expansion_work work = cof_expansion_begin(&map->node, at);
    const cof_rows row = {.count = 1,
                          .mean = work.X,
                          .y = work.y,
                          .offsets = &own.offset,
                          .d_mean = at->gradient ? work.d_x : NULL};
    double value = 0;
    if (at->integrated || latents == 0) { /* inputs alone have no slope, and this costs less */
        COF_TRY(map->kind->predict(map, context, &row, work.F, work.f_variance));
        value =
            at->integrated
                ? cof_likelihood_marginal(likelihood, work.y, work.F, work.f_variance)
                : cof_likelihood_expect(likelihood, work.y, work.F, work.f_variance, NULL, NULL);
    } else {
        COF_TRY(map->kind->expect(map, context, &row, &value));
    }
    at->value += value;
    if (latents == 0 || (!at->gradient && !at->integrated)) return COF_OK;

    COF_TRY(jacobian(map, context, work.X, work.F, work.J));
    cof_likelihood_expect(likelihood, work.y, work.F, NULL, NULL, work.d_variance);
    cof_expansion_add(&map->node, &work, at);
    for (long k = 0; at->integrated && k < latents; k++)
        for (long l = 0; l < latents; l++)
            at->value -= 0.5 * work.square[k * K + l] * at->covariance[q[k] * Q + q[l]];
    return COF_OK;
}

cof_status cof_map_at_marginals(const cof_map *map, cof_context *context, const cof_data *data,
                                const cof_row_posterior *posterior, double *f_mean,
                                double *f_variance)
{
    COF_SCRATCH(scratch, context);
    const long rows = data->rows, Q = map->node.model->dimension_count;
    double *marginal = cof_doubles(&scratch, rows * Q);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < rows * Q; i++) marginal[i] = posterior->covariance[i * Q + i % Q];
    const cof_points points = {
        .data = data, .count = rows, .mean = posterior->mean, .variance = marginal};
    return cof_map_at(map, context, &points, f_mean, f_variance);
}

cof_status cof_marginal_outcome(const cof_map *map, cof_context *context, const cof_data *data,
                                const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    const long D = map->node.D;
    COF_TRY(cof_map_at_marginals(map, context, data, posterior, outcome->mean, outcome->variance));
    for (long n = 0; outcome->variance && n < data->rows; n++) {
        const cof_likelihood own = cof_likelihood_given(&map->likelihood, &map->node, data, n);
        cof_likelihood_moments(&own, outcome->mean + n * D, outcome->variance + n * D);
    }
    return COF_OK;
}
