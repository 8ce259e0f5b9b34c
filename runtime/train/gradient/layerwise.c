#include "runtime/train/gradient/layerwise.h"

#include "runtime/base/vector.h"
#include "runtime/train/gradient/start.h"

#include <math.h>

/* Long enough for the noise to settle after the warm-up, and for idle dimensions to fade. */
enum { STAGE_ITERATIONS = 250 };

static cof_status fit_stage(cof_pass *pass, const cof_schedule *schedule, void *scheduled,
                            long iterations, const cof_moments *moments, cof_random *random)
{
    cof_progress progress = {0};
    COF_TRY(schedule->start(scheduled, random, &progress));
    const long most = iterations > 0 ? cof_min(iterations, STAGE_ITERATIONS) : STAGE_ITERATIONS;
    for (long i = 0; i < most && !progress.converged; i++)
        COF_TRY(schedule->step(scheduled, &progress));
    schedule->settle(scheduled);
    return cof_pass_sample_moments(pass, moments);
}

/* Of a block's means, in units of their posterior standard deviations: a dimension then counts as
 * much as the layer below depends on it. */
static cof_status block_components(cof_arena *arena, const cof_latent *latent,
                                   const cof_moments *moments, cof_components *components)
{
    const long N = moments->data->rows, D = latent->size;
    double *H = cof_doubles(arena, N * D), *spread = cof_doubles(arena, D);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) {
        cof_copy(D, moments->mean + n * moments->Q + latent->offset, H + n * D);
        cof_axpy(D, 1, moments->variance + n * moments->Q + latent->offset, spread);
    }
    cof_sum_ranks(arena->context, D, spread);
    for (long i = 0; i < N * D; i++) H[i] /= sqrt(spread[i % D]);
    const double *centred = cof_centred_copy(arena, N, D, H);
    COF_TRY(cof_arena_status(arena));
    return cof_principal(arena, N, D, centred, D, components);
}

/* Starts the blocks of this depth as those of a shallow model whose views are their children. */
static cof_status start_parents(cof_pass *pass, long depth, const cof_moments *moments,
                                cof_random *random)
{
    COF_SCRATCH(scratch, pass->context);
    const cof_model *model = pass->model;
    const long L = model->latent_count, N = moments->data->rows, Q = moments->Q;
    cof_node_spec *children = COF_NEW(&scratch, cof_node_spec, L);
    cof_model shallow = *model;
    shallow.nodes = children;
    shallow.node_count = 0;
    const cof_starter starter = {.model = &shallow,
                                 .data = moments->data,
                                 .components = COF_NEW(&scratch, cof_components, L)};
    cof_moments fresh;
    COF_TRY(cof_moments_new(&scratch, moments->data, N, Q, false, &fresh));
    for (const cof_latent *l = model->latents; l < model->latents + L; l++) {
        if (!cof_latent_is_hidden(l) || cof_latent_depth(model, l) != depth - 1) continue;
        COF_TRY(block_components(&scratch, l, moments, &starter.components[shallow.node_count]));
        children[shallow.node_count++] = l->node;
    }
    COF_TRY(cof_starter_fill(&starter, pass->context, moments->start, random, &fresh));
    for (const cof_latent *l = model->latents; l < model->latents + L; l++) {
        if (cof_latent_depth(model, l) != depth) continue;
        for (long at = l->offset; at < N * Q; at += Q) {
            cof_copy(l->size, fresh.mean + at, moments->mean + at);
            cof_copy(l->size, fresh.variance + at, moments->variance + at);
        }
        COF_TRY(l->posterior->start(pass->posteriors[l - model->latents], moments, random));
    }
    return COF_OK;
}

cof_status cof_start_layers(cof_pass *pass, const cof_schedule *schedule, void *scheduled,
                            long iterations, const cof_moments *moments, cof_random *random)
{
    const cof_model *model = pass->model;
    long layers = 0;
    bool is_curved = false; /* linear paths need no stages: the views' start serves */
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        if (cof_latent_is_hidden(l)) layers = cof_max(layers, cof_latent_depth(model, l) + 1);
        is_curved |= cof_latent_is_hidden(l) && !cof_node_has_paths(&l->node);
    }
    for (long depth = 0; depth < layers; depth++) {
        pass->layers_begun = depth;
        if (is_curved) COF_TRY(fit_stage(pass, schedule, scheduled, iterations, moments, random));
        COF_TRY(start_parents(pass, depth + 1, moments, random));
        COF_TRY(cof_pass_start_layers(pass, depth, moments, random));
    }
    pass->layers_begun = model->latent_count;
    return COF_OK;
}
