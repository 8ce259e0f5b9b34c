#include "runtime/model/layers.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

static const double DIFFERENCE = 1e-5; /* of a parent, for the slopes of a layer's moments */

bool cof_layers_take_input(const cof_model *model, long slot)
{
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        for (long i = 0; cof_latent_is_hidden(l) && i < l->node.input_count; i++)
            if (slot == COF_NONE || l->node.inputs[i] == slot) return true;
    return false;
}

cof_status cof_layer_moments(const cof_map *layer, cof_context *context, const cof_points *points,
                             double *mean, double *sd)
{
    const long D = layer->node.D;
    COF_TRY(cof_map_at(layer, context, points, mean, sd));
    for (long i = 0; sd && i < points->count * D; i++)
        sd[i] = sqrt(sd[i] + layer->likelihood.dispersion[i % D]);
    return COF_OK;
}

typedef struct {
    double *mean, *sd; /* [count,size] */
} conditional;

static cof_status condition(cof_arena *arena, const cof_map *layer, const cof_points *points,
                            bool with_sd, conditional *given)
{
    const long size = points->count * layer->node.D;
    *given = (conditional){cof_doubles(arena, size), with_sd ? cof_doubles(arena, size) : NULL};
    COF_TRY(cof_arena_status(arena));
    return cof_layer_moments(layer, arena->context, points, given->mean, given->sd);
}

/* Where entry j of a block's [count,size] stands in [count,Q]. */
static long place_of(const cof_model *model, long block, long j)
{
    const cof_latent *latent = &model->latents[block];
    return j / latent->size * model->dimension_count + latent->offset + j % latent->size;
}

cof_status cof_layers_draw(const cof_fit *fit, const cof_points *points, const bool *kept,
                           double *X)
{
    for (long i = 0; i < fit->model->latent_count; i++) {
        if (!fit->layers[i]) continue;
        COF_SCRATCH(scratch, fit->context);
        conditional given;
        COF_TRY(condition(&scratch, fit->layers[i], points, true, &given));
        for (long j = 0; j < points->count * fit->layers[i]->node.D; j++) {
            const long at = place_of(fit->model, i, j);
            if (!kept || !kept[at % fit->model->dimension_count])
                X[at] = given.mean[j] + given.sd[j] * X[at];
        }
    }
    return COF_OK;
}

/* L [size,size], with L L' = the correlation of a block's residuals. */
static cof_status factor_residuals(cof_arena *arena, const cof_fit *fit, long block, double **L)
{
    const cof_latent *latent = &fit->model->latents[block];
    const long D = latent->size, Q = fit->model->dimension_count;
    *L = cof_doubles(arena, D * D);
    COF_TRY(cof_arena_status(arena));
    for (long d = 0; d < D; d++)
        cof_copy(D, fit->correlation + (latent->offset + d) * Q + latent->offset, *L + d * D);
    return cof_cholesky(D, *L) ? COF_OK
                               : COF_FAIL(fit->context,
                                          "the residuals of '%s' are perfectly "
                                          "correlated; merge two of its dimensions",
                                          latent->name);
}

/* Returns the log ratio at h [D]. white [2,D] receives L^-1 h, and L^-1 (h - mean) / sd. */
static double log_ratio_at(long D, const double *L, const double *h, const double *mean,
                           const double *sd, double *white)
{
    double value = 0, *z = white + D;
    for (long d = 0; d < D; d++) {
        white[d] = (h[d] - cof_dot(d, L + d * D, white)) / L[d * D + d];
        z[d] = ((h[d] - mean[d]) / sd[d] - cof_dot(d, L + d * D, z)) / L[d * D + d];
        value += (white[d] * white[d] - z[d] * z[d]) / 2 - log(sd[d]);
    }
    return value;
}

cof_status cof_layers_log_ratio(const cof_fit *fit, const cof_points *points, double *log_ratio)
{
    for (long i = 0; i < fit->model->latent_count; i++) {
        if (!fit->layers[i]) continue;
        COF_SCRATCH(scratch, fit->context);
        const long D = fit->layers[i]->node.D;
        double *L = NULL, *white = cof_doubles(&scratch, 2 * D);
        conditional given;
        COF_TRY(factor_residuals(&scratch, fit, i, &L));
        COF_TRY(condition(&scratch, fit->layers[i], points, true, &given));
        for (long j = 0; j < points->count * D; j += D)
            log_ratio[j / D] += log_ratio_at(D, L, points->mean + place_of(fit->model, i, j),
                                             given.mean + j, given.sd + j, white);
    }
    return COF_OK;
}

