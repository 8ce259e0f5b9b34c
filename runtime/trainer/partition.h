/* Dealing the rows out to ranks. */
#ifndef COF_TRAINER_PARTITION_H
#define COF_TRAINER_PARTITION_H

#include "runtime/base/ranks.h"
#include "runtime/model/model.h"

/* Sets the rows of `ranks`: a run of consecutive ones or, under a gp prior, whole sequences. */
cof_status cof_partition_rows(cof_arena *arena, const cof_model *model, const cof_data *data,
                              cof_ranks *ranks);

#endif
