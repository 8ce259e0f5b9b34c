#include "runtime/base/reducer.h"

#include "runtime/base/simd.h"
#include "runtime/base/vector.h"

#include <omp.h>

int cof_thread_count(void) { return omp_get_max_threads(); }

cof_status cof_reducer_init(cof_reducer *reducer, cof_arena *arena, long size)
{
    const int threads = cof_thread_count();
    *reducer = (cof_reducer){arena->context, threads, size,
                             cof_doubles(arena, (threads - 1) * cof_whole_vectors(size))};
    return cof_arena_status(arena);
}

void cof_reduce(const cof_reducer *reducer, long rows, long block, cof_row_job *job, void *closure,
                double *sums)
{
    const long size = reducer->size, stride = cof_whole_vectors(size);
    const long share =
        block == 0 ? rows : cof_whole_vectors((rows + reducer->threads - 1) / reducer->threads);
    const int threads = rows == 0 ? 1 : (int)((rows + share - 1) / share);
    const long step = block == 0 ? rows : block;

#pragma omp parallel for schedule(static, 1) if (threads > 1)
    for (int thread = 0; thread < threads; thread++) {
        double *own = thread == 0 ? sums : reducer->partial + (thread - 1) * stride;
        cof_fill(size, 0, own);
        const long end = cof_min(rows, (thread + 1) * share);
        for (long first = thread * share; first < end; first += step)
            job(closure, thread, first, cof_min(step, end - first), own);
    }
    for (int thread = 1; thread < threads; thread++)
        cof_axpy(size, 1, reducer->partial + (thread - 1) * stride, sums);
    cof_sum_ranks(reducer->context, size, sums);
}

cof_status cof_run_tasks(cof_context *context, long count, cof_task *task, void *closure)
{
    cof_status status = COF_OK;
    long failed = count;
#pragma omp parallel for schedule(dynamic, 1) if (count > 1)
    for (long index = 0; index < count; index++) {
        cof_context own = {0};
        const cof_status outcome = task(closure, &own, index);
#pragma omp critical(cof_run_tasks)
        if (outcome != COF_OK && index < failed) {
            cof_set_error(context, "%s", own.error);
            status = outcome;
            failed = index;
        }
    }
    return status;
}
