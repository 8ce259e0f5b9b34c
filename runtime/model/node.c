#include "runtime/model/node.h"

#include "runtime/base/vector.h"

static const cof_layout *input_layout(const cof_part *part, long input)
{
    return &part->coding->of[part->statement->inputs[input]].layouts[0];
}

cof_part cof_part_of(const cof_model *model, const cof_coding *coding, long statement)
{
    const cof_statement *own = &model->statements[statement];
    const cof_layout *layout = &coding->of[own->view].layouts[own->cut];
    cof_part part = {
        model,        own, coding, layout, model->slots[own->view].name, own->dimension_count,
        layout->width};
    for (long i = 0; i < own->input_count; i++) part.K += input_layout(&part, i)->width;
    return part;
}

cof_folder cof_part_folder(const cof_part *part, cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    if (part->model->slots[part->statement->view].cut_count == 1)
        return cof_subfolder(&root, "views/%s", part->view);
    return cof_subfolder(&root, "views/%s/parts/%ld", part->view, part->statement->cut + 1);
}

const cof_block *cof_part_block(const cof_part *part, const cof_data *data)
{
    return &data->of[part->statement->view].blocks[part->statement->cut];
}

void cof_part_arguments(const cof_part *part, const cof_data *data, long first, long count,
                        const double *latent, double *X)
{
    const cof_statement *statement = part->statement;
    const long Q = part->model->dimension_count, K = part->K;
    for (long n = 0; n < count; n++)
        for (long k = 0; k < statement->dimension_count; k++)
            X[n * K + k] = latent[n * Q + statement->dimensions[k]];

    long offset = statement->dimension_count;
    for (long i = 0; i < statement->input_count; i++) {
        const long width = input_layout(part, i)->width;
        const double *values = data ? data->of[statement->inputs[i]].blocks[0].values : NULL;
        for (long n = 0; n < count; n++)
            for (long j = 0; j < width; j++)
                X[n * K + offset + j] = values ? values[(first + n) * width + j] : 0;
        offset += width;
    }
}

void cof_part_scatter(const cof_part *part, long count, const double *dX, double *d_latent)
{
    const cof_statement *statement = part->statement;
    const long Q = part->model->dimension_count;
    for (long n = 0; n < count; n++)
        for (long k = 0; k < statement->dimension_count; k++)
            d_latent[n * Q + statement->dimensions[k]] += dX[n * part->K + k];
}

static long row_length(cof_shape shape)
{
    shape.size[0] = 1;
    return cof_shape_count(shape);
}

void cof_part_put(const cof_part *part, cof_archive *fit, const char *name, cof_shape shape,
                  const double *values)
{
    const cof_folder folder = cof_part_folder(part, fit);
    const long width = row_length(shape);
    shape.size[0] = part->layout->stored_width;
    double *stored = cof_put_zeros(&folder, name, shape);
    for (long d = 0; stored && d < part->D; d++)
        cof_copy(width, values + d * width, stored + part->layout->stored[d] * width);
}

cof_status cof_part_get(const cof_part *part, cof_arena *arena, cof_archive *fit, const char *name,
                        cof_shape shape, const double **values)
{
    const cof_folder folder = cof_part_folder(part, fit);
    const long width = row_length(shape);
    shape.size[0] = part->layout->stored_width;
    COF_TRY(cof_get(&folder, name, shape, values));
    if (part->D == part->layout->stored_width) return COF_OK;

    double *modelled = cof_doubles(arena, part->D * width);
    COF_TRY(cof_arena_status(arena));
    for (long d = 0; d < part->D; d++)
        cof_copy(width, *values + part->layout->stored[d] * width, modelled + d * width);
    *values = modelled;
    return COF_OK;
}

const char *cof_dimension_name(const cof_model *model, cof_arena *arena, long dimension)
{
    const cof_latent *latent = model->latents;
    while (dimension >= latent->offset + latent->size) latent++;
    return cof_format(arena, "%s.%ld", latent->name, dimension - latent->offset + 1);
}

