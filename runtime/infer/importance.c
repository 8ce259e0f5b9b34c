#include "runtime/infer/importance.h"

#include "runtime/base/linalg.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/newton.h"
#include "runtime/model/layers.h"

#include <math.h>

enum { HALF = 64, DRAWS = 2 * HALF };
static const double WIDENING = 1.2; /* of the posterior's variances, for the sake of the tails */

/* N(mean, L L'). */
typedef struct {
    const double *mean;
    double *L;
} gaussian;

/* X [HALF,Q], in antithetic pairs. */
static void draw(const gaussian *from, long Q, cof_random *random, double *z, double *X)
{
    for (long i = 0; i < HALF; i++) {
        for (long q = 0; q < Q; q++) z[q] = i % 2 ? -z[q] : cof_random_normal(random);
        for (long q = 0; q < Q; q++)
            X[i * Q + q] = from->mean[q] + cof_dot(q + 1, from->L + q * Q, z);
    }
}

/* Leaves the standardised x in z [Q]. */
static double log_gaussian(const gaussian *of, long Q, const double *x, double *z)
{
    double sum = 0;
    for (long q = 0; q < Q; q++) {
        z[q] = (x[q] - of->mean[q] - cof_dot(q, of->L + q * Q, z)) / of->L[q * Q + q];
        sum -= 0.5 * (z[q] * z[q] + COF_LOG_2PI) + log(of->L[q * Q + q]);
    }
    return sum;
}

/* What turns a standard normal's log density into that of the sources. */
static double source_correction(const cof_density *densities, long Q, const double *x)
{
    double sum = 0;
    for (long q = 0; q < Q; q++)
        if (cof_prior_is_source(densities[q].prior))
            sum += cof_density_expect(&densities[q], x[q], 0).value +
                   0.5 * (x[q] * x[q] + COF_LOG_2PI);
    return sum;
}

/* log_weight [DRAWS] += log p(row n's cells of this node | each point of X). */
static cof_status add_node(const cof_fit *fit, const cof_map *map, const cof_points *points,
                           double *log_weight)
{
    const double *y = cof_row_cells(&map->node, points->data, points->first);
    if (!y) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    const long D = map->node.D;
    double *f = cof_doubles(&scratch, DRAWS * D), *variance = cof_doubles(&scratch, DRAWS * D);
    COF_TRY(cof_arena_status(&scratch));
    cof_points distinct = *points;
    if (map->node.spec->dimension_count == 0) distinct.count = 1; /* inputs alone */
    COF_TRY(cof_map_at(map, fit->context, &distinct, f, variance));
    const cof_likelihood own = cof_map_likelihood(map, points->data, points->first);
    for (long i = 0; i < DRAWS; i++) {
        const long at = i % distinct.count * D;
        log_weight[i] += cof_likelihood_marginal(&own, y, f + at, variance + at);
    }
    return COF_OK;
}

static cof_status estimate_row(const cof_inference *inference, const cof_data *data, long n,
                               const cof_row_posterior *posterior)
{
    const cof_fit *fit = inference->fit;
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count;
    double *X = cof_doubles(&scratch, DRAWS * Q), *z = cof_doubles(&scratch, Q);
    const gaussian prior = {inference->prior.mean, cof_prior_of_row(&inference->prior, data, n)->L};
    const gaussian local = {posterior->mean + n * Q,
                            cof_copy_doubles(&scratch, posterior->covariance + n * Q * Q, Q * Q)};
    COF_TRY(cof_arena_status(&scratch));
    cof_scale(Q * Q, WIDENING, local.L);
    if (!cof_cholesky(Q, local.L)) return COF_OK; /* Laplace's approximation stands */

    cof_random random = cof_random_seeded(0, 0);
    draw(&local, Q, &random, z, X);
    draw(&prior, Q, &random, z, X + HALF * Q);
    cof_points points = {
        .data = data, .first = n, .one_row = true, .count = HALF, .mean = X + HALF * Q};
    COF_TRY(cof_layers_draw(fit, &points, NULL, X + HALF * Q));
    points.count = DRAWS;
    points.mean = X;
    double log_weight[DRAWS], layered[DRAWS] = {0};
    COF_TRY(cof_layers_log_ratio(fit, &points, layered));
    for (long i = 0; i < DRAWS; i++) { /* p(x) / (HALF local(x) + HALF prior(x)) */
        const double *x = X + i * Q;
        const double odds =
            log_gaussian(&local, Q, x, z) - log_gaussian(&prior, Q, x, z) - layered[i];
        log_weight[i] =
            source_correction(inference->prior.densities, Q, x) - cof_softplus(odds) - log(HALF);
    }
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s]) COF_TRY(add_node(fit, fit->maps[s], &points, log_weight));
    posterior->log_density[n] = cof_softmax(DRAWS, log_weight);
    return COF_OK;
}

static bool can_sample(const cof_fit *fit, const cof_data *data, long n)
{
    bool curved = false;
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || !cof_row_cells(&map->node, data, n)) continue;
        if (map->likelihood.noise_covariance)
            return false; /* its evidence is exact, but is not by cell */
        curved |= map->kind->accuracy == COF_ESTIMATE || cof_model_is_deep(fit->model);
    }
    return curved;
}

cof_status cof_importance_densities(const cof_inference *inference, const cof_data *data,
                                    const cof_row_posterior *posterior)
{
    for (long n = 0; n < data->rows; n++)
        if (can_sample(inference->fit, data, n))
            COF_TRY(estimate_row(inference, data, n, posterior));
    return COF_OK;
}
