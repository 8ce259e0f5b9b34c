#include "runtime/infer/exemplars/probes.h"

#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/outliers.h"
#include "runtime/model/latent/sequences.h"

#include <math.h>

enum { FEWEST_ROWS = 12, MOST_PROBES = 200, MOST_PROBES_WITH_INPUTS = 64, RUNS = 5, FAR = 10 };

/* The mean squared distance between the latents of rows `lag` apart, over a sample of them. */
static double step_length(const cof_fit *fit, long lag)
{
    const long Q = fit->model->dimension_count, pairs = cof_min(fit->rows - FAR, 4096);
    double sum = 0;
    for (long i = 0; i < pairs; i++) {
        const double *x = fit->mean + i * (fit->rows - FAR) / pairs * Q;
        for (long q = 0; q < Q; q++) sum += cof_square(x[lag * Q + q] - x[q]);
    }
    return sum;
}

/* Rows that are merely sorted by class are as far from the next row as from the tenth. */
static bool is_serial(const cof_fit *fit)
{
    return step_length(fit, 1) < 0.5 * step_length(fit, FAR);
}

static cof_status take_rows(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                            long count, const long *rows, cof_data *subset)
{
    bool is_all = count == training->rows; /* which need no copy */
    for (long n = 0; is_all && n < count; n++) is_all = rows[n] == n;
    for (long s = 0; s < fit->model->slot_count; s++) is_all &= !training->of[s].stored;
    COF_TRY(is_all ? cof_batch_of(arena, training, 0, count, COF_NONE, subset)
                   : cof_data_subset(arena, training, count, rows, subset));
    return cof_drop_outliers(arena, fit, rows, subset);
}

static cof_status choose_rows(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                              const cof_exemplars *exemplars, cof_probes *probes)
{
    const long N = training->rows;
    const long P = cof_min(N, cof_fit_maps_inputs(fit) ? MOST_PROBES_WITH_INPUTS : MOST_PROBES);
    long *rows = COF_NEW(arena, long, P);
    probes->fold = COF_NEW(arena, long, P);
    COF_TRY(cof_arena_status(arena));
    const long folds = is_serial(fit) ? RUNS : N;
    cof_random random = cof_random_seeded(0, 0);
    for (long i = 0; i < P; i++) {
        rows[i] = cof_random_in_run(&random, N, P, i);
        probes->fold[i] = rows[i] * folds / N;
    }
    for (long a = 0; a < exemplars->count; a++)
        probes->fold_of_exemplar[a] = exemplars->row[a] * folds / N;
    return take_rows(arena, fit, training, P, rows, &probes->whole);
}

/* fold [N] by row. Sequences go to folds whole, unless one of them has most of the rows. */
static void partition_sequences(const cof_sequences *sequences, long N, long *fold)
{
    const bool whole = 3 * sequences->longest <= 2 * N;
    for (long s = 0; s < sequences->count; s++)
        for (long i = sequences->first[s]; i < sequences->first[s + 1]; i++)
            fold[sequences->row[i]] = whole ? s % RUNS : i * RUNS / N;
}

static cof_status open_hmms(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                            cof_probes *probes)
{
    bool *barred = COF_NEW(arena, bool, exemplars->count);
    probes->folds = RUNS;
    probes->hmms = COF_NEW(arena, cof_hmm, RUNS);
    COF_TRY(cof_arena_status(arena));
    for (long fold = 0; fold < RUNS; fold++) {
        for (long a = 0; a < exemplars->count; a++) barred[a] = probes->fold_of_exemplar[a] == fold;
        COF_TRY(cof_hmm_open(arena, fit, exemplars, barred, &probes->hmms[fold]));
    }
    return COF_OK;
}

