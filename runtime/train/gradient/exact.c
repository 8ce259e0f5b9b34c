/* Preconditioned descent on the exact gradient. During the warm-up the `held` parameters stay
 * where they began, or the noise would explain everything before the latents had moved. Where it
 * makes passes much cheaper, terms see the mean of their rows' variances: at first as it is, and
 * then corrected at each anchor to agree with the bound (see correction.h). */
#include "runtime/train/gradient/schedule.h"

#include "runtime/base/vector.h"
#include "runtime/optim/objective.h"
#include "runtime/train/gradient/coarse.h"

#include <math.h>

enum {
    WARM_UP = 100, /* iterations, at most. With 40 the poses ended 1,000 to 2,000 nats lower. */
    SHORT_WARM_UP = 40,
    UNCORRECTED = 60, /* tied iterations after that, at most, while the noise finds its level */
    STRIDE = 20,      /* between anchors, and between refreshes of the preconditioner */
    WINDOW = 50,      /* iterations over which convergence is judged */
    SHORT_WINDOW = 3, /* where there are only a few global parameters */
    FEW_PARAMETERS = 500,
    LIMIT = 3000
};

/* It has converged when a window gains less than this for each cell, and less than this share of
 * all that has been gained. */
static const double TOLERANCE = 1e-4;

/* Where cells misfit by this many times the held noise, the latents are chasing noise, and the
 * warm-up is short. The digits have 11, and gain by that; oil, the faces and the poses have 1 to 3.
 */
static const double GROSS_MISFIT = 6;

/* Corrections begin in any case after this share of the limit, so that a run which is cut short has
 * variances for each row. */
static const double UNCORRECTED_SHARE = 0.8;

/* A stride has overshot if it misses this share of its promise. Most miss under a tenth. */
static const double OVERSHOOT = 0.4;

enum { WARMING, TIED, CORRECTED, EXACT };

typedef struct {
    cof_pass *pass;
    const cof_packing *packing;
    cof_minimiser *minimiser;
    cof_coarse coarse;         /* empty under SCG */
    cof_correction correction; /* empty unless it can tie */
    long window, limit;
    bool can_tie;
    long phase;
    long iterations, steps;       /* in this start; in this phase */
    double *anchor, anchor_value; /* [n] the minimiser's point at the last exact pass; its value */
    double first_value;           /* of the minimiser, at the start */
    double recent[WINDOW]; /* its value before each of the last steps, or the anchor's, as a ring */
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
    self->limit = settings->iterations > 0 ? settings->iterations : LIMIT;
    self->can_tie = settings->optimiser == COF_OPTIMISER_AUTO && gains_from_ties(pass);
    if (self->can_tie) {
        const cof_parameter *first_of_terms = pass->last_of_posteriors->next;
        self->anchor = cof_doubles(arena, packing->n);
        COF_TRY(cof_correction_init(&self->correction, arena, &pass->moments, first_of_terms));
    }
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
    cof_pack_steps(self->packing, self->phase == WARMING, minimiser->scale);
    return cof_coarse_refresh(&self->coarse);
}

static void report(const exact *self, cof_progress *progress)
{
    progress->objective = -self->minimiser->value;
    progress->evaluations = self->minimiser->evaluations;
}

static void set_phase(exact *self, long phase)
{
    self->phase = phase;
    self->pass->moments.tied = self->can_tie && phase != EXACT;
    self->pass->correction = phase == CORRECTED ? &self->correction : NULL;
}

static void begin_phase(exact *self, long phase)
{
    set_phase(self, phase);
    self->steps = 0;
    self->minimiser->stalled = false;
    self->minimiser->method->forget(self->minimiser);
}

static cof_status start(void *state, cof_random *random, cof_progress *progress)
{
    (void)random;
    exact *self = state;
    cof_minimiser *minimiser = self->minimiser;
    bool holds = false;
    for (long i = 0; i < self->packing->count && self->pass->model->latent_count > 0; i++)
        holds = holds || self->packing->whole[i].parameter->spec.held;
    begin_phase(self, holds ? WARMING : self->can_tie ? TIED : EXACT);
    self->iterations = minimiser->evaluations = 0;
    minimiser->slack = 0;
    cof_pack(self->packing, minimiser->x);
    COF_TRY(cof_minimiser_start(minimiser));
    self->first_value = minimiser->value;
    progress->limit = LIMIT;
    report(self, progress);
    return rescale(self);
}

/* What a window must gain. */
static double least_gain(const exact *self)
{
    const double gained = self->first_value - self->minimiser->value;
    return TOLERANCE * fmin(cof_pass_cells(self->pass), gained);
}

/* Once dimensions are off, Kuu is ill-conditioned, and rounding can hide one step's gain while a
 * window's is plain. A first stall of that kind is no convergence: the slopes lead on from there.
 */
static bool has_settled(const exact *self)
{
    cof_minimiser *minimiser = self->minimiser;
    if (self->steps < self->window) return minimiser->stalled;
    const double least = least_gain(self);
    if (self->recent[self->steps % self->window] - minimiser->value < least) return true;
    if (minimiser->stalled && minimiser->slack == 0 && self->phase == EXACT &&
        self->window == WINDOW) {
        minimiser->slack = least;
        minimiser->stalled = false;
    }
    return minimiser->stalled;
}

/* Goes this share of the way from the anchor to the minimiser's point, gives the minimiser the
 * bound there, and corrects tied passes to agree with it. Past the anchor, a failure counts as a
 * fall. */
