#include "runtime/infer/exemplars/exemplars.h"

#include "runtime/base/vector.h"
#include "runtime/model/layers.h"

#include <math.h>

COF_FIELD(EXEMPLARS, "exemplars", {COF_BY_ITEM}, COF_COUNTING);

enum {
    MOST = 2048,
    MOST_WITH_INPUTS = 512, /* the maps are then evaluated at every exemplar for each new row */
    FEWEST = 256,
    MOST_CELLS = 1 << 24 /* prediction holds every view's fitted values at every exemplar */
};

static bool maps_input(const cof_model *model, long slot)
{
    for (long s = 0; s < model->node_count; s++)
        for (long i = 0; i < model->nodes[s].input_count; i++)
            if (model->nodes[s].inputs[i] == slot) return true;
    return cof_layers_take_input(model, slot);
}

/* The exemplars' values of an input. Gives the folder its width. */
static cof_field input_field(const cof_fit *fit, long slot, cof_folder *folder)
{
    folder->size[COF_BY_INPUT] = fit->coding.of[slot].layouts[0].width;
    return (cof_field){fit->model->slots[slot].name, .axes = {COF_BY_ITEM, COF_BY_INPUT}};
}

bool cof_fit_maps_inputs(const cof_fit *fit)
{
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->model->nodes[s].input_count > 0) return true;
    return cof_layers_take_input(fit->model, COF_NONE);
}

static long exemplar_count(const cof_fit *fit, long rows)
{
    long columns = 1;
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s]) columns += fit->maps[s]->node.D;
    const long most = cof_fit_maps_inputs(fit) ? MOST_WITH_INPUTS : MOST;
    return cof_min(rows, cof_min(most, cof_max(FEWEST, MOST_CELLS / columns)));
}

static void put_inputs(const cof_fit *fit, const cof_data *training, long A, const double *row)
{
    const cof_folder prediction = cof_prediction_folder(fit);
    cof_folder folder = cof_subfolder(&prediction, "inputs");
    folder.size[COF_BY_ITEM] = A;
    for (long slot = 0; slot < fit->model->slot_count; slot++) {
        if (!maps_input(fit->model, slot)) continue;
        const long width = fit->coding.of[slot].layouts[0].width;
        const double *all = training->of[slot].blocks[0].values;
        const cof_field field = input_field(fit, slot, &folder);
        double *own = cof_save_zeros(&folder, &field);
        for (long a = 0; own && a < A; a++)
            cof_copy(width, all + (long)row[a] * width, own + a * width);
    }
}

cof_status cof_exemplars_choose(const cof_fit *fit, const cof_data *training, uint64_t seed)
{
    const long N = training->rows, A = exemplar_count(fit, N);
    cof_folder folder = cof_prediction_folder(fit);
    folder.size[COF_BY_ITEM] = A;
    double *row = cof_save_zeros(&folder, &EXEMPLARS);
    if (!row) return COF_FAULT;
    cof_random random = cof_random_seeded(seed, 0);
    for (long a = 0; a < A; a++) row[a] = (double)cof_random_in_run(&random, N, A, a);
    put_inputs(fit, training, A, row);
    return cof_archive_status(fit->archive);
}

static cof_status load_inputs(cof_arena *arena, const cof_fit *fit, long A, cof_data *inputs)
{
    const cof_model *model = fit->model;
    const cof_folder prediction = cof_prediction_folder(fit);
    cof_folder folder = cof_subfolder(&prediction, "inputs");
    folder.size[COF_BY_ITEM] = A;
    cof_slot_data *of = COF_NEW(arena, cof_slot_data, model->slot_count);
    COF_TRY(cof_arena_status(arena));
    for (long slot = 0; slot < model->slot_count; slot++) {
        cof_block *blocks = COF_NEW(arena, cof_block, model->slots[slot].cut_count);
        COF_TRY(cof_arena_status(arena));
        of[slot].blocks = blocks;
        if (!maps_input(model, slot)) continue;
        const cof_field field = input_field(fit, slot, &folder);
        COF_TRY(cof_load(&folder, &field, &blocks[0].values));
        blocks[0].complete = true;
    }
    *inputs = (cof_data){.coding = &fit->coding, .rows = A, .total_rows = A, .of = of};
    return COF_OK;
}

cof_status cof_exemplars_load(cof_arena *arena, const cof_fit *fit, cof_exemplars *exemplars)
{
    cof_folder folder = cof_prediction_folder(fit);
    const long A = cof_measure(&folder, &EXEMPLARS), Q = fit->model->dimension_count;
    const double *row = NULL;
    COF_TRY(cof_load(&folder, &EXEMPLARS, &row));
    bool valid = A >= 1 && A <= MOST;
    for (long a = 0; a < A; a++) valid &= row[a] < (double)fit->rows;
    if (!valid) return COF_FAIL(fit->context, "prediction/exemplars does not list rows of the fit");

    *exemplars = (cof_exemplars){.fit = fit,
                                 .count = A,
                                 .row = COF_NEW(arena, long, A),
                                 .mean = cof_doubles(arena, A * Q),
                                 .variance = cof_doubles(arena, A * Q)};
    COF_TRY(cof_arena_status(arena));
    for (long a = 0; a < A; a++) {
        const long n = exemplars->row[a] = (long)row[a];
        cof_copy(Q, fit->mean + n * Q, exemplars->mean + a * Q);
        cof_copy(Q, fit->variance + n * Q, exemplars->variance + a * Q);
    }
    return load_inputs(arena, fit, A, &exemplars->inputs);
}

/* A hidden block's posterior is narrow only beside its own inputs, so a draw from it is carried. */
cof_status cof_exemplars_at(cof_arena *arena, const cof_exemplars *exemplars, const cof_data *data,
                            long n, cof_points *points)
{
    const cof_model *model = exemplars->fit->model;
    const long A = exemplars->count, Q = model->dimension_count;
    *points = (cof_points){data, n, A, true, exemplars->mean, exemplars->variance};
    if (!cof_layers_take_input(model, COF_NONE)) return COF_OK;
    double *drawn = cof_copy_doubles(arena, exemplars->mean, A * Q);
    double *moved = cof_copy_doubles(arena, exemplars->mean, A * Q);
    double *variance = cof_copy_doubles(arena, exemplars->variance, A * Q);
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, 0);
    for (long q = 0; q < Q; q++) {
        if (!cof_latent_is_hidden(cof_latent_of(model, q))) continue;
        double z = 0;
        for (long a = 0; a < A; a++) {
            z = a % 2 ? -z : cof_random_normal(&random);
            drawn[a * Q + q] += z * sqrt(variance[a * Q + q]);
            variance[a * Q + q] = 0;
        }
    }
    const cof_points from = {.data = &exemplars->inputs, .count = A, .mean = drawn};
    *points = (cof_points){data, n, A, true, moved, NULL};
    COF_TRY(cof_layers_follow(exemplars->fit, &from, points, COF_NONE, true, moved));
    points->variance = variance;
    return COF_OK;
}
