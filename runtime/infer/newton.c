#include "runtime/infer/newton.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/evidence.h"
#include "runtime/infer/prior.h"

#include <math.h>

enum { MOST_ITERATIONS = 60, MOST_HALVINGS = 30 };
static const double GAIN_TOLERANCE = 1e-5;     /* nats that a further step promises */
static const double VARIANCE_TOLERANCE = 1e-3; /* relative */
static const double STARTING_VARIANCE = 1e-2;
static const double DIFFERENCE = 1e-4; /* the step of a curved map's Jacobian */

struct cof_newton {
    const cof_fit *fit;
    const cof_data *data;
    long Q;
    cof_evidence evidence;
    bool has_sources;
    const cof_density *densities; /* [Q] */
    double *site;                 /* [Q] the precision that each source's prior last gave */

    long n;           /* the row in hand */
    const double **y; /* [node_count] its cells of each part that is not quadratic, or NULL */
    double *base_precision, *base_shift; /* [Q,Q], [Q] all that is quadratic */
    double *gradient, *curvature;        /* [Q], [Q,Q] of the objective in the mean */
    double *precision, *step, *trial;    /* [Q,Q], [Q], [Q] */
    double *previous;                    /* [Q,Q] the covariance before an iteration */

    /* Sized for the largest node. */
    double *X, *d_x, *own;                 /* [K + 1,K], [K], [K,K] */
    double *F, *J;                         /* [K + 1,D], [D,K] */
    double *f_variance, *d_f, *d_variance; /* [D] */
};

