#include "runtime/infer/batch.h"

#include "runtime/base/vector.h"
#include "runtime/model/groups.h"
#include "runtime/model/layers.h"

#include <math.h>

enum { MOST_ROWS = 512, MOST_CELLS = 1 << 21 };

cof_status cof_check_mapped(const cof_fit *fit, long view, const char *done)
{
    bool some = false;
    for (long v = 0; view == COF_EVERY_VIEW && v < cof_view_count(fit->model); v++)
        some |= cof_view_is_mapped(fit, v);
    for (long v = 0; v < fit->model->slot_count; v++) {
        const cof_slot *slot = &fit->model->slots[v];
        if (view == COF_EVERY_VIEW ? slot->is_input : v != view) continue;
        if (cof_view_is_mapped(fit, v)) continue;
        cof_set_error(fit->context,
                      "'%s' cannot be %s: the model has no map from the latents to its columns; "
                      "for that, write %s ~ normal(...)",
                      slot->name, done, slot->name);
        if (!some) return COF_FAULT;
        cof_warn(fit->context, "%s", fit->context->error);
    }
    return COF_OK;
}

bool cof_has_mapped_cells(const cof_fit *fit, const cof_data *data)
{
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s] && cof_node_block(&fit->maps[s]->node, data)->values) return true;
    return false;
}

static cof_status check_input(const cof_fit *fit, const cof_data *data, long slot, const char *user)
{
    const char *name = fit->model->slots[slot].name;
    const double *values = data ? data->of[slot].blocks[0].values : NULL;
    if (!values)
        return COF_FAIL(fit->context, "'%s' depends on the input '%s'; give it too, as %s=FILE",
                        user, name, name);
    const long width = fit->coding.of[slot].layouts[0].width;
    for (long i = 0; i < data->rows * width; i++)
        if (isnan(values[i]))
            return COF_FAIL(fit->context,
                            "row '%s' has no value for the input '%s', on which '%s' depends; "
                            "fill it in or leave the row out",
                            data->ids[i / width], name, user);
    return COF_OK;
}

static void warn_of_unknown_groups(const cof_fit *fit, const cof_data *data)
{
    const long by = cof_grouping(fit->model);
    const char *name = fit->model->slots[by].name;
    if (!data || !data->of[by].group) {
        cof_warn(fit->context,
                 "without the input '%s', rows have the variances of all groups together; give it "
                 "as %s=FILE",
                 name, name);
        return;
    }
    long n = 0;
    while (n < data->rows && cof_row_group(data, by, n) != COF_NONE) n++;
    if (n < data->rows)
        cof_warn(fit->context,
                 "training never saw the '%s' of row '%s'; such rows have the variances of all "
                 "groups together",
                 name, data->ids[n]);
}

cof_status cof_check_inputs(const cof_fit *fit, const cof_data *data, long wanted)
{
    const cof_model *model = fit->model;
    if (!cof_fit_has_rows(fit))
        cof_warn(fit->context, "the fit is of a matrix, so its rows have means of 0 and, if that "
                               "held correlations, variances of 1; standardise yours to match");
    for (long s = 0; s < model->node_count; s++) {
        const cof_node_spec *spec = &model->nodes[s];
        const bool given = data && data->of[spec->view].blocks[spec->cut].values;
        const cof_cut *cut = &model->slots[spec->view].cuts[spec->cut];
        if (given && cut->exposure == COF_EXPOSURE_INPUT)
            COF_TRY(check_input(fit, data, cut->exposure_input, model->slots[spec->view].name));
        if (!given && wanted != spec->view && wanted != COF_EVERY_VIEW) continue;
        for (long i = 0; i < spec->input_count; i++)
            COF_TRY(check_input(fit, data, spec->inputs[i], model->slots[spec->view].name));
    }
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        for (long i = 0; cof_latent_is_hidden(l) && i < l->node.input_count; i++)
            COF_TRY(check_input(fit, data, l->node.inputs[i], l->name));
    if (fit->group_rows) warn_of_unknown_groups(fit, data);
    return COF_OK;
}

const cof_latent *cof_timed_latent(const cof_model *model)
{
    for (long i = 0; i < model->latent_count; i++)
        if (cof_priors[model->latents[i].prior].is_timed) return &model->latents[i];
    return NULL;
}

long cof_batch_size(const cof_fit *fit, const cof_data *data)
{
    if (cof_timed_latent(fit->model)) return cof_max(data->rows, 1);
    long cells = 1 + fit->model->dimension_count * fit->model->dimension_count;
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s]) cells += fit->maps[s]->node.D;
    return cof_max(16, cof_min(MOST_ROWS, MOST_CELLS / cells));
}

cof_status cof_batch_of(cof_arena *arena, const cof_data *data, long first, long count,
                        long withheld, cof_data *batch)
{
    const cof_coding *coding = data->coding;
    cof_slot_data *of = COF_NEW(arena, cof_slot_data, coding->slot_count);
    COF_TRY(cof_arena_status(arena));
    for (long slot = 0; slot < coding->slot_count; slot++) {
        const cof_slot_data *whole = &data->of[slot];
        cof_block *blocks = COF_NEW(arena, cof_block, coding->slots[slot].cut_count);
        COF_TRY(cof_arena_status(arena));
        of[slot].blocks = blocks;
        if (slot == withheld) continue;
        of[slot].group = whole->group ? whole->group + first : NULL;
        of[slot].group_count = whole->group_count;
        for (long cut = 0; cut < coding->slots[slot].cut_count; cut++) {
            const cof_block *block = &whole->blocks[cut];
            if (!block->values) continue;
            blocks[cut].values = block->values + first * coding->of[slot].layouts[cut].width;
            blocks[cut].complete = block->complete;
            blocks[cut].offsets = block->offsets ? block->offsets + first : NULL;
        }
    }
    *batch = *data;
    batch->rows = batch->total_rows = cof_min(count, data->rows - first);
    batch->ids = data->ids ? data->ids + first : NULL;
    batch->of = of;
    return COF_OK;
}

const double *cof_row_cells(const cof_node *node, const cof_data *data, long n)
{
    const double *values = cof_node_block(node, data)->values;
    for (long d = 0; values && d < node->D; d++)
        if (!isnan(values[n * node->D + d])) return values + n * node->D;
    return NULL;
}

bool cof_row_is_observed(const cof_fit *fit, const cof_data *data, long n)
{
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s] && cof_row_cells(&fit->maps[s]->node, data, n)) return true;
    return false;
}
