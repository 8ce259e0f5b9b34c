#include "runtime/model/fit.h"

#include "runtime/base/vector.h"
#include "runtime/model/groups.h"
#include "runtime/model/ram.h"
#include "runtime/model/resize.h"

#include <string.h>

enum { NARROW_WIDTH = 1024 };

static cof_status open_layers(cof_arena *arena, cof_fit *fit)
{
    const cof_model *model = fit->model;
    fit->layers = COF_NEW(arena, cof_map *, model->latent_count);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < model->latent_count; i++) {
        if (!cof_latent_is_hidden(&model->latents[i])) continue;
        cof_node node;
        COF_TRY(cof_hidden_node(arena, model, &fit->coding, &model->latents[i], &node));
        COF_TRY(node.spec->map->open(arena, &node, fit->archive, &fit->layers[i]));
    }
    return COF_OK;
}

static cof_status open_view(cof_arena *arena, const cof_fit *fit, long slot, cof_view *view)
{
    const long most = fit->model->slots[slot].cut_count;
    *view = (cof_view){.maps = COF_NEW(arena, const cof_map *, most),
                       .first = COF_NEW(arena, long, most)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++) {
        if (!fit->maps[s] || fit->model->nodes[s].view != slot) continue;
        view->first[view->count] = view->D;
        view->D += fit->maps[s]->node.D;
        view->maps[view->count++] = fit->maps[s];
    }
    view->names = COF_NEW(arena, const char *, view->D);
    for (long p = 0; view->names && p < view->count; p++)
        for (long d = 0; d < view->maps[p]->node.D; d++)
            view->names[view->first[p] + d] = view->maps[p]->node.layout->names[d];
    return cof_arena_status(arena);
}

cof_status cof_fit_open(cof_arena *arena, const cof_model *model, cof_archive *archive,
                        cof_fit *fit)
{
    COF_TRY(cof_model_as_fitted(arena, model, archive, &model));
    const long Q = model->dimension_count;
    cof_folder root = cof_root(archive);
    const char *const *ids = NULL;
    *fit = (cof_fit){.context = arena->context, .model = model, .archive = archive};
    COF_TRY(cof_coding_load(arena, model->slot_count, model->slots, archive, &fit->coding));
    cof_measure(&root, &COF_ROW_IDS);
    COF_TRY(cof_load_texts(&root, &COF_ROW_IDS, &ids));
    fit->ids = (const char **)ids;
    COF_TRY(cof_latents_get(model, arena, archive, &fit->rows, &fit->mean, &fit->variance));
    if (fit->rows < 1) return COF_FAIL(fit->context, "the fit has no training rows");

    fit->correlation = cof_doubles(arena, Q * Q);
    fit->nodes = COF_NEW(arena, cof_node, model->node_count);
    fit->maps = COF_NEW(arena, cof_map *, model->node_count);
    fit->views = COF_NEW(arena, cof_view, model->slot_count);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_latents_correlation(model, archive, fit->correlation));
    COF_TRY(cof_groups_get(arena, model, &fit->coding, archive, &fit->group_rows,
                           &fit->group_variance));
    COF_TRY(cof_ram_correlation(model, archive, fit->correlation));
    for (long s = 0; s < model->node_count; s++) {
        const cof_map_kind *kind = model->nodes[s].map;
        fit->nodes[s] = cof_node_of(model, &fit->coding, s);
        if (kind->open) COF_TRY(kind->open(arena, &fit->nodes[s], archive, &fit->maps[s]));
    }
    for (long slot = 0; slot < model->slot_count; slot++)
        COF_TRY(open_view(arena, fit, slot, &fit->views[slot]));
    return open_layers(arena, fit);
}

long cof_view_count(const cof_model *model)
{
    long views = 0;
    while (views < model->slot_count && !model->slots[views].is_input) views++;
    return views;
}

long cof_map_full_width(const cof_map *map)
{
    const cof_node_spec *spec = map->node.spec;
    return map->node.coding->of[spec->view].layouts[spec->cut].width;
}

double cof_map_share(const cof_map *map)
{
    return map->node.D ? (double)cof_map_full_width(map) / (double)map->node.D : 1;
}

/* One of each run of consecutive columns, chosen at random so as not to beat with an image's
 * width. */
