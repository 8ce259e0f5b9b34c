/* Starting values. Where the maximum has a closed form, the first start is that maximum. */
#ifndef COF_TRAIN_MARGINAL_START_H
#define COF_TRAIN_MARGINAL_START_H

#include "runtime/base/random.h"
#include "runtime/train/marginal/plain.h"

/* Whether the likelihood is known to have no lesser maximum: regression, PCA and CCA. */
bool cof_ml_has_one_maximum(const cof_ml_problem *problem);

cof_status cof_ml_first_start(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                              const cof_ml_estimate *start);
void cof_ml_random_start(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                         cof_random *random, const cof_ml_estimate *start);

/* Each factor begins as one column, drawn at random. */
cof_status cof_ml_column_start(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                               cof_random *random, const cof_ml_estimate *start);

/* Starts one factor of an estimate afresh, drawn at random, and leaves the others. */
void cof_ml_move_factor(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                        cof_random *random, const cof_ml_estimate *estimate);

#endif
