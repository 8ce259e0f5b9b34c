/* A block that was trained as z, with x = R z, is reported as x. See cof_latent_is_unmixed. */
#ifndef COF_TRAIN_GRADIENT_UNMIX_H
#define COF_TRAIN_GRADIENT_UNMIX_H

#include "runtime/model/node.h"

/* Rewrites the block's moments and its loadings in `fit`, and removes R. */
cof_status cof_unmix(const cof_model *model, const cof_coding *coding, const cof_latent *latent,
                     cof_archive *fit);

#endif