static long sampled_column(long D, long d)
{
    cof_random random = cof_random_seeded(0, (uint64_t)d);
    return cof_random_in_run(&random, D, NARROW_WIDTH, d);
}

long cof_map_column(const cof_map *map, long d)
{
    return map->node.D == cof_map_full_width(map) ? d : sampled_column(cof_map_full_width(map), d);
}

static cof_status narrow_map(cof_arena *arena, cof_archive *archive, cof_map **map)
{
    cof_node node = (*map)->node;
    const cof_node_spec *spec = node.spec;
    const bool coupled = spec->family->support == COF_SHARES || spec->noise == COF_NOISE_FULL;
    if (node.D <= NARROW_WIDTH || coupled) return COF_OK;

    cof_layout *layout = COF_NEW(arena, cof_layout, 1);
    long *column = COF_NEW(arena, long, NARROW_WIDTH), *stored = COF_NEW(arena, long, NARROW_WIDTH);
    COF_TRY(cof_arena_status(arena));
    for (long d = 0; d < NARROW_WIDTH; d++) {
        column[d] = node.layout->column[sampled_column(node.D, d)];
        stored[d] = node.layout->stored[sampled_column(node.D, d)];
    }
    *layout = *node.layout;
    layout->width = node.D = NARROW_WIDTH;
    layout->column = column;
    layout->stored = stored;
    node.layout = layout;
    return (*map)->kind->open(arena, &node, archive, map);
}

cof_status cof_fit_narrow(cof_arena *arena, const cof_fit *fit, cof_fit *narrow)
{
    *narrow = *fit;
    narrow->maps = COF_NEW(arena, cof_map *, fit->model->node_count);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++) {
        narrow->maps[s] = fit->maps[s];
        if (fit->maps[s]) COF_TRY(narrow_map(arena, fit->archive, &narrow->maps[s]));
    }
    return COF_OK;
}

bool cof_fit_is_curved(const cof_fit *fit)
{
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (map && map->kind->accuracy == COF_ESTIMATE && map->node.spec->dimension_count > 0)
            return true;
    }
    return cof_model_is_deep(fit->model);
}

cof_folder cof_view_folder(const cof_fit *fit, long view)
{
    cof_folder root = cof_root(fit->archive);
    root.size[COF_BY_COLUMN] = fit->coding.of[view].columns;
    root.size[COF_BY_DIMENSION] = fit->model->dimension_count;
    return cof_subfolder(&root, "views/%s", fit->model->slots[view].name);
}

cof_folder cof_prediction_folder(const cof_fit *fit)
{
    cof_folder root = cof_root(fit->archive);
    root.size[COF_BY_DIMENSION] = fit->model->dimension_count;
    return cof_subfolder(&root, "prediction");
}

cof_status cof_fit_relevance(cof_arena *arena, const cof_fit *fit, const double **relevance)
{
    const long Q = fit->model->dimension_count, V = cof_view_count(fit->model);
    double *all = cof_doubles(arena, Q * V);
    COF_TRY(cof_arena_status(arena));
    for (long v = 0; v < V; v++) {
        const cof_folder folder = cof_view_folder(fit, v);
        const double *own = NULL;
        COF_TRY(cof_load(&folder, &COF_RELEVANCE, &own));
        for (long q = 0; q < Q; q++) all[q * V + v] = own[q] < 1 ? own[q] : 1;
    }
    *relevance = all;
    return COF_OK;
}

void cof_fit_latent_moments(const cof_fit *fit, double *mean, double *variance)
{
    const long N = fit->rows, Q = fit->model->dimension_count;
    cof_fill(Q, 0, mean);
    cof_fill(Q, 0, variance);
    for (long n = 0; n < N; n++) cof_axpy(Q, 1 / (double)N, fit->mean + n * Q, mean);
    for (long n = 0; n < N; n++)
        for (long q = 0; q < Q; q++)
            variance[q] += cof_square(fit->mean[n * Q + q] - mean[q]) + fit->variance[n * Q + q];
    cof_scale(Q, 1 / (double)N, variance);
}

long cof_slot_named(const cof_model *model, const char *name)
{
    for (long slot = 0; slot < model->slot_count; slot++)
        if (strcmp(model->slots[slot].name, name) == 0) return slot;
    return COF_NONE;
}
