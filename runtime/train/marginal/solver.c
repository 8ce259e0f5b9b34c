#include "runtime/base/vector.h"
#include "runtime/train/marginal/start.h"
#include "runtime/train/marginal/state.h"

#include <string.h>

enum { ITERATION_LIMIT = 10000, REVIEW_EVERY = 25 };

/* For each observed cell: the gain that a further step may still promise, and the least gain
 * between reviews, which ends a crawl along a flat ridge. */
static const double TOLERANCE = 1e-13, CRAWL = 1e-10;

cof_status cof_ml_refuse_batches(cof_context *context, const cof_model *model,
                                 const cof_settings *settings)
{
    for (long i = 0; i < model->default_count; i++)
        if (strcmp(model->defaults[i].name, "batch") == 0)
            return COF_FAIL(context,
                            "maximum likelihood uses all rows at once; leave out the model's "
                            "'batch', or give the loadings 'prior = ard'");
    if (settings->batch > 0) /* one command line may serve several models */
        cof_warn(context, "--batch is ignored: maximum likelihood uses all rows at once");
    return COF_OK;
}

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    if (settings->optimiser == COF_ADAM)
        return COF_FAIL_USAGE(arena->context,
                              "maximum likelihood takes the optimiser lbfgs or scg, not adam");
    COF_TRY(cof_ml_refuse_batches(arena->context, model, settings));
    cof_ml_state *self = *state = COF_NEW(arena, cof_ml_state, 1);
    COF_TRY(cof_arena_status(arena));
    cof_ml_problem *problem = &self->problem;
    COF_TRY(cof_ml_problem_init(problem, arena, model, data));
    COF_TRY(cof_ml_estimate_new(problem, arena, &self->plain));
    COF_TRY(cof_ml_estimate_new(problem, arena, &self->estimate));
    COF_TRY(cof_ml_plain(problem, arena, &self->plain));
    COF_TRY(cof_ml_coordinates_init(&self->coordinates, arena, problem));
    COF_TRY(cof_ml_pass_init(&self->pass, arena, problem));
    self->rotation = settings->rotation;
    self->tolerance = TOLERANCE * cof_sum(problem->D, problem->count);
    const cof_objective objective = {
        .n = self->coordinates.n, .evaluate = cof_ml_objective, .closure = self};
    const cof_method *method = settings->optimiser == COF_SCG ? &cof_scg : &cof_lbfgs;
    return method->create(arena, &objective, &self->minimiser);
}

static void report(const cof_ml_state *self, cof_progress *progress)
{
    const cof_minimiser *minimiser = self->minimiser;
    double promise = 0;
    for (long i = 0; i < minimiser->objective.n; i++)
        promise += 0.5 * cof_square(minimiser->scale[i] * minimiser->gradient[i]);
    progress->objective = -minimiser->value;
    progress->evaluations = minimiser->evaluations;
    progress->converged = minimiser->stalled || promise < self->tolerance;
}

static cof_status start(void *state, long which, cof_random *random, cof_progress *progress)
{
    cof_ml_state *self = state;
    self->minimiser->evaluations = 0;
    if (which == 0) {
        COF_TRY(cof_ml_first_start(&self->problem, &self->plain, &self->estimate));
        COF_TRY(cof_ml_search(self, random));
    } else {
        cof_ml_random_start(&self->problem, &self->plain, random, &self->estimate);
    }
    COF_TRY(cof_ml_begin(self));
    self->earlier_value = self->minimiser->value;
    progress->limit = ITERATION_LIMIT;
    report(self, progress);
    return COF_OK;
}

static cof_status step(void *state, cof_progress *progress)
{
    cof_ml_state *self = state;
    const cof_minimiser *minimiser = self->minimiser;
    const bool reviews = (progress->iterations + 1) % REVIEW_EVERY == 0;
    COF_TRY(cof_ml_climb(self, progress->iterations));
    report(self, progress);
    if (reviews) {
        const double gain = self->earlier_value - minimiser->value;
        progress->converged |= gain < self->tolerance * (CRAWL / TOLERANCE);
        self->earlier_value = minimiser->value;
    }
    return COF_OK;
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    cof_ml_state *self = state;
    cof_keep(checkpoint, "earlier_value", 1, &self->earlier_value);
    cof_minimiser_keep(self->minimiser, checkpoint);
}

const cof_solver cof_marginal_solver = {create, start, step, keep, cof_ml_publish, NULL};
