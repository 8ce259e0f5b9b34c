#include "runtime/model/node.h"

#include <math.h>

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

static const cof_layout *input_layout(const cof_node *node, long input)
{
    return &node->coding->of[node->spec->inputs[input]].layouts[0];
}

cof_node cof_node_of(const cof_model *model, const cof_coding *coding, long node_index)
{
    const cof_node_spec *own = &model->nodes[node_index];
    const cof_layout *layout = &coding->of[own->view].layouts[own->cut];
    cof_node node = {
        model,        own, coding, layout, model->slots[own->view].name, own->dimension_count,
        layout->width};
    for (long i = 0; i < own->input_count; i++) node.K += input_layout(&node, i)->width;
    return node;
}

bool cof_node_takes(const cof_node_spec *spec, long dimension)
{
    for (long k = 0; k < spec->dimension_count; k++)
        if (spec->dimensions[k] == dimension) return true;
    return false;
}

bool cof_node_has_paths(const cof_node_spec *spec)
{
    return spec->form == COF_MAP_LINEAR || spec->dimension_count + spec->input_count == 0;
}

double cof_node_unit(const cof_node *node, long d)
{
    return node->coding->of[node->spec->view].scale[node->layout->column[d]];
}

bool cof_latent_is_hidden(const cof_latent *latent) { return latent->node.map != NULL; }

bool cof_model_is_deep(const cof_model *model)
{
    for (long i = 0; i < model->latent_count; i++)
        if (cof_latent_is_hidden(&model->latents[i])) return true;
    return false;
}

long cof_node_takes_of(const cof_node_spec *spec, const cof_latent *latent)
{
    long count = 0;
    for (long k = 0; k < spec->dimension_count; k++)
        count += spec->dimensions[k] >= latent->offset &&
                 spec->dimensions[k] < latent->offset + latent->size;
    return count;
}

long cof_latent_depth(const cof_model *model, const cof_latent *latent)
{
    const long L = model->latent_count, wanted = latent - model->latents;
    long depth[L];
    for (long i = L - 1; i >= wanted; i--) { /* children come after their parents */
        depth[i] = L;
        for (long s = 0; s < model->node_count; s++)
            if (cof_node_takes_of(&model->nodes[s], &model->latents[i])) depth[i] = 0;
        for (long child = i + 1; child < L; child++)
            if (cof_node_takes_of(&model->latents[child].node, &model->latents[i]))
                depth[i] = cof_min(depth[i], depth[child] + 1);
        if (i == wanted) return depth[i];
    }
    return L;
}

cof_status cof_hidden_node(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                           const cof_latent *latent, cof_node *node)
{
    const long D = latent->size;
    cof_layout *layout = COF_NEW(arena, cof_layout, 1);
    long *column = COF_NEW(arena, long, D), *level = COF_NEW(arena, long, D);
    const char **names = COF_NEW(arena, const char *, D);
    COF_TRY(cof_arena_status(arena));
    for (long d = 0; d < D; d++) {
        column[d] = d;
        level[d] = -1;
        names[d] = cof_dimension_name(model, arena, latent->offset + d);
    }
    *layout = (cof_layout){.width = D,
                           .column = column,
                           .level = level,
                           .names = names,
                           .stored_width = D,
                           .stored = column};
    *node = (cof_node){
        model, &latent->node, coding, layout, latent->name, latent->node.dimension_count, D};
    for (long i = 0; i < latent->node.input_count; i++) node->K += input_layout(node, i)->width;
    return cof_arena_status(arena);
}

cof_folder cof_node_folder(const cof_node *node, cof_archive *fit)
{
    cof_folder root = cof_root(fit);
    root.size[COF_BY_COLUMN] = node->layout->stored_width;
    root.size[COF_BY_ARGUMENT] = node->K;
    root.modelled = node->D;
    root.stored = node->layout->stored;
    if (node->spec->view == COF_NONE) return cof_subfolder(&root, "latents/%s/map", node->view);
    if (node->model->slots[node->spec->view].cut_count == 1)
        return cof_subfolder(&root, "views/%s", node->view);
    return cof_subfolder(&root, "views/%s/parts/%ld", node->view, node->spec->cut + 1);
}

const cof_block *cof_node_block(const cof_node *node, const cof_data *data)
{
    static const cof_block hidden = {.complete = true};
    if (node->spec->view == COF_NONE) return &hidden;
    return &data->of[node->spec->view].blocks[node->spec->cut];
}

