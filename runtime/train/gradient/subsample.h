/* How a run on minibatches begins. A sample of the rows is fitted as a whole, which finds the
 * structure at little cost; every other row then starts where the most alike of those ended. */
#ifndef COF_TRAIN_GRADIENT_SUBSAMPLE_H
#define COF_TRAIN_GRADIENT_SUBSAMPLE_H

#include "runtime/train/gradient/pass.h"

/* Whether the model's objective on a sample is exact, and stands for that on all rows. */
bool cof_subsample_applies(const cof_pass *pass);

/* Fits the pass's sample from these moments, which it replaces, and starts the pass there. */
cof_status cof_subsample_start(cof_pass *pass, const cof_moments *moments, cof_random *random);

/* Starts the rows outside the sample, whose moments are given. */
cof_status cof_start_at_neighbours(cof_pass *pass, const cof_moments *moments);

#endif
