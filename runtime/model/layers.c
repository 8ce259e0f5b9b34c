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

static double log_ratio_at(double h, double mean, double sd)
{
    return (h * h - cof_square((h - mean) / sd)) / 2 - log(sd);
}

cof_status cof_layers_log_ratio(const cof_fit *fit, const cof_points *points, double *log_ratio)
{
    for (long i = 0; i < fit->model->latent_count; i++) {
        if (!fit->layers[i]) continue;
        COF_SCRATCH(scratch, fit->context);
        const long D = fit->layers[i]->node.D;
        conditional given;
        COF_TRY(condition(&scratch, fit->layers[i], points, true, &given));
        for (long j = 0; j < points->count * D; j++)
            log_ratio[j / D] +=
                log_ratio_at(points->mean[place_of(fit->model, i, j)], given.mean[j], given.sd[j]);
    }
    return COF_OK;
}

/* With z = (h - mean) / sd, a dimension's log density has the gradient -z a + (z^2 - 1) b, where a
 * is the gradient of h - mean over sd, and b that of log sd. Its information is a a' + 2 b b'. */
static cof_status expand_layer(const cof_fit *fit, long block, cof_expansion *at)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_map *layer = fit->layers[block];
    const long Q = fit->model->dimension_count, D = layer->node.D;
    const long offset = fit->model->latents[block].offset, *parent = layer->node.spec->dimensions;
    const bool with_slopes = at->gradient || at->integrated;
    const long P = with_slopes ? layer->node.spec->dimension_count : 0;
    double *X = cof_doubles(&scratch, (P + 1) * Q), *slopes = cof_doubles(&scratch, 2 * D * Q);
    double *curvature = cof_doubles(&scratch, Q * Q);
    COF_TRY(cof_arena_status(&scratch));
    for (long k = 0; k <= P; k++) cof_copy(Q, at->mean, X + k * Q);
    for (long k = 0; k < P; k++) X[(k + 1) * Q + parent[k]] += DIFFERENCE;
    const cof_points nearby = {at->data, at->n, P + 1, .one_row = true, .mean = X};
    conditional given;
    COF_TRY(condition(&scratch, layer, &nearby, true, &given));
    for (long d = 0; d < D; d++) {
        const double h = at->mean[offset + d], sd = given.sd[d], z = (h - given.mean[d]) / sd;
        double *a = slopes + 2 * d * Q, *b = a + Q;
        at->value += log_ratio_at(h, given.mean[d], sd);
        a[offset + d] = 1 / sd;
        for (long k = 0; k < P; k++) {
            a[parent[k]] = (given.mean[d] - given.mean[(k + 1) * D + d]) / (DIFFERENCE * sd);
            b[parent[k]] = M_SQRT2 * log(given.sd[(k + 1) * D + d] / sd) / DIFFERENCE;
        }
        if (!at->gradient) continue;
        at->gradient[offset + d] += h;
        cof_axpy(Q, -z, a, at->gradient);
        cof_axpy(Q, (z * z - 1) / M_SQRT2, b, at->gradient);
    }
    if (!with_slopes) return COF_OK;
    cof_syrk(COF_T, Q, 2 * D, 1, slopes, 0, curvature);
    for (long q = offset; q < offset + D; q++) curvature[q * Q + q] -= 1;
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