/* The probes are the first rows of each fold. */
static cof_status choose_stretches(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                                   const cof_exemplars *exemplars, cof_probes *probes)
{
    const long N = training->rows;
    const long most = cof_fit_maps_inputs(fit) ? MOST_PROBES_WITH_INPUTS / 2 : MOST_PROBES;
    long *fold = COF_NEW(arena, long, N), *rows = COF_NEW(arena, long, RUNS *most);
    probes->fold = COF_NEW(arena, long, RUNS *most);
    probes->first = COF_NEW(arena, long, RUNS *most + 1);
    probes->time = cof_doubles(arena, RUNS * most);
    cof_sequences sequences;
    COF_TRY(cof_sequences_find(arena, cof_hmm_latent(fit), training, &sequences));
    partition_sequences(&sequences, N, fold);
    long taken[RUNS] = {0}, P = 0;
    for (long s = 0; s < sequences.count; s++)
        for (long i = sequences.first[s]; i < sequences.first[s + 1]; i++) {
            const long n = sequences.row[i];
            if (taken[fold[n]]++ >= most) continue;
            if (i == sequences.first[s] || fold[n] != fold[sequences.row[i - 1]])
                probes->first[probes->stretch_count++] = P;
            probes->fold[P] = fold[n];
            probes->time[P] = sequences.time[i];
            rows[P++] = n;
        }
    probes->first[probes->stretch_count] = P;
    for (long a = 0; a < exemplars->count; a++)
        probes->fold_of_exemplar[a] = fold[exemplars->row[a]];
    COF_TRY(open_hmms(arena, fit, exemplars, probes));
    return take_rows(arena, fit, training, P, rows, &probes->whole);
}

cof_status cof_probes_choose(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                             cof_probes *probes)
{
    *probes = (cof_probes){0};
    if (training->rows < FEWEST_ROWS) return COF_OK;
    cof_exemplars exemplars;
    COF_TRY(cof_exemplars_load(arena, fit, &exemplars));
    probes->fold_of_exemplar = COF_NEW(arena, long, exemplars.count);
    COF_TRY(cof_arena_status(arena));
    return (cof_hmm_latent(fit) ? choose_stretches : choose_rows)(arena, fit, training, &exemplars,
                                                                  probes);
}

/* The indicators of one table column go together. */
static cof_status punch_gaps(cof_arena *arena, const cof_layout *layout, long rows,
                             cof_random *random, cof_block *block)
{
    const long D = layout->width;
    double *values = cof_copy_doubles(arena, block->values, rows * D);
    COF_TRY(cof_arena_status(arena));
    bool gap = false;
    for (long i = 0; i < rows * D; i++) {
        const long d = i % D;
        if (d == 0 || layout->column[d] != layout->column[d - 1])
            gap = cof_random_below(random, 4) == 0;
        if (gap) values[i] = NAN;
    }
    *block = (cof_block){.values = values, .offsets = block->offsets};
    return COF_OK;
}

cof_status cof_probes_withhold(cof_arena *arena, cof_probes *probes, long target)
{
    const cof_coding *coding = probes->whole.coding;
    cof_data *given = &probes->given;
    COF_TRY(cof_batch_of(arena, &probes->whole, 0, probes->whole.rows, target, given));
    cof_random random = cof_random_seeded(0, 1);
    for (long slot = 0; target == COF_EVERY_VIEW && slot < coding->slot_count; slot++) {
        cof_block *blocks = (cof_block *)given->of[slot].blocks; /* the batch's own */
        for (long cut = 0; !coding->slots[slot].is_input && cut < coding->slots[slot].cut_count;
             cut++)
            if (blocks[cut].values)
                COF_TRY(punch_gaps(arena, &coding->of[slot].layouts[cut], given->rows, &random,
                                   &blocks[cut]));
    }
    return COF_OK;
}

typedef struct {
    const cof_fit *fit;
    long view, other;
    long count, *rows; /* those found so far */
} matching;