const char **cof_part_argument_names(const cof_part *part, cof_arena *arena)
{
    const cof_statement *statement = part->statement;
    const char **names = COF_NEW(arena, const char *, part->K);
    if (!names) return NULL;
    long k = 0;
    for (; k < statement->dimension_count; k++)
        names[k] = cof_dimension_name(part->model, arena, statement->dimensions[k]);
    for (long i = 0; i < statement->input_count; i++) {
        const cof_layout *layout = input_layout(part, i);
        const char *input = part->model->slots[statement->inputs[i]].name;
        for (long j = 0; j < layout->width; j++)
            names[k++] = cof_format(arena, "%s.%s", input, layout->names[j]);
    }
    return arena->failed ? NULL : names;
}

cof_folder cof_latent_folder(const cof_latent *latent, cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    return cof_subfolder(&root, "latents/%s", latent->name);
}

static void put_moment(const cof_latent *latent, cof_archive *fit, const char *name, long N, long Q,
                       const double *all)
{
    const cof_folder folder = cof_latent_folder(latent, fit);
    double *own = cof_put_rows(&folder, name, COF_MATRIX(N, latent->size));
    for (long n = 0; own && all && n < N; n++)
        cof_copy(latent->size, all + n * Q + latent->offset, own + n * latent->size);
}

void cof_latents_put(const cof_model *model, cof_archive *fit, long N, const double *mean,
                     const double *variance)
{
    for (long i = 0; i < model->latent_count; i++) {
        put_moment(&model->latents[i], fit, "mean", N, model->dimension_count, mean);
        put_moment(&model->latents[i], fit, "variance", N, model->dimension_count, variance);
    }
}

static cof_status get_moment(const cof_latent *latent, cof_archive *fit, const char *name, long N,
                             long Q, double *all)
{
    const cof_folder folder = cof_latent_folder(latent, fit);
    const double *own = NULL;
    COF_TRY(cof_get(&folder, name, COF_MATRIX(N, latent->size), &own));
    for (long n = 0; n < N; n++)
        cof_copy(latent->size, own + n * latent->size, all + n * Q + latent->offset);
    return COF_OK;
}

cof_status cof_latents_get(const cof_model *model, cof_arena *arena, cof_archive *fit, long *N,
                           const double **mean, const double **variance)
{
    const cof_folder root = cof_root(fit);
    const char *const *ids = NULL;
    COF_TRY(cof_get_texts(&root, "rows", COF_VECTOR(COF_ANY), &ids));
    const long Q = model->dimension_count;
    *N = cof_find(&root, "rows")->shape.size[0];
    if (model->latent_count == 1) {
        const cof_folder folder = cof_latent_folder(model->latents, fit);
        COF_TRY(cof_get(&folder, "mean", COF_MATRIX(*N, Q), mean));
        return cof_get(&folder, "variance", COF_MATRIX(*N, Q), variance);
    }
    double *means = cof_doubles(arena, *N * Q), *variances = cof_doubles(arena, *N * Q);
    *mean = means;
    *variance = variances;
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < model->latent_count; i++) {
        COF_TRY(get_moment(&model->latents[i], fit, "mean", *N, Q, means));
        COF_TRY(get_moment(&model->latents[i], fit, "variance", *N, Q, variances));
    }
    return COF_OK;
}

void cof_part_argument_coding(const cof_part *part, long k, double *center, double *scale)
{
    *center = 0;
    *scale = 1;
    k -= part->statement->dimension_count;
    for (long i = 0; k >= 0; i++) {
        const cof_slot_coding *input = &part->coding->of[part->statement->inputs[i]];
        if (k < input->layouts[0].width) {
            *center = input->center[input->layouts[0].column[k]];
            *scale = input->scale[input->layouts[0].column[k]];
        }
        k -= input->layouts[0].width;
    }
}
