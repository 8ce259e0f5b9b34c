/* Preconditioned descent on the exact gradient. During the warm-up the `held` parameters stay
 * where they began, or the noise would explain everything before the latents had moved. Where it
 * makes passes much cheaper, terms see the mean of their rows' variances until near the end. */
#include "runtime/train/gradient/schedule.h"

#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"
#include "runtime/train/gradient/coarse.h"

#include <math.h>

enum {
    WARM_UP = 100, /* iterations, at most */
    RESCALE_EVERY = 20,
    WINDOW = 50,      /* iterations over which convergence is judged */
    SHORT_WINDOW = 3, /* where there are only a few global parameters */
    FEW_PARAMETERS = 500,
    LIMIT = 3000
};

/* It has converged when a window gains less than this for each cell, and less than this share of
 * all that has been gained. */
static const double TOLERANCE = 1e-4;
/* A tied pass costs a quarter to a half as much, and has the same slow valleys, so ties last until
 * nearly then: on the digits only 80 to 170 iterations are left. They end in any case after this
 * share of the limit, so that a run which is cut short has variances for each row. */
static const double TIED_TOLERANCE = 2e-4, TIED_SHARE = 0.8;

typedef struct {
    cof_pass *pass;
    const cof_packing *packing;
    cof_minimiser *minimiser;
    cof_coarse coarse; /* empty under SCG */
    long window;
    bool can_tie;
    bool warming;
    long last_tied;         /* the iteration after which ties end in any case */
    long iterations, steps; /* in this start; in this phase */
    double first_value;     /* of the minimiser, at the start */
    double recent[WINDOW];  /* its value before each of the last steps, as a ring */
} exact;

static cof_status evaluate(void *closure, const double *x, double *value, double *gradient)
{
    exact *self = closure;
    cof_pass *pass = self->pass;
    const bool overflows = cof_any_rank(pass->context, !cof_unpack(self->packing, x));
    pass->value = NAN;
    if (overflows) return COF_FAIL_NUMERIC(pass->context, "a parameter overflowed");
    COF_TRY(cof_pass_run(pass, pass->data, NULL, 0, true));
    *value = -pass->value;
    cof_pack_gradient(self->packing, gradient);
    return COF_OK;
}

static void keep_vector(void *closure, const cof_checkpoint *checkpoint, double *vector)
{
    const exact *self = closure;
    cof_packed_keep(self->packing, checkpoint, self->pass->data->rows, vector);
}

static double add_coarse(void *closure, const double *v, double *out)
{
    return cof_coarse_apply(&((const exact *)closure)->coarse, v, out);
}

static bool gains_from_ties(const cof_pass *pass)
{
    const cof_model *model = pass->model;
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        if (!l->is_point && l->encoder) return false;
    for (long i = 0; i < pass->runner_count; i++)
        if (pass->runners[i].kind && pass->runners[i].term->gains_from_ties) return true;
    return false;
}

static cof_status create(cof_arena *arena, cof_pass *pass, const cof_packing *packing,
                         const cof_settings *settings, void **state)
{
    exact *self = *state = COF_NEW(arena, exact, 1);
    COF_TRY(cof_arena_status(arena));
    const bool is_small = pass->model->latent_count == 0 && packing->n < FEW_PARAMETERS;
    *self = (exact){.pass = pass, .packing = packing, .window = is_small ? SHORT_WINDOW : WINDOW};
    self->can_tie = settings->optimiser == COF_OPTIMISER_AUTO && gains_from_ties(pass);
    self->last_tied =
        (long)(TIED_SHARE * (double)(settings->iterations > 0 ? settings->iterations : LIMIT));
    const cof_method *method = settings->optimiser == COF_SCG ? &cof_scg : &cof_lbfgs;
    COF_TRY(method->create(
        arena, &(cof_objective){packing->n, packing->local, evaluate, self, keep_vector},
        &self->minimiser));
    self->minimiser->add_coarse = add_coarse;
    return method == &cof_lbfgs ? cof_coarse_init(&self->coarse, arena, pass, packing) : COF_OK;
}

