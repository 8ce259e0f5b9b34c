/* A standalone trainer: every verb from `fit` to `report`, for one compiled model. */
#ifndef COF_TRAINER_TRAINER_H
#define COF_TRAINER_TRAINER_H

#include "runtime/terms/model.h"

/* Runs `TRAINER VERB ARGUMENTS...` and returns the exit status. Messages begin with the base name
 * of argv[0]. */
int cof_trainer_main(const cof_model *model, int argc, char **argv);

#endif
