/* A fitted encoder: the latent moments of new rows, in one pass over its views. */
#ifndef COF_MODEL_ENCODER_ENCODER_H
#define COF_MODEL_ENCODER_ENCODER_H

#include "runtime/model/latent/posterior.h"

/* It never changes once open, so threads may share it. */
typedef struct cof_encoder cof_encoder;

/* Reads latents/NAME/encoder, checking every shape. */
cof_status cof_encoder_open(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                            const cof_latent *latent, cof_archive *fit, cof_encoder **encoder);

/* Writes the block's columns of mean and variance [N,Q] for all rows of `data`; a point's variance
 * is 0. A gap, or a whole absent view, reads as the training mean. */
cof_status cof_encode(const cof_encoder *self, cof_context *context, const cof_data *data,
                      double *mean, double *variance);

/* The same while it is trained, as points or as independent normals. */
extern const cof_posterior_kind cof_encoder_posterior;

#endif
