/* A sample is first fitted by ordinary sweeps, which settles the rotation and the switches. Then
 * each step infers a minibatch's rows, moves the running statistics a share of the way to theirs,
 * and updates the views from those: for conjugate parts, a natural-gradient step. Last, sweeps over
 * all rows, in pieces, go on until one gains too little. */
#include "runtime/train/variational/stream.h"

#include "runtime/train/batches.h"
#include "runtime/train/variational/rows.h"

enum {
    SAMPLE_ROWS = 4096,
    SAMPLE_ITERATIONS = 1000,
    LEAST_STEPS = 100,
    MOST_SWEEPS = 200,
    LONGEST_ITERATION = 20 /* steps */
};

typedef struct {
    cof_arena *arena;
    cof_vb_fit fit;
    const cof_data *all;
    cof_data sample;
    const long *sampled; /* which rows that has */
    cof_batches batches;
    long batch, per_iteration, iterations, steps;
    cof_random seed;
    double bound;       /* after the last sweep over all rows */
    long room;          /* in the arrays below */
    long size;          /* of the statistics: the sums of a pass, then each view's survey */
    double *running;    /* [size] for all rows */
    double *fresh;      /* [size] scratch */
    double *remembered; /* [rows,width] where each row's next inference starts */
    long width, widest; /* 2 Q, or 0 if all nodes are normal; and the room for it */
} stream;

static long survey_size(const cof_vb_term *v) { return 2 * v->D + 1; }

/* Makes room for the statistics of the present size. */
static cof_status make_room(stream *self)
{
    self->size = self->fit.q->sums_size;
    for (const cof_vb_term *v = self->fit.q->terms; v < self->fit.q->end; v++)
        self->size += survey_size(v);
    self->width = self->fit.q->kept_rows ? 2 * self->fit.q->Q : 0;
    if (self->width > self->widest) {
        self->widest = self->width;
        self->remembered = cof_doubles(self->arena, self->all->rows * self->width);
    }
    if (self->size <= self->room) return cof_arena_status(self->arena);
    self->room = self->size;
    self->running = cof_doubles(self->arena, self->size);
    self->fresh = cof_doubles(self->arena, self->size);
    return cof_arena_status(self->arena);
}

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    if (settings->optimiser != COF_OPTIMISER_AUTO)
        return COF_FAIL_USAGE(arena->context,
                              "coordinate updates have no optimiser; omit --optimiser");
    stream *self = *state = COF_NEW(arena, stream, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (stream){.arena = arena,
                     .bound = -INFINITY,
                     .all = data,
                     .batch = cof_min(settings->batch, data->total_rows)};
    COF_TRY(cof_batches_sample(arena, data, SAMPLE_ROWS, &self->sample, &self->sampled));
    COF_TRY(cof_batches_init(&self->batches, arena, data, self->batch));
    const long capacity = cof_max(self->sample.rows, cof_batch_rows(data, self->batch));
    COF_TRY(cof_vb_fit_create(arena, model, &self->sample, capacity, &self->fit));

    const long count = self->batches.count, steps = count * ((LEAST_STEPS + count - 1) / count);
    self->per_iteration = cof_min(count, LONGEST_ITERATION);
    self->iterations = (steps + self->per_iteration - 1) / self->per_iteration;
    return COF_OK;
}

/* survey += each column's count and sum of squares, and the rows with any cell. */
static void add_survey(const cof_variational *q, const cof_vb_term *v, double *survey)
{
    const long D = v->D;
    for (const double *y = v->y; y < v->y + q->data->rows * D; y += D) {
        double cells = 0;
#pragma omp simd reduction(+ : cells)
        for (long d = 0; d < D; d++) {
            const double seen = isnan(y[d]) ? 0 : 1, value = isnan(y[d]) ? 0 : y[d];
            survey[d] += seen;
            survey[D + d] += value * value;
            cells += seen;
        }
        survey[2 * D] += cells > 0;
    }
}

