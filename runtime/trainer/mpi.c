/* A trainer whose ranks are MPI's. This file alone needs MPI. */
#include "runtime/base/vector.h"
#include "runtime/train/run.h"
#include "runtime/trainer/options.h"
#include "runtime/trainer/trainer.h"

#include <mpi.h>
#include <stdio.h>
#include <time.h>

enum { SUMMED_AT_ONCE = 1 << 24 };

/* Seconds for which a rank that has failed waits for the others to end, and then for each rank
 * before it to speak first. */
static const double PATIENCE = 2, TURN = 0.05;

typedef struct {
    cof_launch base;
    MPI_Comm ending; /* apart from the sums, in which other ranks may still be waiting */
} launch;

static void sum(const cof_ranks *ranks, long n, double *values)
{
    (void)ranks;
    for (long done = 0; done < n; done += SUMMED_AT_ONCE)
        MPI_Allreduce(MPI_IN_PLACE, values + done, (int)cof_min(n - done, SUMMED_AT_ONCE),
                      MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

static bool wait_for(MPI_Request *request, double seconds)
{
    const double limit = cof_clock() + seconds;
    int done = 0;
    while (MPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done &&
           cof_clock() < limit)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    return done;
}

/* Where all ranks end, the first that failed speaks. One that fails alone stops the others. */
static bool conclude(const cof_launch *base, cof_context *context, cof_status status)
{
    const launch *self = (const launch *)base;
    const bool failed = status != COF_OK && status != COF_INTERRUPTED;
    const int rank = base->ranks.rank;
    int speaker = failed ? rank : base->ranks.count;
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Iallreduce(MPI_IN_PLACE, &speaker, 1, MPI_INT, MPI_MIN, self->ending, &request);
    if (failed && !wait_for(&request, PATIENCE + TURN * rank)) {
        cof_set_error(context, "on rank %d: %s", rank, context->error);
        base->abandon(context);
        MPI_Abort(MPI_COMM_WORLD, cof_exit_status(status));
    }
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    return speaker == rank;
}

int cof_mpi_trainer_main(const cof_model *model, int argc, char **argv)
{
    int provided = 0;
    launch self = {.base = {.ranks.sum = sum, .conclude = conclude}};
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &self.base.ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &self.base.ranks.count);
    MPI_Comm_dup(MPI_COMM_WORLD, &self.ending);
    const int status =
        cof_trainer_run(model, argc, argv, self.base.ranks.count > 1 ? &self.base : NULL);
    MPI_Finalize();
    return status;
}