bool cof_slot_has_cells(const cof_data *data, long slot, long row)
{
    for (long cut = 0; cut < data->coding->slots[slot].cut_count; cut++) {
        const double *values = data->of[slot].blocks[cut].values;
        const long D = data->coding->of[slot].layouts[cut].width;
        for (long d = 0; values && d < D; d++)
            if (!isnan(values[row * D + d])) return true;
    }
    return false;
}

void cof_node_arguments(const cof_node *node, const cof_data *data, long first, long count,
                        const double *latent, double *X)
{
    const cof_node_spec *spec = node->spec;
    const long Q = node->model->dimension_count, K = node->K;
    for (long n = 0; n < count; n++)
        for (long k = 0; k < spec->dimension_count; k++)
            X[n * K + k] = latent[n * Q + spec->dimensions[k]];

    long offset = spec->dimension_count;
    for (long i = 0; i < spec->input_count; i++) {
        const long width = input_layout(node, i)->width;
        const double *values = data ? data->of[spec->inputs[i]].blocks[0].values : NULL;
        for (long n = 0; n < count; n++)
            for (long j = 0; j < width; j++)
                X[n * K + offset + j] = values ? values[(first + n) * width + j] : 0;
        offset += width;
    }
}

void cof_node_scatter(const cof_node *node, long count, const double *dX, double *d_latent)
{
    const cof_node_spec *spec = node->spec;
    const long Q = node->model->dimension_count;
    for (long n = 0; n < count; n++)
        for (long k = 0; k < spec->dimension_count; k++)
            d_latent[n * Q + spec->dimensions[k]] += dX[n * node->K + k];
}

void cof_node_save(const cof_node *node, cof_archive *fit, const cof_field *field,
                   const double *values)
{
    const cof_folder folder = cof_node_folder(node, fit);
    cof_save_modelled(&folder, field, values);
}

cof_status cof_node_load(const cof_node *node, cof_arena *arena, cof_archive *fit,
                         const cof_field *field, const double **values)
{
    const cof_folder folder = cof_node_folder(node, fit);
    return cof_load_modelled(arena, &folder, field, values);
}

cof_status cof_node_in_units(const cof_node *node, cof_arena *arena, cof_archive *fit,
                             const cof_field *field, long items, double **values)
{
    cof_folder folder = cof_node_folder(node, fit);
    folder.size[COF_BY_ITEM] = items;
    const cof_meaning axis = field->axes[1];
    const long width = axis == COF_BY_COLUMN ? node->D : axis ? folder.size[axis] : 1;
    const double *held = NULL;
    COF_TRY(cof_load_modelled(arena, &folder, field, &held));
    double *across = cof_doubles(arena, width),
           *own = *values = cof_doubles(arena, node->D * width);
    COF_TRY(cof_arena_status(arena));
    for (long j = 0; j < width; j++) {
        double center = 0, unit = axis == COF_BY_COLUMN ? cof_node_unit(node, j) : 1;
        if (axis == COF_BY_ARGUMENT) cof_node_argument_coding(node, j, &center, &unit);
        across[j] = pow(unit, -field->units[1]);
    }
    for (long d = 0, i = 0; d < node->D; d++) {
        const double down = pow(cof_node_unit(node, d), field->units[0]);
        for (long j = 0; j < width; j++, i++) own[i] = held ? held[i] * down / across[j] : NAN;
    }
    return COF_OK;
}

const cof_latent *cof_latent_of(const cof_model *model, long dimension)
{
    const cof_latent *latent = model->latents;
    while (dimension >= latent->offset + latent->size) latent++;
    return latent;
}

const char *cof_dimension_name(const cof_model *model, cof_arena *arena, long dimension)
{
    const cof_latent *latent = cof_latent_of(model, dimension);
    return cof_format(arena, "%s.%ld", latent->name, dimension - latent->offset + 1);
}

const char **cof_node_argument_names(const cof_node *node, cof_arena *arena)
{
    const cof_node_spec *spec = node->spec;
    const char **names = COF_NEW(arena, const char *, node->K);
    if (!names) return NULL;
    long k = 0;
    for (; k < spec->dimension_count; k++)
        names[k] = cof_dimension_name(node->model, arena, spec->dimensions[k]);
    for (long i = 0; i < spec->input_count; i++) {
        const cof_layout *layout = input_layout(node, i);
        const char *input = node->model->slots[spec->inputs[i]].name;
        for (long j = 0; j < layout->width; j++)
            names[k++] = cof_format(arena, "%s.%s", input, layout->names[j]);
    }
    return arena->failed ? NULL : names;
}

