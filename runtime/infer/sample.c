/* New rows from the prior, or from given latent points. */
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/decode.h"
#include "runtime/infer/draw.h"
#include "runtime/infer/prior.h"
#include "runtime/infer/query.h"
#include "runtime/model/layers.h"

#include <math.h>
#include <string.h>

enum { LATENT_STREAM, NOISE_STREAM };

static cof_status check_latent_column(cof_arena *arena, const cof_table *given, long c)
{
    for (long n = 0; n < given->rows; n++)
        if (cof_table_is_text(given, c) || !isfinite(given->values[n * given->columns + c]))
            return COF_FAIL(arena->context, "%s: column '%s' must hold a number in every row",
                            cof_table_place(arena, given, n), given->column_names[c]);
    return COF_OK;
}

/* Fills the hidden dimensions that are not given with draws of unit variance. */
static cof_status draw_residuals(const cof_fit *fit, const bool *is_given, cof_random *random,
                                 cof_table *latent)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = latent->columns;
    double *z = cof_doubles(&scratch, Q);
    cof_static_prior prior;
    COF_TRY(cof_static_prior_of(&scratch, fit, &prior));
    for (long i = 0; i < latent->rows * Q; i++) {
        const long q = i % Q;
        z[q] = cof_random_normal(random);
        if (!is_given[q] && cof_latent_is_hidden(cof_latent_of(fit->model, q)))
            latent->values[i] = cof_dot(q + 1, prior.L + q * Q, z);
    }
    return COF_OK;
}

/* By name; or by position if there is a column for each dimension, and no name is known. */
static cof_status read_latents(const cof_fit *fit, const cof_sampling *sampling, cof_random *random,
                               cof_table *latent)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_table *given = sampling->latent;
    const long Q = latent->columns;
    bool *is_given = COF_NEW(&scratch, bool, Q);
    COF_TRY(cof_arena_status(&scratch));
    bool named = given->columns != Q;
    for (long c = 0; c < given->columns; c++)
        named |= cof_table_column(latent, given->column_names[c]) >= 0;
    for (long c = 0; c < given->columns; c++) {
        const long q = named ? cof_table_column(latent, given->column_names[c]) : c;
        if (q < 0)
            return COF_FAIL(fit->context,
                            "%s has a column '%s', which is no latent dimension; the fit has %s",
                            given->source, given->column_names[c],
                            cof_list_names(&scratch, Q, latent->column_names));
        COF_TRY(check_latent_column(&scratch, given, c));
        is_given[q] = true;
        for (long n = 0; n < given->rows; n++)
            latent->values[n * Q + q] = given->values[n * given->columns + c];
    }
    if (given->columns < Q)
        cof_note(fit->context, "%s has %ld of the %ld latent dimensions; the others are 0%s",
                 given->source, given->columns, Q,
                 cof_model_is_deep(fit->model) ? ", or follow their parents" : "");
    if (!sampling->mean && cof_model_is_deep(fit->model))
        COF_TRY(draw_residuals(fit, is_given, random, latent));
    const cof_points points = {
        .data = sampling->inputs, .count = given->rows, .mean = latent->values};
    return cof_layers_draw(fit, &points, is_given, latent->values);
}

/* Overwrites cells [count,D]. */
static cof_status sample_block(const cof_fit *fit, const cof_map *map, const cof_points *points,
                               cof_random *random, double *cells)
{
    COF_SCRATCH(scratch, fit->context);
    const long D = map->node.D;
    const bool plain = !random && cof_likelihood_is_additive(&map->likelihood);
    double *variance = plain ? NULL : cof_doubles(&scratch, points->count * D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_map_at(map, fit->context, points, cells, variance));
    if (variance && !random)
        cof_map_moments(map, points->data, points->first, points->count, cells, variance);
    for (long n = 0; variance && random && n < points->count; n++) {
        double *f = cells + n * D;
        const cof_likelihood own = cof_map_likelihood(map, points->data, points->first + n);
        for (long d = 0; !map->kind->at_mean && d < D; d++)
            f[d] += sqrt(variance[n * D + d]) * cof_random_normal(random);
        COF_TRY(cof_likelihood_sample(&own, fit->context, random, f));
    }
    return COF_OK;
}

