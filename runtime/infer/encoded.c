#include "runtime/infer/encoded.h"

#include <math.h>

static long observed_cells(const cof_data *data, long view, long n, long *width)
{
    long observed = 0;
    *width = 0;
    for (long cut = 0; cut < data->coding->slots[view].cut_count; cut++) {
        const cof_block *block = &data->of[view].blocks[cut];
        const long D = data->coding->of[view].layouts[cut].width;
        *width += D;
        if (block->values && block->complete) observed += D;
        for (long d = 0; block->values && !block->complete && d < D; d++)
            observed += !isnan(block->values[n * D + d]);
    }
    return observed;
}

static bool is_mapped(const cof_fit *fit, const cof_latent *latent)
{
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s] && cof_node_takes_of(&fit->model->nodes[s], latent)) return true;
    return false;
}

bool cof_block_is_encoded(const cof_fit *fit, const cof_latent *latent, const cof_data *data,
                          long n)
{
    const cof_encoder_spec *encoder = latent->encoder;
    if (!encoder) return false;
    for (long i = 0; i < encoder->view_count; i++) {
        long width = 0;
        const long observed = observed_cells(data, encoder->views[i], n, &width);
        if (observed < width && (observed == 0 || encoder->corrupt == 0))
            return !is_mapped(fit, latent);
    }
    return true;
}

bool cof_row_is_encoded(const cof_fit *fit, const cof_data *data, long n)
{
    for (long i = 0; i < fit->model->latent_count; i++)
        if (!cof_block_is_encoded(fit, &fit->model->latents[i], data, n)) return false;
    return fit->model->latent_count > 0;
}

static bool is_read_by_an_encoder(const cof_model *model, long view)
{
    for (long i = 0; i < model->latent_count; i++) {
        const cof_encoder_spec *encoder = model->latents[i].encoder;
        for (long j = 0; encoder && j < encoder->view_count; j++)
            if (encoder->views[j] == view) return true;
    }
    return false;
}

cof_status cof_check_inferable(const cof_fit *fit, const cof_data *data)
{
    const cof_model *model = fit->model;
    const char *mute = NULL;
    for (long s = 0; s < model->node_count; s++) {
        const cof_node_spec *spec = &model->nodes[s];
        if (!data->of[spec->view].blocks[spec->cut].values) continue;
        if (fit->maps[s] || is_read_by_an_encoder(model, spec->view)) return COF_OK;
        mute = model->slots[spec->view].name;
    }
    if (!mute) return COF_OK;
    return COF_FAIL(fit->context,
                    "the model keeps the distances between the training rows of '%s', and has no "
                    "map for new ones; give it an encoder, as in infer %s = point(kernel_map(%s))",
                    mute, model->latents[0].name, mute);
}