static cof_status rescale(exact *self)
{
    cof_minimiser *minimiser = self->minimiser;
    if (self->pass->value != -minimiser->value) /* the last pass was a rejected trial */
        COF_TRY(cof_minimiser_evaluate(minimiser, minimiser->x, &minimiser->value,
                                       minimiser->gradient));
    COF_TRY(cof_pass_rescale(self->pass));
    cof_pack_steps(self->packing, self->warming, minimiser->scale);
    return cof_coarse_refresh(&self->coarse);
}

static void report(const exact *self, cof_progress *progress)
{
    progress->objective = -self->minimiser->value;
    progress->evaluations = self->minimiser->evaluations;
}

static cof_status start(void *state, cof_random *random, cof_progress *progress)
{
    (void)random;
    exact *self = state;
    cof_minimiser *minimiser = self->minimiser;
    self->warming = false;
    for (long i = 0; i < self->packing->count && self->pass->model->latent_count > 0; i++)
        self->warming = self->warming || self->packing->whole[i].parameter->spec.held;
    self->iterations = self->steps = minimiser->evaluations = 0;
    minimiser->slack = 0;
    self->pass->moments.tied = self->can_tie;
    cof_pack(self->packing, minimiser->x);
    COF_TRY(cof_minimiser_start(minimiser));
    self->first_value = minimiser->value;
    progress->limit = LIMIT;
    report(self, progress);
    return rescale(self);
}

/* Whether the last window gained at least the tolerance, which goes to `*least`. */
static bool is_gaining(const exact *self, double *least)
{
    const cof_minimiser *minimiser = self->minimiser;
    const double tolerance = self->pass->moments.tied ? TIED_TOLERANCE : TOLERANCE;
    *least = tolerance * fmin(cof_pass_cells(self->pass), self->first_value - minimiser->value);
    return self->recent[self->steps % self->window] - minimiser->value >= *least;
}

/* Once dimensions are off, Kuu is ill-conditioned, and rounding can hide one step's gain while a
 * window's is plain. A first stall of that kind is no convergence: the slopes lead on from there.
 */
static bool has_settled(const exact *self)
{
    cof_minimiser *minimiser = self->minimiser;
    if (self->steps < self->window) return minimiser->stalled;
    double least = 0;
    if (!is_gaining(self, &least)) return true;
    const bool is_last_phase = !self->warming && !self->pass->moments.tied;
    if (minimiser->stalled && minimiser->slack == 0 && is_last_phase && self->window == WINDOW) {
        minimiser->slack = least;
        minimiser->stalled = false;
    }
    return minimiser->stalled;
}

static cof_status step(void *state, cof_progress *progress)
{
    exact *self = state;
    cof_minimiser *minimiser = self->minimiser;
    self->pass->value = NAN; /* so that a resumed run repeats the same passes */
    self->recent[self->steps++ % self->window] = minimiser->value;
    COF_TRY(minimiser->method->step(minimiser));
    const bool is_overdue =
        ++self->iterations >= self->last_tied && self->pass->moments.tied && !self->warming;
    const bool settled = has_settled(self) || is_overdue;
    progress->converged = settled && !self->warming && !self->pass->moments.tied;
    if (!progress->converged && (settled || (self->warming && self->steps == WARM_UP))) {
        if (!self->warming) {
            self->pass->moments.tied = false;
            self->pass->value = NAN; /* the variances' gradients are no longer their mean */
        }
        self->warming = minimiser->stalled = false;
        self->steps = 0;
        minimiser->method->forget(minimiser);
    }
    if (!progress->converged && self->steps % RESCALE_EVERY == 0) COF_TRY(rescale(self));
    report(self, progress);
    return COF_OK;
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    exact *self = state;
    cof_keep_flag(checkpoint, "warming", &self->warming);
    cof_keep_flag(checkpoint, "tied", &self->pass->moments.tied);
    cof_keep_count(checkpoint, "iterations", COF_NO_LIMIT, &self->iterations);
    cof_keep_count(checkpoint, "steps", COF_NO_LIMIT, &self->steps);
    cof_keep(checkpoint, "first_value", 1, &self->first_value);
    cof_keep(checkpoint, "recent", WINDOW, self->recent);
    cof_coarse_keep(&self->coarse, checkpoint);
    cof_minimiser_keep(self->minimiser, checkpoint);
}

static void settle(void *state)
{
    exact *self = state;
    cof_unpack(self->packing, self->minimiser->x);
}

const cof_schedule cof_exact_schedule = {create, start, step, keep, settle};
