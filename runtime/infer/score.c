/* The log density of new rows. */
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/classes.h"
#include "runtime/infer/importance.h"

#include <math.h>

/* The worst among the priors and the maps of the views that `data` has. */
static cof_accuracy accuracy_of(const cof_fit *fit, const cof_data *data)
{
    const cof_model *model = fit->model;
    long worst = COF_EXACT;
    for (long i = 0; cof_has_mapped_cells(fit, data) && i < model->latent_count; i++)
        worst = cof_max(worst, fit->layers[i] ? fit->layers[i]->kind->accuracy
                                              : cof_priors[model->latents[i].prior].accuracy);
    for (long s = 0; s < model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (map && cof_node_block(&map->node, data)->values)
            worst = cof_max(worst, map->kind->accuracy);
    }
    return (cof_accuracy)worst;
}

/* What converts the density of each row's measurements to the data's units. */
static void add_jacobians(const cof_map *map, const cof_data *data, double sign, double *of_row)
{
    const cof_node *node = &map->node;
    const double *y = cof_node_block(node, data)->values;
    const double *scale = node->coding->of[node->spec->view].scale;
    for (long d = 0; y && cof_likelihood_is_additive(&map->likelihood) && d < node->D; d++) {
        const double share = -sign * log(scale[node->layout->column[d]]);
        for (long n = 0; n < data->rows; n++) of_row[n] += isnan(y[n * node->D + d]) ? 0 : share;
    }
}

/* of_row [rows] += sign log p(the row's observed cells). */
static cof_status add_densities(const cof_fit *fit, const cof_data *data, double sign,
                                double *of_row)
{
    COF_SCRATCH(scratch, fit->context);
    cof_inference inference;
    COF_TRY(cof_inference_open(&scratch, fit, data, &inference));
    /* Under curved maps, a whole sequence's bound is too loose to compare or to subtract. */
    inference.ignores_time = inference.ensemble != NULL;
    const long size = cof_batch_size(fit, data);
    for (long first = 0; first < data->rows; first += size) {
        COF_SCRATCH(own, fit->context);
        cof_data batch;
        cof_row_posterior posterior;
        COF_TRY(cof_batch_of(&own, data, first, size, COF_NONE, &batch));
        COF_TRY(cof_infer_rows(&own, &inference, &batch, true, &posterior));
        if (inference.ensemble) COF_TRY(cof_importance_densities(&inference, &batch, &posterior));
        cof_axpy(batch.rows, sign, posterior.log_density, of_row + first);
        for (long s = 0; s < fit->model->node_count; s++)
            if (fit->maps[s]) add_jacobians(fit->maps[s], &batch, sign, of_row + first);
    }
    return COF_OK;
}

static cof_status check_scorable(const cof_fit *fit, const cof_data *data, long target)
{
    COF_TRY(cof_check_mapped(fit, target == COF_NONE ? COF_EVERY_VIEW : target, "scored"));
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || (target != COF_NONE && map->node.spec->view != target)) continue;
        if (cof_node_block(&map->node, data)->values) return cof_check_inputs(fit, data, COF_NONE);
    }
    if (target == COF_NONE)
        return COF_FAIL(fit->context, "there is nothing to score; give the table of a view");
    const char *name = fit->model->slots[target].name;
    return COF_FAIL(fit->context, "there are no cells of '%s' to score; give them, as %s=FILE",
                    name, name);
}

static cof_status score_views(const cof_fit *fit, const cof_data *data, long target, double *of_row,
                              cof_accuracy *kind)
{
    COF_TRY(check_scorable(fit, data, target));
    *kind = accuracy_of(fit, data);
    COF_TRY(add_densities(fit, data, 1, of_row));
    if (target == COF_NONE) return COF_OK;

    COF_SCRATCH(scratch, fit->context);
    cof_data others; /* p(target | others) = p(all) / p(others) */
    COF_TRY(cof_batch_of(&scratch, data, 0, data->rows, target, &others));
    if (!cof_has_mapped_cells(fit, &others)) return COF_OK;
    if (accuracy_of(fit, &others) != COF_EXACT) *kind = COF_ESTIMATE;
    return add_densities(fit, &others, -1, of_row);
}

cof_status cof_score_rows(cof_arena *arena, const cof_fit *fit, const cof_data *data, long target,
                          cof_score *score)
{
    static const char *const kinds[] = {"exact", "bound", "estimate"};
    *score = (cof_score){.of_row = cof_doubles(arena, data->rows)};
    COF_TRY(cof_arena_status(arena));
    cof_accuracy kind = COF_ESTIMATE;
    if (target != COF_NONE && fit->model->slots[target].is_input)
        COF_TRY(cof_score_class(fit, data, target, score->of_row));
    else
        COF_TRY(score_views(fit, data, target, score->of_row, &kind));
    score->kind = kinds[kind];
    score->total = cof_sum(data->rows, score->of_row);
    return COF_OK;
}
