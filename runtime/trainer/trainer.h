/* A standalone trainer: every verb from `fit` to `report`, for one compiled model. */
#ifndef COF_TRAINER_TRAINER_H
#define COF_TRAINER_TRAINER_H

#include "runtime/base/ranks.h"
#include "runtime/model/model.h"
#include "runtime/trainer/threads.h"

/* Runs `TRAINER VERB ARGUMENTS...` and returns the exit status. Messages begin with the base name
 * of argv[0]. */
int cof_trainer_main(const cof_model *model, int argc, char **argv);

/* The same under MPI, from libcofactor_mpi. */
int cof_mpi_trainer_main(const cof_model *model, int argc, char **argv);

/* Several processes that run one command line together. */
typedef struct cof_launch {
    cof_ranks ranks;
    /* Waits for all to end, and tells whether this one should report its failure. If this one has
     * failed and the others go on, it reports that through `abandon` and stops them all. */
    bool (*conclude)(const struct cof_launch *launch, cof_context *context, cof_status status);
    void (*abandon)(cof_context *context); /* set by cof_trainer_run */
} cof_launch;

/* What both mains call. `launch` is NULL in a single process. */
int cof_trainer_run(const cof_model *model, int argc, char **argv, cof_launch *launch);

#endif