cof_folder cof_latent_folder(const cof_latent *latent, cof_archive *fit)
{
    cof_folder root = cof_root(fit);
    root.size[COF_BY_DIMENSION] = latent->size;
    return cof_subfolder(&root, "latents/%s", latent->name);
}

cof_folder cof_statistics_folder(cof_archive *fit) { return cof_top_folder(fit, "statistics"); }

void cof_latent_save_square(const cof_latent *latent, cof_archive *fit, const cof_field *field,
                            long Q, const double *all)
{
    const cof_folder folder = cof_latent_folder(latent, fit);
    const long k = latent->size;
    double *own = cof_save_zeros(&folder, field);
    for (long i = 0; own && i < k; i++)
        cof_copy(k, all + (latent->offset + i) * Q + latent->offset, own + i * k);
}

cof_status cof_latents_correlation(const cof_model *model, cof_archive *fit, double *correlation)
{
    const long Q = model->dimension_count;
    cof_identity(Q, correlation);
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        const cof_folder folder = cof_latent_folder(l, fit);
        const double *own = NULL;
        COF_TRY(cof_load(&folder, &COF_CORRELATION, &own));
        for (long i = 0; own && i < l->size; i++)
            cof_copy(l->size, own + i * l->size, correlation + (l->offset + i) * Q + l->offset);
    }
    return COF_OK;
}

static void put_moment(const cof_latent *latent, cof_archive *fit, const cof_field *field, long N,
                       long Q, const double *all)
{
    cof_folder folder = cof_latent_folder(latent, fit);
    folder.size[COF_BY_ROW] = N;
    double *own = cof_save_zeros(&folder, field);
    for (long n = 0; own && all && n < N; n++)
        cof_copy(latent->size, all + n * Q + latent->offset, own + n * latent->size);
}

void cof_latents_put(const cof_model *model, cof_archive *fit, long N, const double *mean,
                     const double *variance)
{
    for (long i = 0; i < model->latent_count; i++) {
        put_moment(&model->latents[i], fit, &COF_LATENT_MEAN, N, model->dimension_count, mean);
        put_moment(&model->latents[i], fit, &COF_LATENT_VARIANCE, N, model->dimension_count,
                   variance);
    }
}

static cof_status get_moment(const cof_latent *latent, cof_archive *fit, const cof_field *field,
                             long N, long Q, double *all)
{
    cof_folder folder = cof_latent_folder(latent, fit);
    folder.size[COF_BY_ROW] = N;
    const double *own = NULL;
    COF_TRY(cof_load(&folder, field, &own));
    for (long n = 0; n < N; n++)
        cof_copy(latent->size, own + n * latent->size, all + n * Q + latent->offset);
    return COF_OK;
}

cof_status cof_latents_get(const cof_model *model, cof_arena *arena, cof_archive *fit, long *N,
                           const double **mean, const double **variance)
{
    cof_folder root = cof_root(fit);
    const long Q = model->dimension_count;
    *N = cof_measure(&root, &COF_ROW_IDS);
    if (model->latent_count == 1) {
        cof_folder folder = cof_latent_folder(model->latents, fit);
        folder.size[COF_BY_ROW] = *N;
        COF_TRY(cof_load(&folder, &COF_LATENT_MEAN, mean));
        return cof_load(&folder, &COF_LATENT_VARIANCE, variance);
    }
    double *means = cof_doubles(arena, *N * Q), *variances = cof_doubles(arena, *N * Q);
    *mean = means;
    *variance = variances;
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < model->latent_count; i++) {
        COF_TRY(get_moment(&model->latents[i], fit, &COF_LATENT_MEAN, *N, Q, means));
        COF_TRY(get_moment(&model->latents[i], fit, &COF_LATENT_VARIANCE, *N, Q, variances));
    }
    return COF_OK;
}

void cof_node_argument_coding(const cof_node *node, long k, double *center, double *scale)
{
    *center = 0;
    *scale = 1;
    k -= node->spec->dimension_count;
    for (long i = 0; k >= 0; i++) {
        const cof_slot_coding *input = &node->coding->of[node->spec->inputs[i]];
        if (k < input->layouts[0].width) {
            *center = input->center[input->layouts[0].column[k]];
            *scale = input->scale[input->layouts[0].column[k]];
        }
        k -= input->layouts[0].width;
    }
}
