/* Under `latent x[auto]` the data decide the size of a model's one block. The compiled model has
 * the size that training begins with, and a copy stands for it at any other. */
#ifndef COF_MODEL_RESIZE_H
#define COF_MODEL_RESIZE_H

#include "runtime/model/model.h"

/* The model with Q dimensions: itself, if it has as many. */
cof_status cof_model_resize(cof_arena *arena, const cof_model *model, long Q,
                            const cof_model **resized);

/* The model at the size of the latents in `fit`: itself, if its size is fixed. */
cof_status cof_model_as_fitted(cof_arena *arena, const cof_model *model, cof_archive *fit,
                               const cof_model **fitted);

#endif