/* With z = L^-1 (h - mean) / sd, a dimension's log density has the gradient -z a + (z^2 - 1) b,
 * where a is the gradient of z at a fixed sd, and b that of log sd, which is 0 unless L = I. Its
 * information is a a' + 2 b b'. What stands for it has the gradient -c L^-1 h, for c that of L^-1
 * h.
 */
static cof_status expand_layer(const cof_fit *fit, long block, cof_expansion *at)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_map *layer = fit->layers[block];
    const long Q = fit->model->dimension_count, D = layer->node.D;
    const long offset = fit->model->latents[block].offset, *parent = layer->node.spec->dimensions;
    const bool with_slopes = at->gradient || at->integrated;
    const long P = with_slopes ? layer->node.spec->dimension_count : 0;
    double *X = cof_doubles(&scratch, (P + 1) * Q), *a = cof_doubles(&scratch, 3 * D * Q);
    double *curvature = cof_doubles(&scratch, Q * Q), *white = cof_doubles(&scratch, 2 * D), *L;
    COF_TRY(factor_residuals(&scratch, fit, block, &L));
    for (long k = 0; k <= P; k++) cof_copy(Q, at->mean, X + k * Q);
    for (long k = 0; k < P; k++) X[(k + 1) * Q + parent[k]] += DIFFERENCE;
    const cof_points nearby = {at->data, at->n, P + 1, .one_row = true, .mean = X};
    conditional given;
    COF_TRY(condition(&scratch, layer, &nearby, true, &given));
    at->value += log_ratio_at(D, L, at->mean + offset, given.mean, given.sd, white);
    if (!with_slopes) return COF_OK;
    double *b = a + D * Q, *c = b + D * Q; /* each [D,Q] */
    for (long d = 0; d < D; d++) {
        const double sd = given.sd[d];
        a[d * Q + offset + d] = 1 / sd;
        c[d * Q + offset + d] = 1;
        for (long k = 0, moved = D + d; k < P; k++, moved += D) {
            a[d * Q + parent[k]] = (given.mean[d] - given.mean[moved]) / (DIFFERENCE * sd);
            b[d * Q + parent[k]] = M_SQRT2 * log(given.sd[moved] / sd) / DIFFERENCE;
        }
    }
    cof_solve_left(COF_N, D, Q, L, a);
    cof_solve_left(COF_N, D, Q, L, c);
    for (long d = 0; at->gradient && d < D; d++) {
        const double z = white[D + d];
        cof_axpy(Q, white[d], c + d * Q, at->gradient);
        cof_axpy(Q, -z, a + d * Q, at->gradient);
        cof_axpy(Q, (z * z - 1) / M_SQRT2, b + d * Q, at->gradient);
    }
    cof_syrk(COF_T, Q, 2 * D, 1, a, 0, curvature);
    cof_syrk(COF_T, Q, D, -1, c, 1, curvature);
    if (at->gradient) cof_axpy(Q * Q, 1, curvature, at->curvature);
    if (at->integrated) at->value -= cof_dot(Q * Q, curvature, at->covariance) / 2;
    return COF_OK;
}

cof_status cof_layers_expand(const cof_fit *fit, cof_expansion *at)
{
    for (long i = 0; i < fit->model->latent_count; i++)
        if (fit->layers[i]) COF_TRY(expand_layer(fit, i, at));
    return COF_OK;
}

cof_status cof_layers_follow(const cof_fit *fit, const cof_points *from, const cof_points *to,
                             long held, bool stretch, double *X)
{
    for (long i = 0; i < fit->model->latent_count; i++) {
        if (!fit->layers[i]) continue;
        COF_SCRATCH(scratch, fit->context);
        conditional before, after;
        COF_TRY(condition(&scratch, fit->layers[i], from, stretch, &before));
        COF_TRY(condition(&scratch, fit->layers[i], to, stretch, &after));
        for (long j = 0; j < to->count * fit->layers[i]->node.D; j++) {
            const long at = place_of(fit->model, i, j);
            const double growth = stretch ? after.sd[j] / before.sd[j] : 1;
            if (at % fit->model->dimension_count != held)
                X[at] = after.mean[j] + growth * (from->mean[at] - before.mean[j]);
        }
    }
    return COF_OK;
}
