#include "runtime/infer/draw.h"

#include "runtime/base/vector.h"
#include "runtime/infer/expectation_propagation.h"
#include "runtime/infer/prior.h"
#include "runtime/model/layers.h"

static cof_status regular_sequence(cof_arena *arena, const cof_fit *fit, const cof_time_fit *prior,
                                   long rows, cof_sequences *sequences)
{
    const long slot = prior->latent->node.inputs[0];
    const char *name = fit->model->slots[slot].name;
    if (prior->K != 1)
        return COF_FAIL(fit->context, "'%s' depends on the input '%s'; give it, as %s=FILE",
                        prior->latent->name, name, name);
    *sequences = (cof_sequences){
        1, rows, 1, COF_NEW(arena, long, 2), COF_NEW(arena, long, rows), cof_doubles(arena, rows)};
    double interval = 0;
    COF_TRY(cof_usual_interval(arena, prior, &interval));
    sequences->first[1] = rows;
    for (long n = 0; n < rows; n++) {
        sequences->row[n] = n;
        sequences->time[n] = (double)n * interval;
    }
    const cof_slot_coding *coding = &fit->coding.of[slot];
    cof_note(fit->context,
             "the rows are one sequence, %.6g apart in '%s'; give that table for others",
             interval * coding->scale[coding->layouts[0].column[0]], name);
    return COF_OK;
}

static cof_status draw_sequences(const cof_fit *fit, const cof_latent *latent,
                                 const cof_data *inputs, long rows, cof_random *random, double *X)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, size = latent->size;
    cof_time_fit prior;
    cof_sequences sequences;
    COF_TRY(cof_time_open(&scratch, latent, &fit->coding, fit->archive, &prior));
    COF_TRY(inputs ? cof_sequences_find(&scratch, latent, inputs, &sequences)
                   : regular_sequence(&scratch, fit, &prior, rows, &sequences));
    double *own = cof_doubles(&scratch, sequences.longest * size);
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < sequences.count; s++) {
        const long first = sequences.first[s], T = sequences.first[s + 1] - first;
        if (T == 0) continue;
        COF_TRY(
            cof_time_draw(&prior, fit->context, random, T, sequences.time + first * prior.K, own));
        for (long t = 0; t < T; t++)
            cof_copy(size, own + t * size, X + sequences.row[first + t] * Q + latent->offset);
    }
    return COF_OK;
}

/* Replaces a block's normal draws, unless they are right. */
static cof_status redraw_block(const cof_fit *fit, const cof_latent *latent, const cof_data *inputs,
                               long rows, cof_random *random, double *X)
{
    const long Q = fit->model->dimension_count;
    const cof_prior_kind *prior = &cof_priors[latent->prior];
    if (prior->is_timed) return draw_sequences(fit, latent, inputs, rows, random, X);
    if (prior->draw_note) cof_note(fit->context, "'%s' %s", latent->name, prior->draw_note);
    for (long n = 0; prior->is_resampled && n < rows; n++)
        cof_copy(latent->size, fit->mean + cof_random_below(random, fit->rows) * Q + latent->offset,
                 X + n * Q + latent->offset);
    return COF_OK;
}

cof_status cof_draw_from_prior(const cof_fit *fit, const cof_data *inputs, long rows,
                               cof_random *random, double *X)
{
    const cof_map *map = fit->maps[0];
    if (map && map->kind->draw)
        return map->kind->draw(map, fit->context, &(cof_points){inputs, .count = rows},
                               &(uint64_t){cof_random_bits(random)}, X);
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count;
    double *z = cof_doubles(&scratch, Q);
    cof_static_prior prior;
    COF_TRY(cof_static_prior_of(&scratch, fit, &prior));
    for (long n = 0; n < rows; n++)
        for (long q = 0; q < Q; q++) {
            z[q] = cof_random_normal(random);
            X[n * Q + q] =
                cof_prior_is_source(prior.densities[q].prior)
                    ? cof_priors[prior.densities[q].prior].draw(&prior.densities[q], random)
                    : prior.mean[q] +
                          cof_dot(q + 1, cof_prior_of_row(&prior, inputs, n)->L + q * Q, z);
        }
    for (long i = 0; i < fit->model->latent_count; i++)
        COF_TRY(redraw_block(fit, &fit->model->latents[i], inputs, rows, random, X));
    return cof_layers_draw(fit, &(cof_points){.data = inputs, .count = rows, .mean = X}, NULL, X);
}
