/* Chooses minibatches and a schedule to suit the model, and joins them to its passes. */
#include "runtime/train/gradient/schedule.h"

#include "runtime/base/vector.h"
#include "runtime/model/map/map.h"
#include "runtime/train/batches.h"
#include "runtime/train/gradient/layerwise.h"
#include "runtime/train/gradient/start.h"
#include "runtime/train/gradient/subsample.h"

enum { NETWORK_BATCH = 128, ALL_PAIRS = 5000 };

typedef struct {
    cof_pass pass;
    cof_packing packing;
    cof_starter starter;
    const cof_schedule *schedule;
    void *scheduled; /* its state */
    long iterations; /* as the settings have it */
} solver;

/* The minibatch to use when none is asked for, or 0. Networks learn best from minibatches, and all
 * pairs of many rows are too costly; but rows with parameters of their own would seldom move. */
static long default_batch(const cof_model *model, const cof_data *data)
{
    long batch = 0;
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        if (!l->encoder || l->prior == COF_PRIOR_GP) return 0;
        if (l->encoder->corrupt > 0) batch = NETWORK_BATCH;
    }
    for (const cof_node_spec *s = model->nodes; s < model->nodes + model->node_count; s++) {
        if (s->form == COF_MAP_MLP || (!s->map->open && data->total_rows > ALL_PAIRS))
            batch = NETWORK_BATCH;
    }
    return batch;
}

static cof_status create(cof_arena *arena, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    solver *self = *state = COF_NEW(arena, solver, 1);
    COF_TRY(cof_arena_status(arena));
    const bool needs_exact = settings->optimiser == COF_LBFGS || settings->optimiser == COF_SCG;
    long batch = settings->batch;
    if (batch == 0 && !needs_exact) batch = default_batch(model, data);
    const bool is_sampled = cof_model_is_sampled(model), is_noisy = is_sampled || batch > 0;
    if (needs_exact && is_noisy)
        return COF_FAIL_USAGE(
            arena->context, "--optimiser %s needs exact gradients, but %s; use --optimiser adam",
            settings->optimiser == COF_SCG ? "scg" : "lbfgs",
            batch > 0 ? "--batch gives noisy ones" : "this model's are estimated by sampling");
    cof_settings own = *settings;
    own.batch = batch;
    self->iterations = settings->iterations;
    const cof_pass_plan plan = {.batch = batch > 0 ? cof_batch_rows(data, batch) : 0,
                                .local_steps =
                                    batch > 0 && !is_sampled && cof_model_has_own_rows(model)};
    COF_TRY(cof_pass_create(arena, model, data, plan, &self->pass));
    self->schedule =
        is_noisy || settings->optimiser == COF_ADAM ? &cof_noisy_schedule : &cof_exact_schedule;
    COF_TRY(cof_packing_init(&self->packing, &self->pass.parameters));
    COF_TRY(self->schedule->create(arena, &self->pass, &self->packing, &own, &self->scheduled));
    return cof_starter_init(&self->starter, arena, model, self->pass.sample);
}

static cof_status start(void *state, long number, cof_random *random, cof_progress *progress)
{
    solver *self = state;
    cof_pass *pass = &self->pass;
    COF_SCRATCH(scratch, pass->context);
    cof_moments moments;
    COF_TRY(cof_moments_new(&scratch, pass->sample, pass->sample->rows, pass->moments.Q, false,
                            &moments));
    moments.noise = self->starter.noise;
    moments.start = number;
    COF_TRY(cof_starter_fill(&self->starter, pass->context, number, random, &moments));
    COF_TRY((cof_subsample_applies(pass) ? cof_subsample_start : cof_pass_start)(pass, &moments,
                                                                                 random));
    COF_TRY(cof_start_at_neighbours(pass, &moments));
    COF_TRY(cof_start_layers(pass, self->schedule, self->scheduled, self->iterations, &moments,
                             random));
    cof_arena_free(&scratch);
    return self->schedule->start(self->scheduled, random, progress);
}

static cof_status step(void *state, cof_progress *progress)
{
    solver *self = state;
    return self->schedule->step(self->scheduled, progress);
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    solver *self = state;
    long index = 0;
    for (cof_parameter *p = self->pass.parameters.first; p; p = p->next, index++) {
        if (!p->spec.learned) continue;
        const cof_checkpoint own = cof_checkpoint_within(checkpoint, "learned", index);
        const long rows = self->pass.data->rows;
        if (p->spec.per_row)
            cof_keep_rows(&own, p->spec.name, rows, p->spec.count / rows, p->value);
        else
            cof_keep(&own, p->spec.name, p->spec.count, p->value);
    }
    self->schedule->keep(self->scheduled, checkpoint);
}

static cof_status publish(void *state, bool final, cof_progress *progress, cof_archive *fit)
{
    (void) final;
    solver *self = state;
    self->schedule->settle(self->scheduled);
    return cof_pass_publish(&self->pass, &progress->objective, fit);
}

const cof_solver cof_gradient_solver = {create, start,   step,
                                        keep,   publish, .for_batches = &cof_gradient_solver};