static cof_status correct_at(exact *self, double share)
{
    cof_minimiser *minimiser = self->minimiser;
    double *x = minimiser->x;
    for (long i = 0; share < 1 && i < self->packing->n; i++)
        x[i] = self->anchor[i] + share * (x[i] - self->anchor[i]);
    cof_correction_clear(&self->correction);
    cof_status status = COF_OK;
    for (int is_exact = 0; is_exact < 2 && status == COF_OK; is_exact++) {
        set_phase(self, is_exact ? EXACT : TIED);
        status = cof_minimiser_evaluate(minimiser, x, &minimiser->value, minimiser->gradient);
        cof_correction_take(&self->correction, is_exact ? 1 : -1, self->pass->value);
    }
    set_phase(self, CORRECTED);
    if (status != COF_NUMERIC || share == 0) return status;
    minimiser->value = INFINITY;
    return COF_OK;
}

static void drop_anchor(exact *self)
{
    cof_copy(self->packing->n, self->minimiser->x, self->anchor);
    self->anchor_value = self->minimiser->value;
}

static cof_status begin_corrections(exact *self)
{
    begin_phase(self, CORRECTED);
    drop_anchor(self);
    COF_TRY(correct_at(self, 0));
    drop_anchor(self);
    return COF_OK;
}

/* A stride that has overshot is cut back, to the top of a parabola. If the bound has fallen even so
 * it is undone, and exact passes take over for a window, as they do from a stall. */
static cof_status end_stride(exact *self)
{
    cof_minimiser *minimiser = self->minimiser;
    const double hoped = minimiser->value, promise = self->anchor_value - hoped;
    const bool matters = promise * WINDOW > least_gain(self) * STRIDE;
    COF_TRY(correct_at(self, 1));
    const double miss = minimiser->value - hoped;
    if (promise > 0 && miss > OVERSHOOT * promise)
        COF_TRY(correct_at(self, promise / (promise + miss)));
    const bool has_fallen = minimiser->value > self->anchor_value;
    if (has_fallen) COF_TRY(correct_at(self, 0));
    drop_anchor(self);
    if (minimiser->stalled || (has_fallen && matters)) begin_phase(self, EXACT);
    return COF_OK;
}

/* Along the logarithm of a held noise, the slope for each cell is half of misfit / noise - 1. The
 * other held parameters add little. */
static bool is_warm(const exact *self)
{
    if (self->steps != SHORT_WARM_UP) return self->steps == WARM_UP;
    const cof_packing *packing = self->packing;
    double slope = 0;
    for (const cof_span *span = packing->whole; span < packing->whole + packing->count; span++)
        if (span->parameter->spec.held)
            slope -= cof_sum(span->count, self->minimiser->gradient + span->offset);
    return 1 + 2 * slope / cof_pass_cells(self->pass) > GROSS_MISFIT;
}

static cof_status step(void *state, cof_progress *progress)
{
    exact *self = state;
    cof_minimiser *minimiser = self->minimiser;
    const bool is_corrected = self->phase == CORRECTED;
    self->pass->value = NAN; /* so that a resumed run repeats the same passes */
    self->recent[self->steps++ % self->window] =
        is_corrected ? self->anchor_value : minimiser->value;
    COF_TRY(minimiser->method->step(minimiser));
    const bool is_last = ++self->iterations == self->limit;
    const bool is_judged =
        !is_corrected || self->steps % STRIDE == 0 || minimiser->stalled || is_last;
    if (is_corrected && is_judged) COF_TRY(end_stride(self));
    const bool settled = is_judged && has_settled(self);
    const bool is_overdue = (double)self->iterations >= UNCORRECTED_SHARE * (double)self->limit;
    progress->converged = settled && self->phase >= CORRECTED;
    if (self->phase == WARMING && (settled || is_warm(self)))
        begin_phase(self, self->can_tie ? TIED : EXACT);
    else if (self->phase == TIED && (settled || self->steps == UNCORRECTED || is_overdue))
        COF_TRY(begin_corrections(self));
    else if (self->phase == EXACT && self->can_tie && !settled && self->steps > WINDOW &&
             minimiser->slack == 0)
        COF_TRY(begin_corrections(self));
    if (!progress->converged && self->steps % STRIDE == 0) COF_TRY(rescale(self));
    report(self, progress);
    return COF_OK;
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    exact *self = state;
    cof_keep_count(checkpoint, "phase", EXACT, &self->phase);
    set_phase(self, self->can_tie || self->phase == WARMING ? self->phase : EXACT);
    cof_keep_count(checkpoint, "iterations", COF_NO_LIMIT, &self->iterations);
    cof_keep_count(checkpoint, "steps", COF_NO_LIMIT, &self->steps);
    cof_keep(checkpoint, "first_value", 1, &self->first_value);
    cof_keep(checkpoint, "recent", WINDOW, self->recent);
    if (self->phase == CORRECTED) {
        cof_keep(checkpoint, "anchor_value", 1, &self->anchor_value);
        cof_minimiser_keep_vector(self->minimiser, checkpoint, "anchor", 0, self->anchor);
        cof_correction_keep(&self->correction, checkpoint);
    }
    cof_coarse_keep(&self->coarse, checkpoint);
    cof_minimiser_keep(self->minimiser, checkpoint);
}

static void settle(void *state)
{
    exact *self = state;
    cof_unpack(self->packing, self->minimiser->x);
}

const cof_schedule cof_exact_schedule = {create, start, step, keep, settle};
