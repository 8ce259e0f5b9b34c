/* The reducer: every sum over rows, across threads and then across ranks, in a fixed order. */
#ifndef COF_BASE_REDUCER_H
#define COF_BASE_REDUCER_H

#include "runtime/base/ranks.h"

/* How many threads a parallel loop will use. Scratch for each thread is sized by it. */
int cof_thread_count(void);

/* Adds the contribution of rows first .. first + count - 1 to `sums`. */
typedef void cof_row_job(void *closure, int thread, long first, long count, double *sums);

typedef struct {
    const cof_context *context;
    int threads;
    long size;       /* of the sums */
    double *partial; /* [threads - 1, size], padded to cache lines */
} cof_reducer;

cof_status cof_reducer_init(cof_reducer *reducer, cof_arena *arena, long size);

/* Runs `job` over this rank's rows, at most `block` at a time (all at once on one thread if
 * `block` is 0), and overwrites sums [size] with the total over all ranks. Each thread takes one
 * run of consecutive rows, so one thread count gives one result. */
void cof_reduce(const cof_reducer *reducer, long rows, long block, cof_row_job *job, void *closure,
                double *sums);

/* One of several independent tasks. Its context is silent, has no ranks, and lasts for the call. */
typedef cof_status cof_task(void *closure, cof_context *context, long index);

/* Runs `count` tasks side by side, the first first. Gives the failure of the earliest that failed.
 */
cof_status cof_run_tasks(cof_context *context, long count, cof_task *task, void *closure);

#endif
