#include "runtime/infer/evidence.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status cof_pattern_init(cof_arena *arena, const cof_map *map, cof_pattern *pattern)
{
    const long D = map->node.D;
    *pattern = (cof_pattern){.map = map,
                             .count = -1,
                             .observed = COF_NEW(arena, long, D),
                             .L = cof_doubles(arena, map->likelihood.noise_covariance ? D * D : D),
                             .loadings = cof_doubles(arena, D * map->node.K)};
    return cof_arena_status(arena);
}

/* B [count,width] = L^-1 B. */
static void whiten(const cof_pattern *pattern, long width, double *B)
{
    if (pattern->map->likelihood.noise_covariance) {
        cof_solve_left(COF_N, pattern->count, width, pattern->L, B);
        return;
    }
    for (long i = 0; i < pattern->count; i++)
        for (long k = 0; k < width; k++) B[i * width + k] *= pattern->L[i];
}

static bool factor_noise(cof_pattern *pattern)
{
    const cof_likelihood *likelihood = &pattern->map->likelihood;
    const long count = pattern->count, *at = pattern->observed;
    pattern->logdet = 0;
    if (!likelihood->noise_covariance) {
        for (long i = 0; i < count; i++) {
            pattern->L[i] = 1 / sqrt(likelihood->dispersion[at[i]]);
            pattern->logdet += log(likelihood->dispersion[at[i]]);
        }
        return true;
    }
    for (long i = 0; i < count; i++)
        for (long j = 0; j < count; j++)
            pattern->L[i * count + j] = likelihood->noise_covariance[at[i] * likelihood->D + at[j]];
    if (!cof_cholesky(count, pattern->L)) return false;
    pattern->logdet = cof_cholesky_logdet(count, pattern->L);
    return true;
}

cof_status cof_pattern_take(cof_pattern *pattern, cof_context *context, const double *y,
                            bool *changed)
{
    const cof_node *node = &pattern->map->node;
    long count = 0;
    *changed = false;
    for (long d = 0; d < node->D; d++) {
        if (isnan(y[d])) continue;
        *changed |= pattern->observed[count] != d;
        pattern->observed[count++] = d;
    }
    *changed |= count != pattern->count;
    pattern->count = count;
    if (!*changed) return COF_OK;

    if (!factor_noise(pattern))
        return COF_FAIL(context,
                        "the fit is damaged: the noise covariance of view '%s' is not positive "
                        "definite; fit the model again",
                        node->view);
    const double *W = cof_map_weights(pattern->map)->loadings;
    for (long i = 0; i < count; i++)
        cof_copy(node->K, W + pattern->observed[i] * node->K, pattern->loadings + i * node->K);
    whiten(pattern, node->K, pattern->loadings);
    return COF_OK;
}

void cof_pattern_residual(const cof_pattern *pattern, const double *y, const double *x,
                          double *residual)
{
    const double *intercept = cof_map_weights(pattern->map)->intercept;
    for (long i = 0; i < pattern->count; i++)
        residual[i] = y[pattern->observed[i]] - intercept[pattern->observed[i]];
    whiten(pattern, 1, residual);
    cof_gemv(COF_N, pattern->count, pattern->map->node.K, -1, pattern->loadings, x, 1, residual);
}

cof_status cof_pattern_order(cof_arena *arena, const cof_block *block, long rows, long D,
                             long **order)
{
    double *key = cof_doubles(arena, rows);
    *order = COF_NEW(arena, long, rows);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; !block->complete && n < rows; n++) {
        uint64_t hash = 0;
        for (long d = 0; d < D; d++)
            if (isnan(block->values[n * D + d]))
                hash = (hash + (uint64_t)d + 1) * 0x9E3779B97F4A7C15U;
        key[n] = (double)hash;
    }
    cof_sort_order(rows, key, *order);
    return COF_OK;
}

static cof_status add_node(const cof_fit *fit, const cof_map *map, const cof_data *data,
                           cof_evidence *evidence)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_block *block = cof_node_block(&map->node, data);
    const long Q = fit->model->dimension_count, K = map->node.K, D = map->node.D;
    const long latents = map->node.spec->dimension_count, *at = map->node.spec->dimensions;
    double *origin = cof_doubles(&scratch, Q), *x = cof_doubles(&scratch, K);
    double *residual = cof_doubles(&scratch, D), *shift = cof_doubles(&scratch, K);
    double *precision = cof_doubles(&scratch, K * K);
    cof_pattern pattern;
    long *order = NULL;
    COF_TRY(cof_pattern_init(&scratch, map, &pattern));
    COF_TRY(cof_pattern_order(&scratch, block, data->rows, D, &order));

    for (long i = 0; i < data->rows; i++) {
        const long n = order[i];
        bool changed = false;
        COF_TRY(cof_pattern_take(&pattern, fit->context, block->values + n * D, &changed));
        const long count = pattern.count;
        if (count == 0) continue;
        if (changed) cof_syrk(COF_T, K, count, 1, pattern.loadings, 0, precision); /* W' R^-1 W */
        cof_node_arguments(&map->node, data, n, 1, origin, x);
        cof_pattern_residual(&pattern, block->values + n * D, x, residual);
        cof_gemv(COF_T, count, K, 1, pattern.loadings, residual, 0, shift); /* W' R^-1 r */
        evidence->constant[n] -= 0.5 * (cof_dot(count, residual, residual) + pattern.logdet +
                                        (double)count * COF_LOG_2PI);
        for (long k = 0; k < latents; k++) {
            evidence->shift[n * Q + at[k]] += shift[k];
            for (long l = 0; l < latents; l++)
                evidence->precision[(n * Q + at[k]) * Q + at[l]] += precision[k * K + l];
        }
    }
    return COF_OK;
}

cof_status cof_evidence_gather(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                               cof_evidence *evidence)
{
    const long Q = fit->model->dimension_count;
    *evidence = (cof_evidence){.precision = cof_doubles(arena, data->rows * Q * Q),
                               .shift = cof_doubles(arena, data->rows * Q),
                               .constant = cof_doubles(arena, data->rows)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (map && cof_map_is_linear_normal(map) && cof_node_block(&map->node, data)->values)
            COF_TRY(add_node(fit, map, data, evidence));
    }
    return COF_OK;
}
