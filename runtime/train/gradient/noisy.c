/* Adam on noisy gradients. Their noise hides convergence from step to step, so a round has a set
 * length, over which the rate falls to nothing along half a cosine. If its second half still gained
 * much, another follows. An iteration is a pass over the rows in a fresh order, or a part of one if
 * it has many minibatches. */
#include "runtime/train/gradient/schedule.h"

#include "runtime/base/vector.h"
#include "runtime/optim/adam.h"
#include "runtime/train/batches.h"
#include "runtime/train/gradient/local_steps.h"
#include "runtime/train/gradient/subsample.h"

#include <math.h>

enum {
    MINIBATCH_STEPS = 6000, /* in a round, unless that is fewer than LEAST_EPOCHS */
    LOCAL_STEPS = 200,      /* the same, for a round whose rows take local steps */
    WHOLE_STEPS = 2000,     /* without minibatches */
    LEAST_EPOCHS = 2,
    MOST_EPOCHS = 1000,
    LONGEST_ITERATION = 50, /* steps */
    RAMP = 20,              /* steps over which the rate first rises */
    FIRST_VISIT = 5,        /* local steps for a row that is new, and for one that is not */
    LATER_VISIT = 3,
    MOST_ROUNDS = 4,
    WINDOWS = 10 /* in a round, unless it has fewer epochs */
};

static const double DEFAULT_RATE = 0.01;
static const double WARM_UP = 0.05; /* of a run that begins with no fit of a subsample */

/* It has converged when half a round gains less than this for each cell, or than this share of all
 * that has been gained. The falling rate alone gives some, as the parameters jitter less: 0.0003 a
 * cell after a subsample's fit. An autoencoder of 300 digits, which never stops gaining, has a
 * share of 0.08.
 */
static const double TOLERANCE = 0.01, RELATIVE_TOLERANCE = 0.1;

typedef struct {
    cof_pass *pass;
    const cof_packing *packing;
    cof_adam adam;
    double *gradient;    /* [n] */
    cof_batches batches; /* one, without minibatches */
    long per_iteration;  /* steps */
    long iterations;     /* in a round */
    long rounds;         /* at most */
    bool is_cut_short;   /* by --iterations */
    cof_random seed;     /* of the orders and the draws */
    long steps;
    /* The objective at the start; its mean over the whole epochs before a round's middle and end.
     */
    double first, middle, last;
} noisy;

static cof_status create(cof_arena *arena, cof_pass *pass, const cof_packing *packing,
                         const cof_settings *settings, void **state)
{
    noisy *self = *state = COF_NEW(arena, noisy, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (noisy){.pass = pass,
                    .packing = packing,
                    .gradient = cof_doubles(arena, packing->n),
                    .batches.count = 1};
    if (pass->batch > 0)
        COF_TRY(cof_batches_init(&self->batches, arena, pass->data, settings->batch));
    const long batches = self->batches.count;
    const long steps = pass->local_steps ? LOCAL_STEPS : MINIBATCH_STEPS;
    const long epochs = pass->batch > 0
                            ? cof_min(cof_max(steps / batches, LEAST_EPOCHS), MOST_EPOCHS)
                            : WHOLE_STEPS;
    self->per_iteration = cof_min(batches, LONGEST_ITERATION);
    const long usual = (epochs * batches + self->per_iteration - 1) / self->per_iteration;
    self->iterations = settings->iterations > 0 ? settings->iterations : usual;
    self->rounds = settings->iterations > 0 ? 1 : MOST_ROUNDS;
    self->is_cut_short = self->iterations < usual;
    return cof_adam_init(&self->adam, arena, packing->n);
}

/* Passes over the next rows, which live in `arena`. A run's first pass only measures. */
static cof_status run(noisy *self, cof_arena *arena, bool moves_rows)
{
    cof_pass *pass = self->pass;
    cof_random random = cof_random_seeded(self->seed.state, 2 * (uint64_t)self->steps + 1);
    const uint64_t rank = pass->context->ranks ? (uint64_t)pass->context->ranks->rank : 0;
    const uint64_t draw = (cof_random_bits(&random) + 2 * rank) | 1;
    if (pass->batch == 0) return cof_pass_run(pass, pass->data, NULL, draw, true);
    const long *index = NULL;
    cof_data *rows = COF_NEW(arena, cof_data, 1);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_batches_take(&self->batches, arena, self->seed.state, self->steps, rows, &index));
    if (!pass->local_steps || !moves_rows) return cof_pass_run(pass, rows, index, draw, true);
    return cof_local_steps(pass, rows, index, draw,
                           self->steps < self->batches.count ? FIRST_VISIT : LATER_VISIT);
}

static bool move_span(noisy *self, cof_span span, double rate, long number)
{
    const cof_parameter *parameter = span.parameter;
    double *gradient = self->gradient + span.offset;
    cof_span_gradient(span, self->gradient);
    for (long i = span.first; i < span.first + span.count; i++)
        if (parameter->step[i] == 0) gradient[i] = 0;
    rate *= parameter->spec.rate > 0 ? parameter->spec.rate : DEFAULT_RATE;
    cof_adam_step(&self->adam, span.offset + span.first, span.count, self->gradient, rate, number);
    return cof_span_unpack(span, self->adam.x);
}

