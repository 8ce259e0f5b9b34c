/* An encoder's outputs for one row are its block's means and, unless it is a point, the numbers h
 * whose softplus are the variances. */
#ifndef COF_MODEL_ENCODER_OUTPUTS_H
#define COF_MODEL_ENCODER_OUTPUTS_H

#include "runtime/base/special.h"
#include "runtime/model/encoder/features.h"
#include "runtime/model/map/network/net.h"
#include "runtime/model/node.h"

static inline cof_net cof_encoder_net(const cof_latent *latent, const cof_features *features)
{
    const bool has_kernel = latent->encoder->kernel != NULL;
    return (cof_net){has_kernel ? &cof_affine_network : latent->encoder->network,
                     has_kernel ? features->M : features->D,
                     latent->size * (latent->is_point ? 1 : 2)};
}

/* Writes the block's columns of mean and variance [rows,Q] from the last forward pass. */
static inline void cof_encoder_moments(const cof_latent *latent, const cof_net_pass *pass, long Q,
                                       double *mean, double *variance)
{
    const double least = 1e-12;
    for (long n = 0; n < pass->rows; n++) {
        const double *out = pass->out + n * pass->net.outputs;
        for (long q = 0, at = n * Q + latent->offset; q < latent->size; q++, at++) {
            mean[at] = out[q];
            variance[at] = latent->is_point ? 0 : cof_softplus(out[latent->size + q]) + least;
        }
    }
}

static inline cof_folder cof_encoder_folder(const cof_latent *latent, cof_archive *fit)
{
    const cof_folder folder = cof_latent_folder(latent, fit);
    return cof_subfolder(&folder, "encoder");
}

#endif
