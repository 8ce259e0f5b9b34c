#include "runtime/model/resize.h"

#include "runtime/model/node.h"

cof_status cof_model_resize(cof_arena *arena, const cof_model *model, long Q,
                            const cof_model **resized)
{
    *resized = model;
    if (Q == model->dimension_count) return COF_OK;
    cof_model *copy = COF_NEW(arena, cof_model, 1);
    cof_latent *latent = COF_NEW(arena, cof_latent, 1);
    cof_node_spec *nodes = COF_NEW(arena, cof_node_spec, model->node_count);
    long *dimensions = COF_NEW(arena, long, Q);
    COF_TRY(cof_arena_status(arena));
    for (long k = 0; k < Q; k++) dimensions[k] = k;
    for (long s = 0; s < model->node_count; s++) {
        nodes[s] = model->nodes[s];
        if (nodes[s].dimension_count == 0) continue;
        nodes[s].dimension_count = Q;
        nodes[s].dimensions = dimensions;
    }
    *latent = model->latents[0];
    *copy = *model;
    copy->dimension_count = latent->size = Q;
    copy->latents = latent;
    copy->nodes = nodes;
    *resized = copy;
    return COF_OK;
}

cof_status cof_model_as_fitted(cof_arena *arena, const cof_model *model, cof_archive *fit,
                               const cof_model **fitted)
{
    *fitted = model;
    if (model->most_dimensions == 0) return COF_OK;
    const cof_folder folder = cof_latent_folder(model->latents, fit);
    const cof_entry *mean = cof_held(&folder, &COF_LATENT_MEAN);
    const long Q = mean && mean->shape.rank == 2 ? mean->shape.size[1] : 0;
    if (Q < 1 || Q > model->most_dimensions) return COF_DAMAGED(&folder, &COF_LATENT_MEAN);
    return cof_model_resize(arena, model, Q, fitted);
}