/* Turns to these rows, and writes their part of the statistics [size] that needs no posterior. */
static void survey_rows(const stream *self, const cof_data *rows, double *statistics)
{
    cof_variational *q = self->fit.q;
    double *survey = statistics + q->sums_size;
    q->data = rows;
    cof_fill(self->size - q->sums_size, 0, survey);
    for (cof_vb_term *v = q->terms; v < q->end; survey += survey_size(v++)) {
        v->y = cof_node_block(&v->node, rows)->values;
        add_survey(q, v, survey);
    }
    cof_sum_ranks(q->context, self->size - q->sums_size, statistics + q->sums_size);
}

/* Infers these rows, and writes all their statistics, summed over ranks. */
static void summarise(const stream *self, const cof_data *rows, const long *index,
                      double *statistics)
{
    cof_variational *q = self->fit.q;
    survey_rows(self, rows, statistics);
    cof_vb_settle_rows(q, index, self->remembered);
    cof_copy(q->sums_size, q->sums, statistics);
}

/* The rows that statistics are of: the last of the moments is that of the constant 1. */
static double rows_of(const cof_variational *q, const double *statistics)
{
    return statistics[q->E * q->E - 1];
}

static void adopt_survey(cof_variational *q, const double *statistics)
{
    const double *survey = statistics + q->sums_size;
    for (cof_vb_term *v = q->terms; v < q->end; survey += survey_size(v++)) {
        cof_copy(v->D, survey, v->count);
        cof_copy(v->D, survey + v->D, v->square);
        v->rows = survey[2 * v->D];
    }
}

/* Updates all that the rows share, and gives the bound that these statistics then imply. */
static cof_status update(cof_variational *q, const double *statistics, double *bound)
{
    cof_copy(q->sums_size, statistics, q->sums);
    cof_vb_read_sums(q);
    adopt_survey(q, statistics);
    q->N = rows_of(q, statistics);
    q->trusts_steps = true;
    COF_TRY(cof_vb_update_prior(q));
    COF_TRY(cof_update_views(q));
    *bound = q->program->bound(q);
    return COF_OK;
}

static cof_status fit_sample(stream *self, long number, const cof_random *random)
{
    cof_variational *q = self->fit.q = self->fit.first;
    COF_TRY(make_room(self));
    survey_rows(self, &self->sample, self->fresh);
    adopt_survey(q, self->fresh);
    q->N = (double)self->sample.total_rows;
    q->trusts_steps = false;
    COF_TRY(cof_vb_fit_start(&self->fit, number, random));
    for (long i = 0; i < SAMPLE_ITERATIONS && !cof_vb_fit_converged(&self->fit); i++)
        COF_TRY(cof_vb_fit_step(&self->fit));
    return make_room(self);
}

static cof_status start(void *state, long number, cof_random *random, cof_progress *progress)
{
    stream *self = state;
    self->seed.state = cof_random_bits(random);
    self->steps = 0;
    self->bound = -INFINITY;
    COF_TRY(fit_sample(self, number, random));

    cof_variational *q = self->fit.q;
    cof_fill(self->all->rows * self->width, 0, self->remembered);
    cof_vb_remember_rows(q, self->sampled, self->remembered);
    summarise(self, &self->sample, self->sampled, self->running);
    cof_scale(self->size, (double)self->all->total_rows / q->N, self->running);
    *progress = (cof_progress){.evaluations = 1, .limit = self->iterations + MOST_SWEEPS};
    return update(q, self->running, &progress->objective);
}

/* The shares weigh each row in proportion to how many came before it. */
static cof_status take_batch(stream *self, double *bound)
{
    cof_variational *q = self->fit.q;
    COF_SCRATCH(scratch, q->context);
    cof_data rows;
    const long *index = NULL;
    COF_TRY(
        cof_batches_take(&self->batches, &scratch, self->seed.state, self->steps++, &rows, &index));
    summarise(self, &rows, index, self->fresh);
    cof_vb_remember_rows(q, index, self->remembered);
    const double count = rows_of(q, self->fresh);
    const double share = 2 * count / (2 * SAMPLE_ROWS + (double)(self->steps + 1) * count);
    cof_scale(self->size, 1 - share, self->running);
    cof_axpy(self->size, share * (double)self->all->total_rows / count, self->fresh, self->running);
    return update(q, self->running, bound);
}

