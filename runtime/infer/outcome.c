#include "runtime/infer/outcome.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/evidence.h"

#include <math.h>

/* variance [count] += the diagonal of W covariance W', for W [count,K]; or only the part that the
 * covariances between dimensions make. Overwrites `work` [count + K,K]. */
static void add_latent_variance(const cof_node *node, long count, const double *W,
                                const double *covariance, bool between, double *work,
                                double *variance)
{
    const long K = node->K, Q = node->model->dimension_count;
    const long latents = node->spec->dimension_count, *at = node->spec->dimensions;
    double *own = work + count * K;
    cof_fill(K * K, 0, own);
    for (long k = 0; k < latents; k++)
        for (long l = 0; l < latents; l++)
            own[k * K + l] = between && k == l ? 0 : covariance[at[k] * Q + at[l]];
    cof_gemm(COF_N, COF_N, count, K, K, 1, W, own, 0, work);
    for (long d = 0; d < count; d++)
        variance[d] = fmax(0, variance[d] + cof_dot(K, W + d * K, work + d * K));
}

/* Under full noise R, a row's observed cells o also tell of its gaps' noise. With
 * G = L^-1 R[o,:], y = f + G' (whitened residual) + noise of covariance R - G' G. */
static cof_status condition_noise(const cof_fit *fit, const cof_map *map, const cof_data *data,
                                  const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_block *block = cof_node_block(&map->node, data);
    const long Q = fit->model->dimension_count, K = map->node.K, D = map->node.D;
    double *G = cof_doubles(&scratch, D * D), *W = cof_doubles(&scratch, D * K);
    double *noise = cof_doubles(&scratch, D), *residual = cof_doubles(&scratch, D);
    double *x = cof_doubles(&scratch, K), *work = cof_doubles(&scratch, (D + K) * K);
    cof_pattern pattern;
    long *order = NULL;
    COF_TRY(cof_pattern_init(&scratch, map, &pattern));
    COF_TRY(cof_pattern_order(&scratch, block, data->rows, D, &order));
    for (long i = 0; i < data->rows; i++) {
        const long n = order[i];
        bool changed = false;
        COF_TRY(cof_pattern_take(&pattern, fit->context, block->values + n * D, &changed));
        const long count = pattern.count;
        if (count == 0 || count == D) continue;
        if (changed) {
            for (long j = 0; j < count; j++)
                cof_copy(D, map->likelihood.noise_covariance + pattern.observed[j] * D, G + j * D);
            cof_solve_left(COF_N, count, D, pattern.L, G);
            cof_copy(D * K, cof_map_weights(map)->loadings, W);
            cof_gemm(COF_T, COF_N, D, K, count, -1, G, pattern.loadings, 1, W); /* W - G' L^-1 W */
            cof_copy(D, map->likelihood.dispersion, noise);
            for (long j = 0; j < count * D; j++) noise[j % D] -= G[j] * G[j];
        }
        cof_node_arguments(&map->node, data, n, 1, posterior->mean + n * Q, x);
        cof_pattern_residual(&pattern, block->values + n * D, x, residual);
        cof_gemv(COF_T, count, D, 1, G, residual, 1, outcome->mean + n * D);
        if (!outcome->variance) continue;
        cof_copy(D, noise, outcome->variance + n * D);
        add_latent_variance(&map->node, D, W, posterior->covariance + n * Q * Q, false, work,
                            outcome->variance + n * D);
    }
    return COF_OK;
}

/* Topics predict a document of the mean length; a row's own counts say how long it is. */
static void match_lengths(long rows, long D, const double *y, const cof_outcome *outcome)
{
    for (long n = 0; n < rows; n++) {
        double counted = 1, expected = 1;
        for (long i = n * D; i < (n + 1) * D; i++) {
            counted += isnan(y[i]) ? 0 : y[i];
            expected += isnan(y[i]) ? 0 : outcome->mean[i];
        }
        cof_scale(D, counted / expected, outcome->mean + n * D);
        if (outcome->variance) cof_scale(D, counted / expected, outcome->variance + n * D);
    }
}

cof_status cof_posterior_outcome(const cof_fit *fit, const cof_map *map, const cof_data *data,
                                 const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, fit->context);
    const long rows = data->rows, Q = fit->model->dimension_count, K = map->node.K, D = map->node.D;
    double *marginal = cof_doubles(&scratch, rows * Q), *work = cof_doubles(&scratch, (D + K) * K);
    double *variance = outcome->variance;
    if (!variance && map->likelihood.family->support != COF_NUMBERS)
        variance = cof_doubles(&scratch, rows * D);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < rows * Q; i++) marginal[i] = posterior->covariance[i * Q + i % Q];
    const cof_points points = {
        .data = data, .count = rows, .mean = posterior->mean, .variance = marginal};
    COF_TRY(cof_map_at(map, fit->context, &points, outcome->mean, variance));

    const cof_linear_weights *weights = cof_map_weights(map);
    for (long n = 0; variance && n < rows; n++) {
        if (weights)
            add_latent_variance(&map->node, D, weights->loadings, posterior->covariance + n * Q * Q,
                                true, work, variance + n * D);
        cof_likelihood_moments(&map->likelihood, outcome->mean + n * D, variance + n * D);
    }
    const double *y = cof_node_block(&map->node, data)->values;
    if (y && map->node.spec->family == &cof_topics_family) match_lengths(rows, D, y, outcome);
    if (y && weights && map->likelihood.noise_covariance)
        return condition_noise(fit, map, data, posterior, outcome);
    return COF_OK;
}
