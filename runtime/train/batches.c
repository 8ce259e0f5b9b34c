#include "runtime/train/batches.h"

#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

enum { RUNS_IN_A_BATCH = 128, LONGEST_RUN = 64 };

static long count_batches(const cof_data *data, long rows)
{
    return (data->total_rows + rows - 1) / rows;
}

long cof_batch_rows(const cof_data *data, long rows)
{
    return (data->rows - 1) / count_batches(data, rows) + 1;
}

cof_status cof_batches_init(cof_batches *batches, cof_arena *arena, const cof_data *data, long rows)
{
    const long N = data->rows, count = count_batches(data, rows);
    const long run = cof_min(cof_max(rows / RUNS_IN_A_BATCH, 1), LONGEST_RUN);
    if (cof_any_rank(arena->context, N < count))
        return COF_FAIL_USAGE(arena->context,
                              "a minibatch of %ld rows leaves some rank with none; raise --batch",
                              rows);
    *batches = (cof_batches){.data = data,
                             .count = count,
                             .run = run,
                             .order = COF_NEW(arena, long, N + N / run + 1),
                             .epoch = -1};
    return cof_arena_status(arena);
}

static void shuffle(cof_batches *self)
{
    const long N = self->data->rows, runs = (N + self->run - 1) / self->run;
    long *order = self->order, *of_runs = order + N;
    cof_random random = cof_random_seeded(self->seed, 2 * (uint64_t)self->epoch);
    cof_random_order(&random, runs, of_runs);
    for (long i = 0; i < runs; i++)
        for (long n = of_runs[i] * self->run; n < cof_min((of_runs[i] + 1) * self->run, N); n++)
            *order++ = n;
}

cof_status cof_batches_take(cof_batches *self, cof_arena *arena, uint64_t seed, long step,
                            cof_data *rows, const long **index)
{
    const long N = self->data->rows, batch = step % self->count, first = batch * N / self->count;
    if (self->epoch != step / self->count || self->seed != seed) {
        self->epoch = step / self->count;
        self->seed = seed;
        shuffle(self);
    }
    *index = self->order + first;
    return cof_data_subset(arena, self->data, (batch + 1) * N / self->count - first, *index, rows);
}