static cof_status sample_view(cof_arena *arena, const cof_fit *fit, const cof_sampling *sampling,
                              const cof_table *latent, long view, cof_table *table)
{
    enum { BLOCK = 256 };
    COF_SCRATCH(scratch, fit->context);
    cof_outcome *of = COF_NEW(&scratch, cof_outcome, fit->model->node_count);
    COF_TRY(cof_arena_status(&scratch));
    cof_random random = cof_random_seeded(sampling->seed, NOISE_STREAM + (uint64_t)view);
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || map->node.spec->view != view) continue;
        of[s].mean = cof_doubles(&scratch, latent->rows * map->node.D);
        COF_TRY(cof_arena_status(&scratch));
        for (long first = 0; first < latent->rows; first += BLOCK) {
            const cof_points points = {.data = sampling->inputs,
                                       .first = first,
                                       .count = cof_min(BLOCK, latent->rows - first),
                                       .mean = latent->values + first * latent->columns};
            double *cells = of[s].mean + first * map->node.D;
            COF_TRY(map->kind->draw
                        ? map->kind->draw(map, fit->context, &points,
                                          sampling->mean ? NULL : &sampling->seed, cells)
                        : sample_block(fit, map, &points, sampling->mean ? NULL : &random, cells));
        }
    }
    const cof_decoding decoding = {view, latent->rows, latent->ids, of, sampling->mean, 0};
    return cof_decode_view(arena, fit, &decoding, table, NULL);
}

/* Latent points and inputs are paired by position, so their ids must not say otherwise. */
static cof_status check_pairing(const cof_fit *fit, const cof_table *given, const cof_data *inputs)
{
    bool paired = given->rows == inputs->rows;
    for (long n = 0; paired && given->ids && n < given->rows; n++)
        paired = strcmp(given->ids[n], inputs->ids[n]) == 0;
    if (paired) return COF_OK;
    return COF_FAIL(fit->context, "%s and the inputs must have the same rows, in the same order",
                    given->source);
}

cof_status cof_sample(cof_arena *arena, const cof_fit *fit, const cof_sampling *sampling,
                      cof_tables *samples)
{
    const long V = cof_view_count(fit->model), Q = fit->model->dimension_count;
    const cof_table *given = sampling->latent;
    const cof_data *inputs = sampling->inputs;
    const long rows = given ? given->rows : inputs ? inputs->rows : sampling->rows;
    COF_TRY(cof_check_mapped(fit, COF_EVERY_VIEW, "sampled"));
    COF_TRY(cof_check_inputs(fit, inputs, COF_EVERY_VIEW));
    if (given && inputs) COF_TRY(check_pairing(fit, given, inputs));
    double columns = (double)Q;
    for (long view = 0; view < V; view++) columns += 2 * (double)fit->coding.of[view].columns;
    COF_TRY(cof_memory_check(fit->context, (8 * columns + 24) * (double)rows, "sampling %ld rows",
                             rows));

    const char **ids = inputs ? inputs->ids : given ? given->ids : NULL;
    *samples = (cof_tables){rows, ids ? ids : cof_counting_names(arena, rows), 0,
                            COF_NEW(arena, cof_table, V + 1)};
    cof_table latent;
    COF_TRY(
        cof_latent_table(arena, fit, rows, samples->ids, cof_doubles(arena, rows * Q), &latent));
    cof_random random = cof_random_seeded(sampling->seed, LATENT_STREAM);
    COF_TRY(given ? read_latents(fit, sampling, &random, &latent)
                  : cof_draw_from_prior(fit, inputs, rows, &random, latent.values));
    for (long view = 0; view < V; view++)
        if (cof_view_is_mapped(fit, view))
            COF_TRY(sample_view(arena, fit, sampling, &latent, view,
                                &samples->tables[samples->count++]));
    while (cof_tables_find(samples, latent.name)) { /* a view has first claim to its name */
        latent.name = cof_format(arena, "%s_points", latent.name);
        COF_TRY(cof_arena_status(arena));
    }
    if (Q > 0) samples->tables[samples->count++] = latent;
    return COF_OK;
}
