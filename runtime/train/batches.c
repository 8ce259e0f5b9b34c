#include "runtime/train/batches.h"

#include "runtime/base/random.h"
#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"
#include "runtime/model/node.h"

#include <math.h>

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

/* Each view has two strata: the rows that have it, and those that have another view too. A stratum
 * is thin if it holds under 1 / THIN of the rows, and then gets that share of a sample. */
enum { THIN = 4, PIECE_ROWS = 4096 };

typedef struct {
    long views;
    unsigned char *depth; /* [N,views] how many of the view's strata hold the row */
    double *count;        /* [views,2] */
} strata;

static cof_status stratify(void *closure, const cof_data *piece, const long *index)
{
    const strata *self = closure;
    for (long n = 0; n < piece->rows; n++) {
        unsigned char *depth = self->depth + index[n] * self->views;
        long present = 0;
        for (long v = 0; v < self->views; v++)
            present += depth[v] = cof_slot_has_cells(piece, v, n);
        for (long v = 0; v < self->views; v++) {
            if (depth[v] && present > 1) depth[v] = 2;
            for (long level = 0; level < depth[v]; level++) self->count[2 * v + level]++;
        }
    }
    return COF_OK;
}

/* Marks in chosen [N] evenly spaced rows of each thin stratum: at most about 2 `most` in all. */
static void choose_thin(const strata *self, const cof_data *data, long most, bool *chosen)
{
    const double least = (double)data->total_rows / THIN;
    double thin = 0;
    for (long s = 0; s < 2 * self->views; s++) thin += self->count[s] < least;
    for (long s = 0; s < 2 * self->views; s++) {
        if (self->count[s] == 0 || self->count[s] >= least) continue;
        const double rate = (double)most * fmin(1.0 / THIN, 2 / thin) / self->count[s];
        double due = 0;
        for (long n = 0; n < data->rows; n++) {
            if (self->depth[n * self->views + s / 2] <= s % 2) continue;
            due += rate;
            if (due >= 1) chosen[n] = true, due--;
        }
    }
}

cof_status cof_batches_sample(cof_arena *arena, const cof_data *data, long most, cof_data *sample,
                              const long **index)
{
    const cof_coding *coding = data->coding;
    const long N = data->rows;
    long views = 0, matched = data->total_rows; /* at least */
    for (; views < coding->slot_count && !coding->slots[views].is_input; views++)
        matched -= data->total_rows - coding->of[views].observed_rows;
    if (data->total_rows <= most || matched * THIN >= data->total_rows)
        return cof_data_sample(arena, data, most, sample, index);

    COF_SCRATCH(scratch, arena->context);
    strata found = {views, COF_NEW(&scratch, unsigned char, N *views),
                    cof_doubles(&scratch, 2 * views)};
    bool *chosen = COF_NEW(&scratch, bool, N);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_data_sample(&scratch, data, most, sample, index));
    for (long n = 0; n < sample->rows; n++) chosen[(*index)[n]] = true;
    COF_TRY(cof_data_scan(arena->context, data, N / PIECE_ROWS + 1, stratify, &found));
    cof_sum_ranks(arena->context, 2 * views, found.count);
    choose_thin(&found, data, most, chosen);

    long count = 0;
    for (long n = 0; n < N; n++) count += chosen[n];
    long *rows = COF_NEW(arena, long, count);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0, at = 0; n < N; n++)
        if (chosen[n]) rows[at++] = n;
    *index = rows;
    COF_TRY(cof_data_share(arena, data, count, rows, false, sample));
    cof_before_rank(arena->context, count, &sample->total_rows);
    return COF_OK;
}
