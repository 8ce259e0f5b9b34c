#include "runtime/model/map/linear/map.h"

#include "runtime/base/vector.h"
#include "runtime/model/map/linear/expect.h"

enum { BLOCK = 128 };

void cof_linear_put(const cof_node *node, cof_archive *fit, const cof_linear_weights *weights)
{
    const cof_folder folder = cof_node_folder(node, fit);
    cof_node_save(node, fit, &COF_LOADINGS, weights->loadings);
    if (weights->variance) cof_node_save(node, fit, &COF_LOADINGS_VARIANCE, weights->variance);
    if (weights->intercept)
        cof_node_save(node, fit, &COF_INTERCEPT, weights->intercept);
    else
        cof_save_zeros(&folder, &COF_INTERCEPT);
}

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    cof_linear_fitted *self = COF_NEW(arena, cof_linear_fitted, 1);
    COF_TRY(cof_arena_status(arena));
    self->base = (cof_map){.kind = &cof_linear_map, .node = *node};
    *map = &self->base;

    cof_linear_weights *weights = &self->weights;
    COF_TRY(cof_node_load(node, arena, fit, &COF_LOADINGS, &weights->loadings));
    COF_TRY(cof_node_load(node, arena, fit, &COF_INTERCEPT, &weights->intercept));

    COF_TRY(cof_node_load(node, arena, fit, &COF_LOADINGS_VARIANCE, &weights->variance));
    return cof_likelihood_open(arena, node, fit, &self->base.likelihood);
}

static cof_status predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance)
{
    COF_SCRATCH(scratch, context);
    cof_linear_work work = {.K = map->node.K, .D = map->node.D};
    work.W2 = cof_doubles(&scratch, work.D * work.K);
    work.x2 = cof_doubles(&scratch, rows->count * work.K);
    COF_TRY(cof_arena_status(&scratch));
    cof_linear_moments(&((const cof_linear_fitted *)map)->weights, rows, &work, f_mean, f_variance);
    return COF_OK;
}

static cof_status expect(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value)
{
    const cof_linear_weights *weights = &((const cof_linear_fitted *)map)->weights;
    COF_SCRATCH(scratch, context);
    cof_linear_work work;
    COF_TRY(cof_linear_work_init(&work, &scratch, &map->node, cof_min(rows->count, BLOCK)));
    for (long first = 0; first < rows->count; first += BLOCK) {
        const cof_rows block = cof_rows_slice(rows, work.K, work.D, first, BLOCK);
        if (!cof_linear_expect(weights, &map->likelihood, &block, &work, value + first, NULL))
            return COF_FAIL(context,
                            "the fit is damaged: the noise covariance of view '%s' is not positive "
                            "definite; fit the model again",
                            map->node.view);
    }
    return COF_OK;
}

const cof_map_kind cof_linear_map = {open_map, predict, expect};
