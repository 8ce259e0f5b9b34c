/* Starting values for the latents, from the linear structure of the views. The variational solver
 * has a twin that works within its Krylov basis: variational/pca_start.c. */
#ifndef COF_TRAIN_GRADIENT_START_H
#define COF_TRAIN_GRADIENT_START_H

#include "runtime/base/principal.h"
#include "runtime/model/latent/posterior.h"

typedef struct {
    const cof_model *model;
    const cof_data *data;
    cof_components *components; /* [node_count] of each node */
    double *noise;              /* [node_count] as in cof_rows */
    bool takes_weak;            /* a direction may be shared however little its nodes correlate */
} cof_starter;

/* Does the work that all starts share. */
cof_status cof_starter_init(cof_starter *starter, cof_arena *arena, const cof_model *model,
                            const cof_data *data);

/* Fills the moments. Start 0 is the best guess, and later ones are disturbed. A dimension for which
 * no signal is left is faint noise, or 0 if `random` is NULL. */
cof_status cof_starter_fill(const cof_starter *starter, cof_context *context, long start,
                            cof_random *random, const cof_moments *moments);

#endif
