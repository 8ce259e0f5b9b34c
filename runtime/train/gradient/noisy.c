/* Adam on noisy gradients. Their noise hides convergence, so the run has a set length, over which
 * the rate falls to nothing along half a cosine. An iteration is a pass over the rows in a fresh
 * order, or a part of one if it has many minibatches. */
#include "runtime/train/gradient/schedule.h"

#include "runtime/base/vector.h"
#include "runtime/optim/adam.h"

#include <math.h>

enum {
    MINIBATCH_STEPS = 6000, /* in a run, unless that is fewer than LEAST_EPOCHS */
    WHOLE_STEPS = 2000,     /* without minibatches */
    LEAST_EPOCHS = 3,
    MOST_EPOCHS = 1000,
    LONGEST_ITERATION = 200, /* steps */
    RAMP = 20                /* steps over which the rate first rises */
};

static const double DEFAULT_RATE = 0.01;
static const double WARM_UP = 0.05;       /* of the run */
static const double LEARNING_SHARE = 0.1; /* of a natural-gradient step, at the full rate */

typedef struct {
    cof_pass *pass;
    const cof_packing *packing;
    cof_adam adam;
    double *gradient;   /* [n] */
    long batches;       /* in an epoch */
    long per_iteration; /* steps */
    long iterations;    /* in the run */
    long *order;        /* [N] of the rows */
    long ordered_epoch; /* which `order` is for, or COF_NONE */
    cof_random seed;    /* of the orders and the draws */
    long steps;
} noisy;

static cof_status create(cof_arena *arena, cof_pass *pass, const cof_packing *packing,
                         const cof_settings *settings, void **state)
{
    noisy *self = *state = COF_NEW(arena, noisy, 1);
    COF_TRY(cof_arena_status(arena));
    const long N = pass->data->rows, batch = pass->batch;
    const long batches = batch > 0 ? (N + batch - 1) / batch : 1;
    const long epochs = batch > 0
                            ? cof_min(cof_max(MINIBATCH_STEPS / batches, LEAST_EPOCHS), MOST_EPOCHS)
                            : WHOLE_STEPS;
    const long per_iteration = cof_min(batches, LONGEST_ITERATION);
    *self = (noisy){.pass = pass,
                    .packing = packing,
                    .gradient = cof_doubles(arena, packing->n),
                    .batches = batches,
                    .per_iteration = per_iteration,
                    .iterations = settings->iterations > 0
                                      ? settings->iterations
                                      : (epochs * batches + per_iteration - 1) / per_iteration,
                    .order = COF_NEW(arena, long, N),
                    .ordered_epoch = COF_NONE};
    return cof_adam_init(&self->adam, arena, packing->n);
}

/* The rows of the next step: `count` places of the order. */
static const long *next_rows(noisy *self, long *count)
{
    const long N = self->pass->data->rows, epoch = self->steps / self->batches;
    const long batch = self->steps % self->batches, first = batch * N / self->batches;
    if (epoch != self->ordered_epoch) {
        cof_random random = cof_random_seeded(self->seed.state, 2 * (uint64_t)epoch);
        cof_random_order(&random, N, self->order);
        self->ordered_epoch = epoch;
    }
    *count = (batch + 1) * N / self->batches - first;
    return self->order + first;
}

/* Passes over the next rows, which live in `arena`. */
static cof_status run(noisy *self, cof_arena *arena)
{
    cof_pass *pass = self->pass;
    cof_random random = cof_random_seeded(self->seed.state, 2 * (uint64_t)self->steps + 1);
    const uint64_t draw = cof_random_bits(&random) | 1;
    if (pass->batch == 0) return cof_pass_run(pass, pass->data, NULL, draw, true);
    long count = 0;
    const long *index = next_rows(self, &count);
    cof_data *rows = COF_NEW(arena, cof_data, 1);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_data_subset(arena, pass->data, count, index, rows));
    return cof_pass_run(pass, rows, index, draw, true);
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
    const long warm_steps = (long)(WARM_UP * (double)total);
    const double rate = fmin(1, (double)(self->steps + 1) / RAMP) * 0.5 *
                        (1 + cos(COF_PI * (double)self->steps / (double)total));
    cof_pass_learn(self->pass, fmax(LEARNING_SHARE * rate, 1 / (double)(self->steps + 1)));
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
            fits = move_span(self, span, rate, self->steps / self->batches + 1) && fits;
        }
    }
    return fits;
}

static cof_status start(void *state, cof_random *random, cof_progress *progress)
{
    noisy *self = state;
    self->seed.state = cof_random_bits(random);
    self->steps = 0;
    self->ordered_epoch = COF_NONE;
    cof_adam_forget(&self->adam);
    cof_pack(self->packing, self->adam.x);
    cof_unpack(self->packing, self->adam.x);
    COF_SCRATCH(scratch, self->pass->context);
    COF_TRY(run(self, &scratch));
    *progress =
        (cof_progress){.objective = self->pass->value, .evaluations = 1, .limit = self->iterations};
    return COF_OK;
}

static cof_status step(void *state, cof_progress *progress)
{
    noisy *self = state;
    double total = 0;
    for (long i = 0; i < self->per_iteration; i++, self->steps++) {
        COF_SCRATCH(scratch, self->pass->context);
        COF_TRY(run(self, &scratch));
        total += self->pass->value;
        if (!move(self)) return COF_FAIL_NUMERIC(self->pass->context, "a parameter overflowed");
    }
    progress->objective = total / (double)self->per_iteration;
    progress->evaluations = self->steps + 1;
    progress->converged = self->steps >= self->iterations * self->per_iteration;
    return COF_OK;
}

static void settle(void *state)
{
    noisy *self = state;
    cof_unpack(self->packing, self->adam.x);
}

static void keep(void *state, const cof_keeper *keeper)
{
    noisy *self = state;
    cof_keep_random(keeper, "seed", &self->seed);
    cof_keep_count(keeper, "steps", COF_NO_LIMIT, &self->steps);
    cof_adam_keep(&self->adam, keeper);
    if (keeper->restoring) settle(state);
}

const cof_schedule cof_noisy_schedule = {create, start, step, keep, settle};
