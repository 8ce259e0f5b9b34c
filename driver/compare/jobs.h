/* Jobs that share the cores. Each is a process of its own, so one that crashes spoils no other.
 *
 * A process cannot fork once it has OpenMP threads, so the caller must have kept to one. */
#ifndef DRIVER_COMPARE_JOBS_H
#define DRIVER_COMPARE_JOBS_H

#include "runtime/base/memory.h"

typedef struct {
    long item;                       /* which piece of the caller's work */
    int threads;                     /* the cores that it takes */
    char error[COF_MESSAGE_SIZE];    /* why it failed; empty if it did not */
    char warnings[COF_MESSAGE_SIZE]; /* a line each, as many as fit */
    double seconds;
} job;

typedef struct {
    const char *activity; /* for the line of progress */
    int cores;
    bool quiet;
    cof_status (*run)(cof_arena *arena, void *closure, long item);
    void *closure;
} job_pool;

/* Zeroed memory through which jobs return their results. It lasts until the command exits. */
cof_status shared_memory(cof_context *context, long count, size_t size, void **memory);

/* Starts the jobs, which must be in shared memory, in order. A job's failure is not the pool's;
 * Ctrl-C and SIGTERM end them all, with COF_INTERRUPTED. */
cof_status run_jobs(cof_context *context, const job_pool *pool, long count, job *jobs);

#endif