typedef struct {
    const stream *self;
    double *total;                     /* [size] */
    const cof_vb_marginals *marginals; /* to publish, which leaves no trace; or NULL */
} whole_pass;

static cof_status visit_piece(void *closure, const cof_data *piece, const long *index)
{
    const whole_pass *pass = closure;
    const stream *self = pass->self;
    summarise(self, piece, index, self->fresh);
    cof_axpy(self->size, 1, self->fresh, pass->total);
    if (pass->marginals)
        cof_vb_row_marginals(self->fit.q, pass->marginals, index[0]);
    else
        cof_vb_remember_rows(self->fit.q, index, self->remembered);
    return COF_OK;
}

/* An exact sweep over all rows, but for the rotation. */
static cof_status sweep_all(whole_pass *pass, double *bound)
{
    const stream *self = pass->self;
    cof_fill(self->size, 0, pass->total);
    COF_TRY(cof_data_scan(self->fit.q->context, self->all, self->batches.count, visit_piece, pass));
    self->fit.q->data = &self->sample;
    return update(self->fit.q, pass->total, bound);
}

static long scheduled_steps(const stream *self) { return self->iterations * self->per_iteration; }

static cof_status step(void *state, cof_progress *progress)
{
    stream *self = state;
    cof_variational *q = self->fit.q;
    if (self->steps < scheduled_steps(self)) {
        for (long i = 0; i < self->per_iteration; i++)
            COF_TRY(take_batch(self, &progress->objective));
    } else {
        const double before = self->bound;
        COF_TRY(sweep_all(&(whole_pass){.self = self, .total = self->running}, &self->bound));
        q->gain = 0;
        cof_vb_rotation_renew(q);
        if (q->Q > 0) COF_TRY(cof_update_rotation(q));
        self->steps += self->batches.count;
        progress->objective = self->bound;
        double cells = 0;
        for (const cof_vb_term *v = q->terms; v < q->end; v++) cells += cof_sum(v->D, v->count);
        progress->converged = self->bound - before < cof_vb_tolerance(cells);
    }
    progress->evaluations = self->steps + 1;
    return COF_OK;
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    stream *self = state;
    cof_vb_fit_keep(&self->fit, checkpoint);
    if (*checkpoint->status == COF_OK) *checkpoint->status = make_room(self);
    cof_keep(checkpoint, "state", self->fit.q->state_size, self->fit.q->state);
    cof_keep(checkpoint, "running", self->size, self->running);
    if (self->width > 0)
        cof_keep_rows(checkpoint, "remembered", self->all->rows, self->width, self->remembered);
    cof_keep_count(checkpoint, "steps", COF_NO_LIMIT, &self->steps);
    cof_keep_random(checkpoint, "seed", &self->seed);
    if (self->steps > scheduled_steps(self)) cof_keep(checkpoint, "bound", 1, &self->bound);
}

/* One more sweep gives the fit and its bound; the state is then put back. */
static cof_status publish(void *state, bool final, cof_progress *progress, cof_archive *fit)
{
    (void) final;
    stream *self = state;
    cof_variational *q = self->fit.q;
    COF_SCRATCH(scratch, q->context);
    const long N = self->all->rows;
    cof_vb_marginals marginals;
    COF_TRY(cof_vb_marginals_new(&scratch, q, N, &marginals));
    whole_pass pass = {self, cof_doubles(&scratch, self->size), &marginals};
    COF_TRY(cof_arena_status(&scratch));
    cof_copy(q->state_size, q->state, q->saved_state);
    cof_status status = sweep_all(&pass, &progress->objective);
    progress->objective = cof_vb_live_bound(q, progress->objective);
    if (status == COF_OK) status = cof_vb_put(q, N, &marginals, fit);
    cof_copy(q->state_size, q->saved_state, q->state);
    return status;
}

const cof_solver cof_stream_solver = {create, start, step, keep, publish, NULL};