/* A table that stays in its file is taken to have every row. */
static cof_status match_rows(void *closure, const cof_data *piece, const long *index)
{
    matching *self = closure;
    const cof_model *model = self->fit->model;
    COF_SCRATCH(scratch, self->fit->context);
    cof_node *nodes = COF_NEW(&scratch, cof_node, model->node_count);
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < model->node_count; s++)
        nodes[s] = cof_node_of(model, &self->fit->coding, s);
    for (long n = 0; n < piece->rows; n++) {
        bool own = false, other = false;
        for (long s = 0; s < model->node_count; s++) {
            const long view = model->nodes[s].view;
            if (view != self->view && view != self->other && self->other != COF_EVERY_VIEW)
                continue;
            if (piece->of[view].stored || cof_row_cells(&nodes[s], piece, n))
                *(view == self->view ? &own : &other) = true;
        }
        if (own && other) self->rows[self->count++] = index ? index[n] : n;
    }
    return COF_OK;
}

cof_status cof_probes_matched(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                              long view, long other, long most, cof_probes *probes)
{
    enum { PIECE_ROWS = 4096 };
    COF_SCRATCH(scratch, fit->context);
    const long N = training->rows;
    matching found = {fit, view, other, 0, COF_NEW(&scratch, long, N)};
    cof_exemplars exemplars;
    COF_TRY(cof_exemplars_load(&scratch, fit, &exemplars));
    bool must_read = false;
    for (long v = 0; v < cof_view_count(fit->model); v++)
        must_read |= training->of[v].stored && fit->coding.of[v].observed_rows < N;
    COF_TRY(must_read
                ? cof_data_scan(fit->context, training, N / PIECE_ROWS + 1, match_rows, &found)
                : match_rows(&found, training, NULL));

    const long M = found.count, P = cof_min(M, most);
    const long folds = N >= FEWEST_ROWS && is_serial(fit) ? RUNS : N;
    *probes = (cof_probes){.row = COF_NEW(arena, long, P),
                           .fold = COF_NEW(arena, long, P),
                           .fold_of_exemplar = COF_NEW(arena, long, exemplars.count)};
    COF_TRY(cof_arena_status(arena));
    cof_random random = cof_random_seeded(0, 0);
    for (long i = 0; i < P; i++) {
        probes->row[i] = found.rows[cof_random_in_run(&random, M, P, i)];
        probes->fold[i] = probes->row[i] * folds / N;
    }
    for (long a = 0; a < exemplars.count; a++)
        probes->fold_of_exemplar[a] = exemplars.row[a] * folds / N;
    return P ? take_rows(arena, fit, training, P, probes->row, &probes->whole) : COF_OK;
}

cof_status cof_probes_draw(cof_arena *arena, const cof_fit *fit, long count, cof_probes *probes)
{
    const long Q = fit->model->dimension_count;
    cof_exemplars exemplars;
    COF_TRY(cof_exemplars_load(arena, fit, &exemplars));
    const long A = exemplars.count;
    *probes = (cof_probes){.fold = COF_NEW(arena, long, count),
                           .fold_of_exemplar = COF_NEW(arena, long, A)};
    double *X = cof_doubles(arena, count * Q);
    COF_TRY(cof_arena_status(arena));
    if (A < 2) return COF_OK;
    cof_random random = cof_random_seeded(0, 0);
    for (long a = 0; a < A; a++) probes->fold_of_exemplar[a] = a;
    for (long n = 0; n < count; n++) {
        const long a = probes->fold[n] = n * A / count;
        for (long q = 0; q < Q; q++)
            X[n * Q + q] = exemplars.mean[a * Q + q] +
                           sqrt(exemplars.variance[a * Q + q]) * cof_random_normal(&random);
    }
    COF_TRY(cof_data_subset(arena, &exemplars.inputs, count, probes->fold, &probes->whole));
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map) continue;
        const long D = map->node.D;
        const cof_points points = {.data = &probes->whole, .count = count, .mean = X};
        double *Y = cof_doubles(arena, count * D);
        COF_TRY(cof_arena_status(arena));
        COF_TRY(cof_map_at(map, fit->context, &points, Y, NULL));
        for (long n = 0; n < count; n++)
            COF_TRY(cof_likelihood_sample(&map->likelihood, fit->context, &random, Y + n * D));
        /* The subset's own blocks. */
        *(cof_block *)cof_node_block(&map->node, &probes->whole) =
            (cof_block){.values = Y, .complete = true};
    }
    return COF_OK;
}
