#include "runtime/model/groups.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

COF_FIELD(ROWS, "groups/rows", {COF_BY_CLASS}, COF_AT_LEAST_0, .optional = true);
COF_FIELD(NAMES, "groups/names", {COF_BY_CLASS});

/* Such dimensions are only put in order, so these can move as the rows' variances do. */
COF_FIELD(VARIANCE, "group_variance", {COF_BY_CLASS, COF_BY_DIMENSION}, COF_ABOVE_0,
          .turn = COF_AS_SPREADS);

long cof_grouping(const cof_model *model)
{
    for (long i = 0; i < cof_node_total(model); i++) {
        const cof_node_spec *spec = cof_node_at(model, i);
        if (spec->by != COF_NONE && !spec->kernel) return spec->by;
        if (spec->map_by != COF_NONE) return spec->map_by;
    }
    return COF_NONE;
}

cof_names cof_group_names(const cof_model *model, const cof_coding *coding)
{
    const long by = cof_grouping(model);
    if (by == COF_NONE) return (cof_names){0};
    return (cof_names){coding->of[by].levels[0].count, coding->of[by].levels[0].names};
}

long cof_row_group(const cof_data *data, long by, long n)
{
    if (!data || by == COF_NONE || !data->of[by].group) return COF_NONE;
    const long group = data->of[by].group[n];
    return group < data->coding->of[by].levels[0].count ? group : COF_NONE;
}

void cof_groups_put(const cof_model *model, const cof_coding *coding, const double *rows,
                    const double *variance, cof_archive *fit)
{
    const cof_names groups = cof_group_names(model, coding);
    cof_folder folder = cof_root(fit);
    folder.size[COF_BY_CLASS] = groups.count;
    cof_save(&folder, &ROWS, rows);
    cof_save_texts(&folder, &NAMES, groups.names);
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        if (l->node.by == COF_NONE) continue;
        folder = cof_latent_folder(l, fit);
        folder.size[COF_BY_CLASS] = groups.count;
        double *own = cof_save_zeros(&folder, &VARIANCE);
        for (long g = 0; own && g < groups.count; g++)
            cof_copy(l->size, variance + g * model->dimension_count + l->offset, own + g * l->size);
    }
}

cof_status cof_groups_get(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                          cof_archive *fit, const double **rows, const double **variance)
{
    const long G = cof_group_names(model, coding).count, Q = model->dimension_count;
    cof_folder folder = cof_root(fit);
    folder.size[COF_BY_CLASS] = G;
    *rows = *variance = NULL;
    if (G > 0) COF_TRY(cof_load(&folder, &ROWS, rows));
    if (!*rows) return COF_OK;
    double *all = cof_doubles(arena, G * Q);
    COF_TRY(cof_arena_status(arena));
    cof_fill(G * Q, 1, all);
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        if (l->node.by == COF_NONE) continue;
        const double *own = NULL;
        folder = cof_latent_folder(l, fit);
        folder.size[COF_BY_CLASS] = G;
        COF_TRY(cof_load(&folder, &VARIANCE, &own));
        for (long g = 0; g < G; g++) cof_copy(l->size, own + g * l->size, all + g * Q + l->offset);
    }
    *variance = all;
    return COF_OK;
}

cof_folder cof_group_noise_folder(const cof_node *node, cof_archive *fit)
{
    cof_folder folder = cof_node_folder(node, fit);
    folder.size[COF_BY_ITEM] = cof_group_names(node->model, node->coding).count;
    return folder;
}

cof_status cof_group_noise_get(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               const double **noise)
{
    const double *by_column = *noise = NULL;
    if (node->spec->by == COF_NONE) return COF_OK;
    const cof_folder folder = cof_group_noise_folder(node, fit);
    const long G = folder.size[COF_BY_ITEM];
    COF_TRY(cof_load_modelled(arena, &folder, &COF_GROUP_NOISE, &by_column));
    if (!by_column) return COF_OK;
    double *by_group = cof_doubles(arena, G * node->D);
    COF_TRY(cof_arena_status(arena));
    cof_transpose(node->D, G, by_column, by_group);
    *noise = by_group;
    return COF_OK;
}
