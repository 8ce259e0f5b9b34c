/* A change of latent coordinates, applied to every field that declares how it turns. */
#ifndef COF_MODEL_TURN_H
#define COF_MODEL_TURN_H

#include "runtime/model/node.h"

/* Loadings become T W, and latents T^-T x. T mixes only dimensions of one block that the same
 * nodes take, and leaves alone those under a map whose fields do not turn. */
typedef struct {
    const double *T, *mixing; /* [Q,Q] T, and T^-T */
    /* [N, Q (Q + 1) / 2] the lower triangle of each row's posterior covariance, of which only the
     * correlations count; NULL if they are 0. */
    const double *covariance;
} cof_change;

/* In place, on a fit that a solver has just published. */
cof_status cof_fit_turn(const cof_model *model, const cof_coding *coding, const cof_change *change,
                        cof_archive *fit);

#endif
