/* The gradient solver: ascent on a sum of terms, which the generated objective calls in turn. */
#ifndef COF_TRAIN_GRADIENT_GRADIENT_H
#define COF_TRAIN_GRADIENT_GRADIENT_H

#include "runtime/train/solver.h"

/* One evaluation of the objective and its gradient, over all rows or a minibatch. */
typedef struct cof_pass cof_pass;

/* Posteriors come first, as terms need their moments. `latent` and `node` index the model's
 * lists. */
cof_status cof_pass_posterior(cof_pass *pass, long latent);
void cof_pass_prior(cof_pass *pass, long latent);
void cof_pass_view(cof_pass *pass, long node_index);

/* Evaluates the terms that were named, with their gradients. */
cof_status cof_pass_sum(cof_pass *pass);

typedef struct {
    cof_status (*objective)(cof_pass *pass);
} cof_gradient_program;

extern const cof_solver cof_gradient_solver;

#endif
