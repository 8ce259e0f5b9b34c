#include "runtime/trainer/views.h"

#include <string.h>

/* The arguments of a view's parts, each once. */
typedef struct {
    long count;
    const char **names;
} argument_list;

/* Adds the name if it is new. */
static long position_in(argument_list *list, const char *name)
{
    for (long k = 0; k < list->count; k++)
        if (strcmp(list->names[k], name) == 0) return k;
    list->names[list->count] = name;
    return list->count++;
}

/* Labels are left out: they have a row of loadings for each level, not for each column. */
static bool can_merge(const cof_fit *fit, long view)
{
    for (long i = 0; i < fit->model->node_count; i++) {
        const cof_node_spec *spec = &fit->model->nodes[i];
        if (spec->view != view) continue;
        if (!fit->maps[i] || !fit->maps[i]->weights.loadings || spec->family->support == COF_SHARES)
            return false;
    }
    return fit->model->slots[view].cut_count > 1;
}

/* The latent dimensions in the model's order, then the inputs. */
static cof_status list_arguments(cof_arena *arena, const cof_fit *fit, long view,
                                 const char **const *names, argument_list *list)
{
    const cof_model *model = fit->model;
    const char **latent = COF_NEW(arena, const char *, model->dimension_count);
    COF_TRY(cof_arena_status(arena));
    long most = 0;
    for (long i = 0; i < model->node_count; i++) {
        const cof_node_spec *spec = &model->nodes[i];
        if (spec->view != view) continue;
        for (long k = 0; k < spec->dimension_count; k++) latent[spec->dimensions[k]] = names[i][k];
        most += fit->maps[i]->node.K;
    }
    *list = (argument_list){.names = COF_NEW(arena, const char *, most)};
    COF_TRY(cof_arena_status(arena));
    for (long q = 0; q < model->dimension_count; q++)
        if (latent[q]) position_in(list, latent[q]);
    for (long i = 0; i < model->node_count; i++)
        for (long k = 0; model->nodes[i].view == view && k < fit->maps[i]->node.K; k++)
            position_in(list, names[i][k]);
    return COF_OK;
}

/* `names` lists the arguments of each node. */
static cof_status merge_view(const cof_fit *fit, long view, const char **const *names)
{
    COF_SCRATCH(scratch, fit->context);
    argument_list list;
    COF_TRY(list_arguments(&scratch, fit, view, names, &list));
    const long K = list.count;
    cof_folder folder = cof_view_folder(fit, view);
    folder.size[COF_BY_ARGUMENT] = K;
    cof_save_texts(&folder, &COF_ARGUMENT_NAMES, list.names);
    double *loadings = cof_save_zeros(&folder, &COF_LOADINGS);
    double *intercept = cof_save_zeros(&folder, &COF_INTERCEPT);
    double *noise =
        cof_save_zeros(&folder, &(cof_field){"noise_variance", .axes = {COF_BY_COLUMN}});
    COF_TRY(cof_archive_status(fit->archive));

    for (long i = 0; i < fit->model->node_count; i++) {
        if (fit->model->nodes[i].view != view) continue;
        const cof_map *map = fit->maps[i];
        const cof_node *node = &map->node;
        const long *column = node->layout->column;
        for (long k = 0; k < node->K; k++) {
            const long merged = position_in(&list, names[i][k]);
            for (long d = 0; d < node->D; d++)
                loadings[column[d] * K + merged] = map->weights.loadings[d * node->K + k];
        }
        for (long d = 0; d < node->D; d++) {
            intercept[column[d]] = map->weights.intercept[d];
            if (node->spec->family->is_gaussian) noise[column[d]] = map->likelihood.dispersion[d];
        }
    }
    return COF_OK;
}

cof_status cof_views_describe(const cof_fit *fit)
{
    const cof_model *model = fit->model;
    COF_SCRATCH(scratch, fit->context);
    const char ***names = COF_NEW(&scratch, const char **, model->node_count);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < model->node_count; i++) {
        const cof_node node = cof_node_of(model, &fit->coding, i);
        const cof_folder folder = cof_node_folder(&node, fit->archive);
        names[i] = cof_node_argument_names(&node, &scratch);
        COF_TRY(cof_arena_status(&scratch));
        cof_save_texts(&folder, &COF_ARGUMENT_NAMES, names[i]);
    }
    for (long view = 0; view < model->slot_count; view++)
        if (can_merge(fit, view)) COF_TRY(merge_view(fit, view, names));
    return cof_archive_status(fit->archive);
}
