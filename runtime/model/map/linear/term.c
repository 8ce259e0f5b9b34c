/* The loadings, the intercept and the noise are parameters. */
#include "runtime/model/map/linear/term.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/linear/expect.h"
#include "runtime/model/map/linear/loadings.h"

#include <math.h>

enum { BLOCK = 128 };

static const double STARTING_NOISE = 0.1, LEAST_CURVATURE = 0.05;

typedef struct {
    cof_linear_work work;
    double value[BLOCK];
} worker;

typedef struct {
    cof_term base;
    cof_node node;
    cof_context *context;
    double rows, floor;
    const double *mean_square; /* [D] */
    cof_loadings loadings;
    cof_parameter *intercept;
    cof_parameter *noise; /* [1] or [D]; if full, F [D,D] lower with covariance F F' + floor I */
    double *covariance;   /* the likelihood's noise, [D] or [D,D] */
    cof_likelihood likelihood;
    worker *workers; /* [threads] */
} linear;

static bool is_full(const linear *self) { return self->likelihood.noise_covariance != NULL; }

static cof_linear_weights weights_of(const linear *self)
{
    return (cof_linear_weights){self->loadings.mean, self->intercept->value,
                                self->loadings.variance};
}

static bool can_be_solved(const cof_setup *setup)
{
    const cof_node_spec *spec = setup->node->spec;
    double gaps = !cof_node_block(setup->node, setup->data)->complete;
    cof_sum_ranks(setup->arena->context, 1, &gaps);
    return spec->family == COF_NORMAL && spec->noise != COF_NOISE_FULL &&
           spec->loading_prior == COF_LOADINGS_FREE && !setup->is_sample && gaps == 0;
}

static cof_status add_noise(linear *self, const cof_setup *setup)
{
    const long D = self->node.D;
    const cof_noise noise = self->node.spec->noise;
    const bool full = noise == COF_NOISE_FULL;
    if (full && D >= setup->all->total_rows)
        return COF_FAIL(self->context,
                        "view '%s' has %ld columns and only %ld rows, too few for noise = full; "
                        "use noise = diagonal, with a private latent block for what is left",
                        self->node.view, D, setup->all->total_rows);
    const long count = full ? D * D : noise == COF_NOISE_DIAGONAL ? D : 1;
    self->noise = cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "noise",
                                                                            .count = count,
                                                                            .positive = !full,
                                                                            .floor = self->floor,
                                                                            .held = true});
    self->covariance = cof_doubles(setup->arena, full ? D * D : D);
    self->likelihood.dispersion = self->covariance;
    self->likelihood.noise_covariance = full ? self->covariance : NULL;
    self->base.sums += full ? D * D : D;
    return cof_arena_status(setup->arena);
}

static cof_status create(const cof_setup *setup, cof_term **term)
{
    if (can_be_solved(setup)) return cof_solved_linear_term.create(setup, term);
    cof_arena *arena = setup->arena;
    const cof_node *node = setup->node;
    const long K = node->K, D = node->D;
    linear *self = COF_NEW(arena, linear, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (linear){.base = {.statistics = 1, .sums = 2 * D * K + D, .block = BLOCK},
                     .node = *node,
                     .context = arena->context,
                     .rows = (double)setup->all->total_rows,
                     .mean_square = cof_linear_mean_squares(arena, node, setup->data),
                     .likelihood = {node->spec->family, D, .column = node->layout->column},
                     .workers = COF_NEW(arena, worker, cof_thread_count())};
    *term = &self->base;
    COF_TRY(cof_arena_status(arena));
    const double pooled = cof_sum(D, self->mean_square) / (double)D;
    self->floor = COF_LINEAR_NOISE_FLOOR * pooled;
    COF_TRY(
        cof_loadings_create(&self->loadings, setup, node->spec->family == COF_NORMAL ? pooled : 1));
    self->intercept =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "intercept", .count = D});
    for (int thread = 0; thread < cof_thread_count(); thread++)
        COF_TRY(cof_linear_work_init(&self->workers[thread].work, arena, node, BLOCK));
    return node->spec->family == COF_NORMAL ? add_noise(self, setup) : COF_OK;
}

static cof_status prepare(cof_term *term)
{
    linear *self = (linear *)term;
    const long D = self->node.D;
    cof_loadings_prepare(&self->loadings);
    if (is_full(self)) {
        cof_syrk(COF_N, D, D, 1, self->noise->value, 0, self->covariance);
        cof_add_diagonal(D, self->floor, self->covariance);
    } else if (self->noise) {
        for (long d = 0; d < D; d++)
            self->covariance[d] = self->noise->value[d % self->noise->spec.count];
    }
    return COF_OK;
}

/* -d2 log p / df^2 for a typical cell of column d. */
static double cell_curvature(const linear *self, long d)
{
    const long D = self->node.D;
    const double b = self->intercept->value[d];
    if (self->noise) return 1 / self->covariance[is_full(self) ? d * D + d : d];
    if (self->likelihood.family == COF_POISSON) return fmax(exp(b), LEAST_CURVATURE);
    return fmax(cof_sigmoid(b) * cof_sigmoid(-b), LEAST_CURVATURE);
}

/* The intercept that fits the mean of column d, which is returned too. */
static double start_intercept(linear *self, const cof_rows *all, long d)
{
    const long D = self->node.D;
    double sums[2] = {0};
    for (long n = 0; n < all->count; n++)
        if (!isnan(all->y[n * D + d])) {
            sums[0] += all->y[n * D + d];
            sums[1]++;
        }
    cof_sum_ranks(self->context, 2, sums);
    const double mean = sums[0] / fmax(sums[1], 1), shrunk = (sums[0] + 0.5) / (sums[1] + 1);
    const cof_family family = self->likelihood.family;
    self->intercept->value[d] = family == COF_NORMAL      ? mean
                                : family == COF_BERNOULLI ? log(shrunk / (1 - shrunk))
                                                          : log(shrunk);
    return mean;
}

