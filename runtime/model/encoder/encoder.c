#include "runtime/model/encoder/encoder.h"

#include "runtime/base/vector.h"
#include "runtime/model/encoder/outputs.h"

enum { BLOCK = 128 };

struct cof_encoder {
    const cof_latent *latent;
    long Q;
    cof_features features;
    cof_net net;
    const double *theta;
};

cof_status cof_encoder_open(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                            const cof_latent *latent, cof_archive *fit, cof_encoder **encoder)
{
    cof_encoder *self = *encoder = COF_NEW(arena, cof_encoder, 1);
    COF_TRY(cof_arena_status(arena));
    const cof_folder folder = cof_encoder_folder(latent, fit);
    *self = (cof_encoder){.latent = latent, .Q = model->dimension_count};
    COF_TRY(cof_features_get(&self->features, arena, latent->encoder, coding, &folder));
    self->net = cof_encoder_net(latent, &self->features);
    return cof_net_get(&self->net, arena, &folder, &self->theta);
}

cof_status cof_encode(const cof_encoder *self, cof_context *context, const cof_data *data,
                      double *mean, double *variance)
{
    COF_SCRATCH(scratch, context);
    cof_net_pass pass;
    COF_TRY(cof_net_pass_init(&pass, &scratch, &self->net, cof_min(data->rows, BLOCK), false));
    for (long first = 0; first < data->rows; first += BLOCK) {
        const long count = cof_min(BLOCK, data->rows - first);
        if (self->latent->encoder->kernel)
            COF_TRY(cof_features_kernel(&self->features, context, data, first, count, pass.in));
        else
            for (long n = 0; n < count; n++)
                cof_features_row(&self->features, data, first + n, NULL,
                                 pass.in + n * self->net.inputs);
        cof_net_forward(&pass, self->theta, count);
        cof_encoder_moments(self->latent, &pass, self->Q, mean + first * self->Q,
                            variance + first * self->Q);
    }
    return COF_OK;
}