/* Moves the global parameters, and those of the last pass's rows. */
static bool move(noisy *self)
{
    const cof_moments *moments = &self->pass->moments;
    const long total = self->iterations * self->per_iteration;
    const long warm_steps = cof_subsample_applies(self->pass) ? 0 : (long)(WARM_UP * (double)total);
    const double place = (double)(self->steps % total);
    const double rate =
        fmin(1, (place + 1) / RAMP) * 0.5 * (1 + cos(COF_PI * place / (double)total));
    cof_pass_learn(self->pass, self->batches.count, rate);
    bool fits = true;
    for (long i = 0; i < self->packing->count; i++) {
        cof_span span = self->packing->whole[i];
        const long number = self->steps + 1 - (span.parameter->spec.held ? warm_steps : 0);
        if (!span.parameter->spec.per_row || !moments->index) {
            if (number > 0) fits = move_span(self, span, rate, number) && fits;
            continue;
        }
        span.count /= self->pass->data->rows;
        for (long n = 0; n < moments->data->rows; n++) {
            span.first = moments->index[n] * span.count;
            fits = move_span(self, span, rate, self->steps / self->batches.count + 1) && fits;
        }
    }
    return !cof_any_rank(self->pass->context, !fits);
}

static cof_status start(void *state, cof_random *random, cof_progress *progress)
{
    noisy *self = state;
    self->seed.state = cof_random_bits(random);
    self->steps = 0;
    double seed = (double)(self->seed.state >> 11); /* the ranks have drawn unlike amounts */
    cof_share_first_rank(self->pass->context, 1, &seed);
    self->seed.state = (uint64_t)seed;
    cof_adam_forget(&self->adam);
    cof_pack(self->packing, self->adam.x);
    cof_unpack(self->packing, self->adam.x);
    COF_SCRATCH(scratch, self->pass->context);
    COF_TRY(run(self, &scratch, false));
    self->first = self->pass->value;
    self->middle = self->last = 0;
    *progress =
        (cof_progress){.objective = self->pass->value, .evaluations = 1, .limit = self->iterations};
    return COF_OK;
}

/* Whether the present step is in the `length` before `end`, or before that epoch's beginning. */
static bool is_before(const noisy *self, long end, long length)
{
    end -= end % self->batches.count;
    return self->steps >= end - length && self->steps < end;
}

static void record(noisy *self)
{
    const long total = self->iterations * self->per_iteration, epoch = self->batches.count;
    const long begun = self->steps - self->steps % total;
    const long window = cof_max(total / epoch / WINDOWS, 1) * epoch;
    if (self->steps == begun) self->middle = self->last = 0;
    const long middle =
        cof_max(begun + total / 2, begun + window + (epoch - begun % epoch) % epoch);
    if (is_before(self, middle, window)) self->middle += self->pass->value / (double)window;
    if (is_before(self, begun + total, window)) self->last += self->pass->value / (double)window;
}

static bool has_settled(const noisy *self)
{
    const double least = fmax(TOLERANCE * cof_pass_cells(self->pass),
                              RELATIVE_TOLERANCE * (self->last - self->first));
    return !self->is_cut_short && self->last - self->middle < least;
}

static cof_status step(void *state, cof_progress *progress)
{
    noisy *self = state;
    double total = 0;
    for (long i = 0; i < self->per_iteration; i++, self->steps++) {
        COF_SCRATCH(scratch, self->pass->context);
        COF_TRY(run(self, &scratch, true));
        total += self->pass->value;
        record(self);
        if (!move(self)) return COF_FAIL_NUMERIC(self->pass->context, "a parameter overflowed");
    }
    progress->objective = total / (double)self->per_iteration;
    progress->evaluations = self->steps + 1;
    const long round = self->iterations * self->per_iteration;
    if (self->steps % round != 0) return COF_OK;
    progress->converged = has_settled(self);
    if (!progress->converged)
        progress->limit = cof_min(self->steps / round + 1, self->rounds) * self->iterations;
    return COF_OK;
}

static void settle(void *state)
{
    noisy *self = state;
    cof_unpack(self->packing, self->adam.x);
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    noisy *self = state;
    cof_keep_random(checkpoint, "seed", &self->seed);
    cof_keep_count(checkpoint, "steps", COF_NO_LIMIT, &self->steps);
    cof_keep(checkpoint, "first", 1, &self->first);
    cof_keep(checkpoint, "middle", 1, &self->middle);
    cof_keep(checkpoint, "last", 1, &self->last);
    double *const vectors[] = {self->adam.x, self->adam.mean, self->adam.square};
    for (long i = 0; i < COF_COUNT(vectors); i++) {
        const cof_checkpoint own = cof_checkpoint_within(checkpoint, "adam", i);
        cof_packed_keep(self->packing, &own, self->pass->data->rows, vectors[i]);
    }
    if (checkpoint->restoring) settle(state);
}

const cof_schedule cof_noisy_schedule = {create, start, step, keep, settle};
