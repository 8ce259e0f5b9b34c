/* Under minibatches, rows that have posteriors of their own are brought near their optimum before
 * the global parameters move. */
#ifndef COF_TRAIN_GRADIENT_LOCAL_STEPS_H
#define COF_TRAIN_GRADIENT_LOCAL_STEPS_H

#include "runtime/train/gradient/pass.h"

/* Makes `count` passes over a minibatch, and after each moves its rows. The global parameters are
 * left with the gradients of the last. */
cof_status cof_local_steps(cof_pass *pass, const cof_data *rows, const long *index, uint64_t draw,
                           long count);

#endif
