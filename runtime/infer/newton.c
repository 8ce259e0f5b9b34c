#include "runtime/infer/newton.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/prior.h"
#include "runtime/model/layers.h"

#include <math.h>

enum { MOST_ITERATIONS = 60, MOST_HALVINGS = 30 };
static const double GAIN_TOLERANCE = 1e-5;     /* nats that a further step promises */
static const double VARIANCE_TOLERANCE = 1e-3; /* relative */
static const double STARTING_VARIANCE = 1e-2;

struct cof_newton {
    const cof_fit *fit;
    const cof_data *data;
    long Q;
    cof_evidence evidence;
    bool has_sources;
    const cof_density *densities; /* [Q] */
    double *site;                 /* [Q] the precision that each source's prior last gave */

    long n;         /* the row in hand */
    bool *expanded; /* [node_count] it has cells of a node that gives no exact evidence */
    double *base_precision, *base_shift; /* [Q,Q], [Q] all that is quadratic */
    double *gradient, *curvature;        /* [Q], [Q,Q] of the objective in the mean */
    double *precision, *step, *trial;    /* [Q,Q], [Q], [Q] */
    double *previous;                    /* [Q,Q] the covariance before an iteration */
    double *work;                        /* for any node's expansion */

    bool has_kept;
    double *kept, kept_logdet; /* [2,Q,Q] a precision and its inverse */
};

cof_status cof_newton_new(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                          bool for_density, cof_newton **newton)
{
    const cof_model *model = fit->model;
    const long Q = model->dimension_count;
    cof_newton *self = *newton = COF_NEW(arena, cof_newton, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (cof_newton){.fit = fit, .data = data, .Q = Q};
    for (long i = 0; i < model->latent_count; i++)
        self->has_sources |= cof_prior_is_source(model->latents[i].prior);
    cof_static_prior prior = {0};
    if (self->has_sources) COF_TRY(cof_static_prior_of(arena, fit, &prior));
    self->densities = prior.densities;
    self->site = cof_doubles(arena, Q);
    self->kept = cof_doubles(arena, 2 * Q * Q);
    self->expanded = COF_NEW(arena, bool, model->node_count);
    self->base_precision = cof_doubles(arena, Q * Q);
    self->base_shift = cof_doubles(arena, Q);
    self->gradient = cof_doubles(arena, Q);
    self->curvature = cof_doubles(arena, Q * Q);
    self->precision = cof_doubles(arena, Q * Q);
    self->step = cof_doubles(arena, Q);
    self->trial = cof_doubles(arena, Q);
    self->previous = cof_doubles(arena, Q * Q);
    bool *partial = COF_NEW(arena, bool, data->rows);
    self->evidence = (cof_evidence){.precision = cof_doubles(arena, data->rows * Q * Q),
                                    .shift = cof_doubles(arena, data->rows * Q),
                                    .constant = cof_doubles(arena, data->rows),
                                    .at_mean = for_density,
                                    .partial = partial};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < model->node_count; s++)
        for (long n = 0; fit->maps[s] && fit->maps[s]->node.D > 0 && n < data->rows; n++)
            partial[n] |= !cof_row_cells(&fit->maps[s]->node, data, n);
    long size = 0;
    for (long s = 0; s < model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || !cof_node_block(&map->node, data)->values) continue;
        if (map->kind->evidence)
            COF_TRY(map->kind->evidence(map, fit->context, data, &self->evidence));
        else
            size = cof_max(size, cof_expansion_size(&map->node));
    }
    self->work = cof_doubles(arena, size);
    return cof_arena_status(arena);
}

/* Under tails lighter than normal the curvature grows as variance^(shape / 2 - 1), and the two
 * would swing ever wider. Moving its logarithm 2 / shape of the way cancels that. */
static void add_source(cof_newton *self, long q, cof_expansion *at)
{
    const cof_density *density = &self->densities[q];
    const cof_expected prior =
        cof_density_expect(density, at->mean[q], at->covariance[q * self->Q + q]);
    at->value += prior.value;
    if (!at->gradient) return;
    const double curvature = fmax(-2 * prior.d_variance, 0) + 1e-6; /* tails may be straight */
    self->site[q] *= pow(curvature / self->site[q], 2 / fmax(density->shape, 2));
    self->gradient[q] += prior.d_mean;
    self->curvature[q * self->Q + q] += self->site[q];
}

/* Leaves out what depends on the covariance alone. */
static cof_status evaluate(cof_newton *self, cof_expansion *at)
{
    const cof_model *model = self->fit->model;
    const long Q = self->Q;
    at->data = self->data;
    at->n = self->n;
    at->work = self->work;
    at->value = self->evidence.constant[self->n];
    for (long q = 0; q < Q; q++) {
        const double pull = cof_dot(Q, self->base_precision + q * Q, at->mean);
        at->value += at->mean[q] * (self->base_shift[q] - 0.5 * pull);
        if (at->gradient) self->gradient[q] = self->base_shift[q] - pull;
    }
    if (at->gradient) cof_copy(Q * Q, self->base_precision, self->curvature);
    for (long q = 0; self->has_sources && q < Q; q++)
        if (cof_prior_is_source(self->densities[q].prior)) add_source(self, q, at);
    for (long s = 0; s < model->node_count; s++) {
        const cof_map *map = self->fit->maps[s];
        if (self->expanded[s]) COF_TRY(map->kind->expand(map, self->fit->context, at));
    }
    return cof_layers_expand(self->fit, at);
}

