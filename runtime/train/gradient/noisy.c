/* Adam on noisy gradients. Their noise hides convergence, so the run has a set length, over which
 * the rate falls to nothing along half a cosine. An iteration is a pass over the rows in a fresh
 * order, or a part of one if it has many minibatches. */
#include "runtime/train/gradient/schedule.h"

#include "runtime/base/vector.h"
#include "runtime/optim/adam.h"
#include "runtime/train/batches.h"
#include "runtime/train/gradient/local_steps.h"
#include "runtime/train/gradient/pilot.h"

#include <math.h>

enum {
    MINIBATCH_STEPS = 6000, /* in a run, unless that is fewer than LEAST_EPOCHS */
    LOCAL_STEPS = 200,      /* the same, for a run whose rows take local steps */
    WHOLE_STEPS = 2000,     /* without minibatches */
    LEAST_EPOCHS = 2,
    MOST_EPOCHS = 1000,
    LONGEST_ITERATION = 50, /* steps */
    RAMP = 20,              /* steps over which the rate first rises */
    FIRST_VISIT = 5,        /* local steps for a row that is new, and for one that is not */
    LATER_VISIT = 3,
    REMEMBERED_ROWS = 10000 /* about as many inform a learned parameter, at the full rate */
};

static const double DEFAULT_RATE = 0.01;
static const double WARM_UP = 0.05;       /* of a run without a pilot */
static const double LEARNING_SHARE = 0.2; /* the most of a natural-gradient step */

typedef struct {
    cof_pass *pass;
    const cof_packing *packing;
    cof_adam adam;
    double *gradient;    /* [n] */
    cof_batches batches; /* one, without minibatches */
    long per_iteration;  /* steps */
    long iterations;     /* in the run */
    bool is_cut_short;   /* by --iterations */
    cof_random seed;     /* of the orders and the draws */
    long steps;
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
    const long warm_steps = cof_pilot_applies(self->pass) ? 0 : (long)(WARM_UP * (double)total);
    const double rate = fmin(1, (double)(self->steps + 1) / RAMP) * 0.5 *
                        (1 + cos(COF_PI * (double)self->steps / (double)total));
    const double rows = (double)self->pass->data->total_rows;
    const double share = fmax(1, rows / REMEMBERED_ROWS) / (double)self->batches.count;
    cof_pass_learn(self->pass, fmin(share, LEARNING_SHARE) * rate);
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
        COF_TRY(run(self, &scratch, true));
        total += self->pass->value;
        if (!move(self)) return COF_FAIL_NUMERIC(self->pass->context, "a parameter overflowed");
    }
    progress->objective = total / (double)self->per_iteration;
    progress->evaluations = self->steps + 1;
    progress->converged =
        self->steps >= self->iterations * self->per_iteration && !self->is_cut_short;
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
    double *const vectors[] = {self->adam.x, self->adam.mean, self->adam.square};
    for (long i = 0; i < COF_COUNT(vectors); i++) {
        const cof_keeper own = cof_subkeeper(keeper, "adam", i);
        cof_packed_keep(self->packing, &own, self->pass->data->rows, vectors[i]);
    }
    if (keeper->restoring) settle(state);
}

const cof_schedule cof_noisy_schedule = {create, start, step, keep, settle};