cof_status cof_newton_new(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                          cof_newton **newton)
{
    const cof_model *model = fit->model;
    const long Q = model->dimension_count;
    long K = 0, D = 0;
    for (long s = 0; s < model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (!map || cof_map_is_linear_normal(map)) continue;
        K = cof_max(K, map->node.K);
        D = cof_max(D, map->node.D);
    }
    cof_newton *self = *newton = COF_NEW(arena, cof_newton, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (cof_newton){.fit = fit, .data = data, .Q = Q};
    for (long i = 0; i < model->latent_count; i++)
        self->has_sources |= cof_prior_is_source(model->latents[i].prior);
    cof_static_prior prior = {0};
    if (self->has_sources) COF_TRY(cof_static_prior_of(arena, fit, &prior));
    self->densities = prior.densities;
    self->site = cof_doubles(arena, Q);
    self->y = COF_NEW(arena, const double *, model->node_count);
    self->base_precision = cof_doubles(arena, Q * Q);
    self->base_shift = cof_doubles(arena, Q);
    self->gradient = cof_doubles(arena, Q);
    self->curvature = cof_doubles(arena, Q * Q);
    self->precision = cof_doubles(arena, Q * Q);
    self->step = cof_doubles(arena, Q);
    self->trial = cof_doubles(arena, Q);
    self->previous = cof_doubles(arena, Q * Q);
    self->X = cof_doubles(arena, (K + 1) * K);
    self->d_x = cof_doubles(arena, K);
    self->own = cof_doubles(arena, K * K);
    self->F = cof_doubles(arena, (K + 1) * D);
    self->J = cof_doubles(arena, D * K);
    self->f_variance = cof_doubles(arena, D);
    self->d_f = cof_doubles(arena, D);
    self->d_variance = cof_doubles(arena, D);
    return cof_evidence_gather(arena, fit, data, &self->evidence);
}

/* One evaluation of the objective at q, with its derivatives in the mean if they are wanted. */
typedef struct {
    const double *mean, *covariance;
    bool derivatives;
    double value;
} evaluation;

/* From d_x [K], the Jacobian J [D,K], which it destroys, and the likelihood's d_variance [D]. */
static void add_derivatives(cof_newton *self, const cof_node *node)
{
    const long K = node->K, latents = node->spec->dimension_count;
    const long *at = node->spec->dimensions;
    for (long d = 0; d < node->D; d++)
        cof_scale(K, sqrt(fmax(0, -2 * self->d_variance[d])), self->J + d * K);
    cof_syrk(COF_T, K, node->D, 1, self->J, 0, self->own); /* J' diag(-2 d_variance) J */
    for (long k = 0; k < latents; k++) {
        self->gradient[at[k]] += self->d_x[k];
        for (long l = 0; l < latents; l++)
            self->curvature[at[k] * self->Q + at[l]] += self->own[k * K + l];
    }
}

static void add_linear(cof_newton *self, const cof_map *map, const double *y, evaluation *at)
{
    const cof_linear_weights *weights = cof_map_weights(map);
    const long K = map->node.K, D = map->node.D, latents = map->node.spec->dimension_count;
    const long *dimension = map->node.spec->dimensions;
    const double *W = weights->loadings;
    cof_fill(K * K, 0, self->own);
    for (long k = 0; k < latents; k++)
        for (long l = 0; l < latents; l++)
            self->own[k * K + l] = at->covariance[dimension[k] * self->Q + dimension[l]];
    cof_gemm(COF_N, COF_N, D, K, K, 1, W, self->own, 0, self->J); /* W covariance */
    for (long d = 0; d < D; d++) {
        self->F[d] = weights->intercept[d] + cof_dot(K, W + d * K, self->X);
        self->f_variance[d] = fmax(0, cof_dot(K, W + d * K, self->J + d * K));
    }
    at->value += cof_likelihood_expect(&map->likelihood, y, self->F, self->f_variance, self->d_f,
                                       self->d_variance);
    if (!at->derivatives) return;
    cof_gemv(COF_T, D, K, 1, W, self->d_f, 0, self->d_x);
    cof_copy(D * K, W, self->J);
    add_derivatives(self, &map->node);
}

static cof_status add_curved(cof_newton *self, const cof_map *map, const double *y, evaluation *at)
{
    const long K = map->node.K, D = map->node.D, latents = map->node.spec->dimension_count;
    double value = 0;
    const cof_rows row = {
        .count = 1, .mean = self->X, .y = y, .d_mean = at->derivatives ? self->d_x : NULL};
    if (latents == 0) { /* inputs alone: there is no slope to find, and a prediction costs less */
        COF_TRY(map->kind->predict(map, self->fit->context, &row, self->F, self->f_variance));
        at->value +=
            cof_likelihood_expect(&map->likelihood, y, self->F, self->f_variance, NULL, NULL);
        return COF_OK;
    }
    COF_TRY(map->kind->expect(map, self->fit->context, &row, &value));
    at->value += value;
    if (!at->derivatives) return COF_OK;

    for (long k = 0; k < latents; k++) {
        cof_copy(K, self->X, self->X + (k + 1) * K);
        self->X[(k + 1) * K + k] += DIFFERENCE;
    }
    const cof_rows nearby = {.count = latents + 1, .mean = self->X};
    COF_TRY(map->kind->predict(map, self->fit->context, &nearby, self->F, NULL));
    for (long d = 0; d < D; d++)
        for (long k = 0; k < K; k++)
            self->J[d * K + k] =
                k < latents ? (self->F[(k + 1) * D + d] - self->F[d]) / DIFFERENCE : 0;
    cof_likelihood_expect(&map->likelihood, y, self->F, NULL, NULL, self->d_variance);
    add_derivatives(self, &map->node);
    return COF_OK;
}

/* Under tails lighter than normal the curvature grows as variance^(shape / 2 - 1), and the two
 * would swing ever wider. Moving its logarithm 2 / shape of the way cancels that. */
static void add_source(cof_newton *self, long q, evaluation *at)
{
    const cof_density *density = &self->densities[q];
    const cof_expected prior =
        cof_density_expect(density, at->mean[q], at->covariance[q * self->Q + q]);
    at->value += prior.value;
    if (!at->derivatives) return;
    const double curvature = fmax(-2 * prior.d_variance, 0) + 1e-6; /* tails may be straight */
    self->site[q] *= pow(curvature / self->site[q], 2 / fmax(density->shape, 2));
    self->gradient[q] += prior.d_mean;
    self->curvature[q * self->Q + q] += self->site[q];
}

/* Leaves out what depends on the covariance alone. */
static cof_status evaluate(cof_newton *self, evaluation *at)
{
    const cof_model *model = self->fit->model;
    const long Q = self->Q;
    at->value = self->evidence.constant[self->n];
    for (long q = 0; q < Q; q++) {
        const double pull = cof_dot(Q, self->base_precision + q * Q, at->mean);
        at->value += at->mean[q] * (self->base_shift[q] - 0.5 * pull);
        if (at->derivatives) self->gradient[q] = self->base_shift[q] - pull;
    }
    if (at->derivatives) cof_copy(Q * Q, self->base_precision, self->curvature);
    for (long q = 0; self->has_sources && q < Q; q++)
        if (cof_prior_is_source(self->densities[q].prior)) add_source(self, q, at);
    for (long s = 0; s < model->node_count; s++) {
        const cof_map *map = self->fit->maps[s];
        if (!self->y[s]) continue;
        cof_node_arguments(&map->node, self->data, self->n, 1, at->mean, self->X);
        if (cof_map_weights(map))
            add_linear(self, map, self->y[s], at);
        else
            COF_TRY(add_curved(self, map, self->y[s], at));
    }
    return COF_OK;
}

/* Moves the mean along self->step as far as the objective rises, if at all. */
static cof_status climb(cof_newton *self, double *mean, const double *covariance, double value,
                        bool *moved)
{
    *moved = false;
    for (int halvings = 0; !*moved && halvings < MOST_HALVINGS; halvings++) {
        cof_copy(self->Q, mean, self->trial);
        cof_axpy(self->Q, ldexp(1, -halvings), self->step, self->trial);
        evaluation at = {.mean = self->trial, .covariance = covariance};
        COF_TRY(evaluate(self, &at));
        *moved = at.value > value;
    }
    if (*moved) cof_copy(self->Q, self->trial, mean);
    return COF_OK;
}

static cof_status invert(cof_newton *self, double *covariance, double *logdet)
{
    cof_copy(self->Q * self->Q, self->precision, covariance);
    if (cof_invert_spd(self->Q, covariance, logdet)) return COF_OK;
    return COF_FAIL(self->fit->context,
                    "row '%s' is too far from the training rows for its latents to be inferred; "
                    "check its values and their units",
                    self->data->ids[self->n]);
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
    COF_TRY(invert(self, covariance, logdet));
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
        evaluation at = {.mean = mean, .covariance = covariance, .derivatives = true};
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

/* The objective takes a curved map's uncertainty as E log p, as training does. A density takes it
 * as log E p, which for normal noise adds the variances. */
static cof_status widen_noise(cof_newton *self, const cof_map *map, const double *y,
                              const double *mean, double *log_mass)
{
    const cof_rows row = {.count = 1, .mean = self->X};
    cof_node_arguments(&map->node, self->data, self->n, 1, mean, self->X);
    COF_TRY(map->kind->predict(map, self->fit->context, &row, self->F, self->f_variance));
    *log_mass += cof_likelihood_marginal(&map->likelihood, y, self->F, self->f_variance) -
                 cof_likelihood_expect(&map->likelihood, y, self->F, self->f_variance, NULL, NULL);
    return COF_OK;
}

/* The objective at the mean, less half the trace of curvature times covariance for each term that
 * took no expectation, plus q's entropy. */
static cof_status measure(cof_newton *self, const double *mean, const double *covariance,
                          double logdet, double *log_mass)
{
    const long Q = self->Q, nodes = self->fit->model->node_count;
    evaluation at = {.mean = mean, .covariance = covariance};
    COF_TRY(evaluate(self, &at));
    *log_mass = at.value + 0.5 * ((double)Q * (1 + COF_LOG_2PI) - logdet);

    cof_copy(Q * Q, self->base_precision, self->curvature);
    at.derivatives = true;
    for (long s = 0; s < nodes; s++) {
        const cof_map *map = self->fit->maps[s];
        if (!self->y[s] || cof_map_weights(map)) continue;
        COF_TRY(widen_noise(self, map, self->y[s], mean, log_mass));
        cof_node_arguments(&map->node, self->data, self->n, 1, mean, self->X);
        COF_TRY(add_curved(self, map, self->y[s], &at));
    }
    *log_mass -= 0.5 * cof_dot(Q * Q, self->curvature, covariance);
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

    bool variational = newton->has_sources, curved = false;
    for (long s = 0; s < newton->fit->model->node_count; s++) {
        const cof_map *map = newton->fit->maps[s];
        const bool quadratic = !map || cof_map_is_linear_normal(map);
        newton->y[s] = quadratic ? NULL : cof_row_cells(&map->node, newton->data, n);
        if (newton->y[s]) *(cof_map_weights(map) ? &variational : &curved) = true;
    }
    double logdet = 0;
    if (variational || curved) {
        COF_TRY(iterate(newton, variational, mean, covariance, &logdet));
    } else {
        cof_copy(Q * Q, newton->base_precision, newton->precision);
        COF_TRY(invert(newton, covariance, &logdet));
        cof_gemv(COF_N, Q, Q, 1, covariance, newton->base_shift, 0, mean);
    }
    return log_mass ? measure(newton, mean, covariance, logdet, log_mass) : COF_OK;
}
