#include "runtime/model/map/linear/map.h"

#include "runtime/base/vector.h"
#include "runtime/model/map/linear/expect.h"
#include "runtime/model/map/linear/posterior.h"

enum { BLOCK = 128 };

void cof_linear_put(const cof_node *node, cof_archive *fit, const cof_linear_weights *weights)
{
    const cof_folder folder = cof_node_folder(node, fit);
    cof_node_save(node, fit, &COF_LOADINGS, weights->loadings);
    if (weights->variance) cof_node_save(node, fit, &COF_LOADINGS_VARIANCE, weights->variance);
    if (weights->doubt) cof_save(&folder, &COF_LOADINGS_DOUBT, weights->doubt);
    if (weights->intercept)
        cof_node_save(node, fit, &COF_INTERCEPT, weights->intercept);
    else
        cof_save_zeros(&folder, &COF_INTERCEPT);
}

static void spread(const cof_map *map, const double *covariance, double *variance)
{
    const long K = map->node.K, D = map->node.D;
    const double *W = map->weights.loadings;
    cof_fill(D, 0, variance);
    for (long k = 0; k < K; k++)
        for (long l = 0; l < K; l++) {
            const double c = covariance[k * K + l];
            for (long d = 0; c != 0 && d < D; d++) variance[d] += W[d * K + k] * c * W[d * K + l];
        }
}

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    cof_map *self = *map = COF_NEW(arena, cof_map, 1);
    cof_map_kind *kind = COF_NEW(arena, cof_map_kind, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (cof_map){.kind = kind, .node = *node};
    *kind = cof_linear_map;
    if (node->spec->family->support == COF_NUMBERS) kind->spread = spread;
    if (node->spec->family->is_gaussian) kind->evidence = cof_linear_evidence;
    if (kind->evidence || node->spec->dimension_count == 0) kind->accuracy = COF_EXACT;

    cof_linear_weights *weights = &self->weights;
    const cof_folder folder = cof_node_folder(node, fit);
    COF_TRY(cof_load(&folder, &COF_LOADINGS_DOUBT, &weights->doubt));
    COF_TRY(cof_node_load(node, arena, fit, &COF_LOADINGS, &weights->loadings));
    COF_TRY(cof_node_load(node, arena, fit, &COF_INTERCEPT, &weights->intercept));
    COF_TRY(cof_node_load(node, arena, fit, &COF_LOADINGS_VARIANCE, &weights->variance));
    return cof_likelihood_open(arena, node, fit, &self->likelihood);
}

static cof_status predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance)
{
    COF_SCRATCH(scratch, context);
    cof_linear_work work = {.K = map->node.K, .D = map->node.D};
    work.W2 = cof_doubles(&scratch, work.D * work.K);
    work.x2 = cof_doubles(&scratch, rows->count * work.K);
    COF_TRY(cof_arena_status(&scratch));
    cof_linear_moments(&map->weights, rows, &work, f_mean, f_variance);
    return COF_OK;
}

static cof_status expect(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value)
{
    COF_SCRATCH(scratch, context);
    cof_linear_work work;
    COF_TRY(cof_linear_work_init(&work, &scratch, &map->node, cof_min(rows->count, BLOCK)));
    for (long first = 0; first < rows->count; first += BLOCK) {
        const cof_rows block = cof_rows_slice(rows, work.K, work.D, first, BLOCK);
        if (!cof_linear_expect(&map->weights, &map->likelihood, &block, &work, value + first, NULL))
            return cof_linear_singular(map, context);
    }
    return COF_OK;
}

const cof_map_kind cof_linear_map = {.name = "linear",
                                     .accuracy = COF_BOUND,
                                     .at_mean = true,
                                     .open = open_map,
                                     .predict = predict,
                                     .expect = expect,
                                     .expand = cof_linear_expand,
                                     .outcome = cof_linear_outcome,
                                     .turns = true};