static void start_noise(linear *self)
{
    const long D = self->node.D;
    const double pooled = cof_sum(D, self->mean_square) / (double)D;
    cof_fill(self->noise->spec.count, is_full(self) ? 0 : STARTING_NOISE * pooled,
             self->noise->value);
    for (long d = 0; d < D && self->node.spec->noise != COF_NOISE_ISOTROPIC; d++) {
        const double variance = STARTING_NOISE * self->mean_square[d] + 2 * self->floor;
        if (is_full(self))
            self->noise->value[d * D + d] = sqrt(variance);
        else
            self->noise->value[d] = variance;
    }
    prepare(&self->base);
}

/* Each loading starts as its column's covariance with its argument, which is near its regression,
 * since the arguments start nearly white. Other links take a cautious share of it. */
static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    (void)random;
    linear *self = (linear *)term;
    const long K = self->node.K, D = self->node.D;
    double *W = self->loadings.slab_mean->value, count = (double)all->count;
    cof_sum_ranks(self->context, 1, &count);
    cof_fill(D * K, 0, W);
    for (long d = 0; d < D; d++) {
        const double mean = start_intercept(self, all, d);
        const double slope = self->likelihood.family == COF_POISSON ? 1 / (2 * mean + 1) : 1;
        for (long n = 0; n < all->count; n++)
            if (!isnan(all->y[n * D + d]))
                cof_axpy(K, slope * (all->y[n * D + d] - mean) / count, all->mean + n * K,
                         W + d * K);
    }
    cof_sum_ranks(self->context, D * K, W);
    if (self->noise) start_noise(self);
    const cof_parameter *variance = self->loadings.slab_variance;
    for (long i = 0; variance && i < D * K; i++)
        variance->value[i] = fmin(1 / (self->rows * cell_curvature(self, i / K)), 0.01);
    cof_loadings_start(&self->loadings);
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    linear *self = (linear *)term;
    const long K = self->node.K, D = self->node.D;
    for (long d = 0; d < D; d++) {
        const double cell = cell_curvature(self, d), step = 1 / sqrt(self->rows * cell);
        self->intercept->step[d] = step;
        cof_loadings_rescale(&self->loadings, d, step);
        for (long k = 0; k < K; k++)
            curvature[k] += cell * cof_square(self->loadings.mean[d * K + k]);
        for (long j = 0; is_full(self) && j < D; j++)
            self->noise->step[d * D + j] = j <= d ? step : 0;
    }
    if (!self->noise || is_full(self)) return;
    const long count = self->noise->spec.count;
    cof_fill(count, sqrt(2 * (double)count / (self->rows * (double)D)), self->noise->step);
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    linear *self = (linear *)term;
    worker *own = &self->workers[rows->thread];
    const cof_linear_weights weights = weights_of(self);
    cof_rows forward = *rows;
    forward.d_mean = forward.d_variance = NULL;
    statistics[0] +=
        cof_linear_expect(&weights, &self->likelihood, &forward, &own->work, own->value, NULL)
            ? cof_sum(rows->count, own->value)
            : NAN;
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    linear *self = (linear *)term;
    *value = statistics[0] + cof_loadings_bound(&self->loadings);
    return isnan(*value) ? COF_NUMERIC : COF_OK;
}

static cof_linear_gradient split(const linear *self, double *sums)
{
    const long K = self->node.K, D = self->node.D;
    return (cof_linear_gradient){sums, sums + 2 * D * K, sums + D * K, sums + 2 * D * K + D};
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    linear *self = (linear *)term;
    worker *own = &self->workers[rows->thread];
    const cof_linear_weights weights = weights_of(self);
    const cof_linear_gradient gradient = split(self, sums);
    cof_linear_expect(&weights, &self->likelihood, rows, &own->work, own->value, &gradient);
}

static void collect(cof_term *term, const double *sums)
{
    linear *self = (linear *)term;
    const long D = self->node.D;
    const cof_linear_gradient total = split(self, (double *)sums);
    cof_loadings_backprop(&self->loadings, total.loadings, total.variance);
    cof_axpy(D, 1, total.intercept, self->intercept->gradient);
    if (is_full(self))
        cof_gemm(COF_N, COF_N, D, D, D, 2, total.noise, self->noise->value, 1,
                 self->noise->gradient);
    else if (self->noise)
        for (long d = 0; d < D; d++)
            self->noise->gradient[d % self->noise->spec.count] += total.noise[d];
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const linear *self = (linear *)term;
    const cof_linear_weights weights = weights_of(self);
    cof_linear_put(&self->node, fit, &weights);
    if (self->loadings.inclusion)
        cof_node_put(&self->node, fit, "inclusion", COF_MATRIX(self->node.D, self->node.K),
                     self->loadings.inclusion);
    if (self->noise) cof_noise_put(&self->node, fit, self->covariance);
    if (self->noise && !is_full(self))
        cof_linear_warn_of_floor(&self->node, self->covariance, self->floor, fit);
    return COF_OK;
}

const cof_term_kind cof_linear_term = {.create = create,
                                       .start = start,
                                       .rescale = rescale,
                                       .prepare = prepare,
                                       .accumulate = accumulate,
                                       .finish = finish,
                                       .backprop = backprop,
                                       .collect = collect,
                                       .publish = publish};
