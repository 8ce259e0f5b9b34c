/* How a model with hidden layers begins. The blocks that the views take are fitted first, as a
 * shallow model. Their parents then start from what they came to, and so on upwards. */
#ifndef COF_TRAIN_GRADIENT_LAYERWISE_H
#define COF_TRAIN_GRADIENT_LAYERWISE_H

#include "runtime/train/gradient/schedule.h"

/* Takes a pass that was started at `moments`, which it replaces, to where every layer has begun.
 * `scheduled` is the schedule's state, and `iterations` the user's limit, or 0. It does nothing to
 * a model of one layer. */
cof_status cof_start_layers(cof_pass *pass, const cof_schedule *schedule, void *scheduled,
                            long iterations, const cof_moments *moments, cof_random *random);

#endif