/* Moves the mean along self->step as far as the objective rises, if at all. */
static cof_status climb(cof_newton *self, double *mean, const double *covariance, double value,
                        bool *moved)
{
    *moved = false;
    for (int halvings = 0; !*moved && halvings < MOST_HALVINGS; halvings++) {
        cof_copy(self->Q, mean, self->trial);
        cof_axpy(self->Q, ldexp(1, -halvings), self->step, self->trial);
        cof_expansion at = {.mean = self->trial, .covariance = covariance};
        COF_TRY(evaluate(self, &at));
        *moved = at.value > value;
    }
    if (*moved) cof_copy(self->Q, self->trial, mean);
    return COF_OK;
}

static cof_status invert(cof_newton *self, const double *precision, double *covariance,
                         double *logdet)
{
    cof_copy(self->Q * self->Q, precision, covariance);
    if (cof_invert_spd(self->Q, covariance, logdet)) return COF_OK;
    return COF_FAIL(self->fit->context,
                    "row '%s' is too far from the training rows for its latents to be inferred; "
                    "check its values and their units",
                    self->data->ids[self->n]);
}

/* Rows with the same gaps have the same precision, so the last inverse is kept. */
static cof_status invert_exactly(cof_newton *self, double *covariance, double *logdet)
{
    const long size = self->Q * self->Q;
    bool same = self->has_kept;
    for (long i = 0; same && i < size; i++) same = self->kept[i] == self->base_precision[i];
    if (!same) {
        cof_copy(size, self->base_precision, self->kept);
        COF_TRY(invert(self, self->kept, self->kept + size, &self->kept_logdet));
        self->has_kept = true;
    }
    cof_copy(size, self->kept + size, covariance);
    *logdet = self->kept_logdet;
    return COF_OK;
}

/* Sets the covariance from the curvature, halfway if `damped`; says whether it has settled. */
static cof_status update_covariance(cof_newton *self, bool damped, double *covariance,
                                    double *logdet, bool *settled)
{
    const long Q = self->Q;
    const double keep = damped ? 0.4 : 0;
    for (long i = 0; i < Q * Q; i++)
        self->precision[i] = keep * self->precision[i] + (1 - keep) * self->curvature[i];
    cof_copy(Q * Q, covariance, self->previous);
    COF_TRY(invert(self, self->precision, covariance, logdet));
    *settled = true;
    for (long i = 0; i < Q * Q; i += Q + 1)
        *settled &= fabs(covariance[i] - self->previous[i]) < VARIANCE_TOLERANCE * covariance[i];
    return COF_OK;
}

/* Newton steps in the mean. If the objective depends on the covariance, that must settle too. */
static cof_status iterate(cof_newton *self, bool variational, double *mean, double *covariance,
                          double *logdet)
{
    const long Q = self->Q;
    cof_fill(Q * Q, 0, covariance);
    cof_add_diagonal(Q, STARTING_VARIANCE, covariance);
    cof_fill(Q, 1, self->site);
    for (int iteration = 0; iteration < MOST_ITERATIONS; iteration++) {
        cof_expansion at = {.mean = mean,
                            .covariance = covariance,
                            .gradient = self->gradient,
                            .curvature = self->curvature};
        bool settled = false, moved = false;
        COF_TRY(evaluate(self, &at));
        COF_TRY(
            update_covariance(self, variational && iteration > 3, covariance, logdet, &settled));
        cof_gemv(COF_N, Q, Q, 1, covariance, self->gradient, 0, self->step);
        if (0.5 * cof_dot(Q, self->step, self->gradient) > GAIN_TOLERANCE)
            COF_TRY(climb(self, mean, self->previous, at.value, &moved));
        if (!moved && (settled || !variational)) break;
    }
    return COF_OK;
}

/* The objective's average over q, plus q's entropy. */
static cof_status measure(cof_newton *self, const double *mean, const double *covariance,
                          double logdet, double *log_mass)
{
    const long Q = self->Q;
    cof_expansion at = {.mean = mean, .covariance = covariance, .integrated = true};
    COF_TRY(evaluate(self, &at));
    *log_mass = at.value - 0.5 * cof_dot(Q * Q, self->base_precision, covariance) +
                0.5 * ((double)Q * (1 + COF_LOG_2PI) - logdet);
    return COF_OK;
}

cof_status cof_newton_fit(cof_newton *newton, long n, const cof_row_prior *prior, double *mean,
                          double *covariance, double *log_mass)
{
    const long Q = newton->Q;
    newton->n = n;
    cof_copy(Q * Q, prior->precision, newton->base_precision);
    cof_axpy(Q * Q, 1, newton->evidence.precision + n * Q * Q, newton->base_precision);
    cof_copy(Q, prior->shift, newton->base_shift);
    cof_axpy(Q, 1, newton->evidence.shift + n * Q, newton->base_shift);

    bool variational = newton->has_sources, curved = cof_model_is_deep(newton->fit->model);
    for (long s = 0; s < newton->fit->model->node_count; s++) {
        const cof_map *map = newton->fit->maps[s];
        newton->expanded[s] =
            map && !map->kind->evidence && cof_row_cells(&map->node, newton->data, n);
        if (newton->expanded[s])
            *(map->kind->accuracy == COF_ESTIMATE ? &curved : &variational) = true;
    }
    double logdet = 0;
    if (variational || curved) {
        COF_TRY(iterate(newton, variational, mean, covariance, &logdet));
    } else {
        COF_TRY(invert_exactly(newton, covariance, &logdet));
        cof_gemv(COF_N, Q, Q, 1, covariance, newton->base_shift, 0, mean);
    }
    return log_mass ? measure(newton, mean, covariance, logdet, log_mass) : COF_OK;
}
