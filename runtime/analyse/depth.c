#include "runtime/analyse/depth.h"

#include "runtime/base/vector.h"
#include "runtime/data/subset.h"
#include "runtime/model/layers.h"

#include <math.h>

COF_FIELD(EXPLAINED, "explained_by_parents", {COF_BY_DIMENSION}, .optional = true);

enum { PAIRS = 512 };
static const double COLLAPSED = 0.5; /* a layer explains less than this of its block */

/* PAIRS exemplars, taking every one once before any twice. X [PAIRS,Q] are their means. */
static cof_status draw_exemplars(cof_arena *arena, const cof_exemplars *exemplars,
                                 cof_random *random, double *X, cof_data *inputs)
{
    const long A = exemplars->count, Q = exemplars->fit->model->dimension_count;
    long *order = COF_NEW(arena, long, PAIRS + A);
    COF_TRY(cof_arena_status(arena));
    for (long r = 0; r < PAIRS; r += A) cof_random_order(random, A, order + r);
    for (long r = 0; r < PAIRS; r++) cof_copy(Q, exemplars->mean + order[r] * Q, X + r * Q);
    return cof_data_subset(arena, &exemplars->inputs, PAIRS, order, inputs);
}

cof_status cof_sobol_through_layers(const cof_sobol *spread, const cof_exemplars *exemplars, long q,
                                    double *change)
{
    COF_SCRATCH(scratch, spread->context);
    const long Q = exemplars->fit->model->dimension_count;
    double *X = cof_doubles(&scratch, PAIRS * Q), *moved = cof_doubles(&scratch, PAIRS * Q);
    cof_data own, other;
    cof_random random = cof_random_seeded(0, 0);
    COF_TRY(draw_exemplars(&scratch, exemplars, &random, X, &own));
    COF_TRY(draw_exemplars(&scratch, exemplars, &random, moved, &other));
    for (long i = 0; i < PAIRS * Q; i++)
        if (i % Q != q) moved[i] = X[i];
    const cof_points from = {.data = &own, .count = PAIRS, .mean = X};
    const cof_points to = {.data = q == Q ? &other : &own, .count = PAIRS, .mean = moved};
    COF_TRY(cof_layers_follow(exemplars->fit, &from, &to, q, false, moved));
    return cof_sobol_between(spread, &from, &to, change);
}

static cof_status measure_layer(const cof_exemplars *exemplars, long block, const double *relevance)
{
    const cof_fit *fit = exemplars->fit;
    COF_SCRATCH(scratch, fit->context);
    const cof_latent *latent = &fit->model->latents[block];
    const cof_map *layer = fit->layers[block];
    const long A = exemplars->count, D = latent->size, V = cof_view_count(fit->model);
    const cof_folder folder = cof_latent_folder(latent, fit->archive);
    const cof_points points = {.data = &exemplars->inputs, .count = A, .mean = exemplars->mean};
    double *f = cof_doubles(&scratch, A * D), *share = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_layer_moments(layer, fit->context, &points, f, NULL));
    double explained = 0, total = 0;
    for (long d = 0; d < D; d++) {
        double centre = 0, signal = 0;
        for (long a = 0; a < A; a++) centre += f[a * D + d] / (double)A;
        for (long a = 0; a < A; a++) signal += cof_square(f[a * D + d] - centre) / (double)A;
        share[d] = signal / (signal + layer->likelihood.dispersion[d]);
        const double weight = cof_sum(V, relevance + (latent->offset + d) * V);
        explained += weight * share[d];
        total += weight;
    }
    cof_save(&folder, &EXPLAINED, share);
    if (!cof_node_has_paths(&latent->node) && explained < COLLAPSED * total)
        COF_FIT_WARN(fit->archive,
                     "latent '%s' is mostly noise: its parents explain %.0f%% of it, so that layer "
                     "adds little. Try --restarts, or a model without it",
                     latent->name, 100 * explained / total);
    return cof_archive_status(fit->archive);
}

cof_status cof_layers_measure(const cof_exemplars *exemplars)
{
    const cof_fit *fit = exemplars->fit;
    COF_SCRATCH(scratch, fit->context);
    const double *relevance = NULL;
    COF_TRY(cof_fit_relevance(&scratch, fit, &relevance));
    for (long i = 0; i < fit->model->latent_count; i++)
        if (fit->layers[i]) COF_TRY(measure_layer(exemplars, i, relevance));
    return COF_OK;
}

cof_status cof_own_shares(const cof_fit *fit, double *own)
{
    for (long i = 0; i < fit->model->latent_count; i++) {
        const cof_latent *latent = &fit->model->latents[i];
        const cof_folder folder = cof_latent_folder(latent, fit->archive);
        const double *explained = NULL;
        COF_TRY(cof_load(&folder, &EXPLAINED, &explained));
        for (long d = 0; d < latent->size; d++)
            own[latent->offset + d] = explained ? 1 - fmax(0, fmin(explained[d], 1)) : 1;
    }
    return COF_OK;
}
