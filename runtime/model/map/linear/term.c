/* The loadings, the intercept and the noise are parameters. */
#include "runtime/model/map/linear/term.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/dispersion.h"
#include "runtime/model/map/linear/expect.h"
#include "runtime/model/map/linear/loadings.h"

#include <math.h>

enum { BLOCK = 128 };

static const double STARTING_NOISE = 0.1; /* of a column's mean square */

typedef struct {
    cof_linear_work work;
    double value[BLOCK];
} worker;

typedef struct {
    cof_term base;
    cof_node node;
    cof_context *context;
    double rows;
    cof_loadings loadings;
    cof_parameter *intercept;
    cof_dispersion dispersion;
    worker *workers; /* [threads] */
} linear;

static cof_linear_weights weights_of(const linear *self)
{
    return (cof_linear_weights){self->loadings.mean, self->intercept->value,
                                self->loadings.variance, NULL};
}

static bool can_be_solved(const cof_setup *setup)
{
    const cof_node_spec *spec = setup->node->spec;
    const bool gaps =
        cof_any_rank(setup->arena->context, !cof_node_block(setup->node, setup->data)->complete);
    return spec->family->is_gaussian && spec->noise != COF_NOISE_FULL &&
           spec->loading_prior == COF_LOADINGS_FREE && !setup->is_sample && !gaps;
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
                     .workers = COF_NEW(arena, worker, cof_thread_count())};
    *term = &self->base;
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_dispersion_create(&self->dispersion, setup, COF_LINEAR_NOISE_FLOOR, true));
    COF_TRY(cof_loadings_create(&self->loadings, setup, self->dispersion.response.unit));
    self->base.sums += self->dispersion.size;
    self->intercept =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "intercept", .count = D});
    for (int thread = 0; thread < cof_thread_count(); thread++)
        COF_TRY(cof_linear_work_init(&self->workers[thread].work, arena, node, BLOCK));
    return COF_OK;
}

static cof_status prepare(cof_term *term)
{
    linear *self = (linear *)term;
    cof_loadings_prepare(&self->loadings);
    cof_dispersion_prepare(&self->dispersion);
    return COF_OK;
}

/* Each loading starts as the covariance of its column's working response with its argument, which
 * is near its regression, since the arguments start nearly white. */
static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    (void)random;
    linear *self = (linear *)term;
    const long K = self->node.K, D = self->node.D;
    double *W = self->loadings.slab_mean->value, count = (double)all->count;
    cof_sum_ranks(self->context, 1, &count);
    cof_fill(D * K, 0, W);
    COF_SCRATCH(scratch, self->context);
    cof_response response;
    COF_TRY(cof_response_of(&scratch, &self->node, all->count, all->y, &response));
    cof_copy(D, response.intercept, self->intercept->value);
    for (long i = 0; i < all->count * D; i++)
        if (!isnan(response.Y[i]))
            cof_axpy(K, (response.Y[i] - response.intercept[i % D]) / count, all->mean + i / D * K,
                     W + i % D * K);
    cof_sum_ranks(self->context, D * K, W);
    cof_dispersion_start(&self->dispersion, STARTING_NOISE, true);
    const cof_parameter *variance = self->loadings.slab_variance;
    for (long i = 0; variance && i < D * K; i++)
        variance->value[i] =
            fmin(1 / (self->rows * cof_dispersion_weight(&self->dispersion, i / K)), 0.01);
    cof_loadings_start(&self->loadings);
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    linear *self = (linear *)term;
    const long K = self->node.K, D = self->node.D;
    for (long d = 0; d < D; d++) {
        const double cell = cof_dispersion_weight(&self->dispersion, d),
                     step = 1 / sqrt(self->rows * cell);
        self->intercept->step[d] = step;
        cof_loadings_rescale(&self->loadings, d, step);
        for (long k = 0; k < K; k++)
            curvature[k] += cell * cof_square(self->loadings.mean[d * K + k]);
    }
    cof_dispersion_rescale(&self->dispersion, self->rows);
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    linear *self = (linear *)term;
    worker *own = &self->workers[rows->thread];
    const cof_linear_weights weights = weights_of(self);
    cof_rows forward = *rows;
    forward.d_mean = forward.d_variance = NULL;
    statistics[0] += cof_linear_expect(&weights, &self->dispersion.likelihood, &forward, &own->work,
                                       own->value, NULL)
                         ? cof_sum(rows->count, own->value)
                         : NAN;
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    linear *self = (linear *)term;
    *value = statistics[0] + cof_loadings_bound(&self->loadings) +
             cof_dispersion_prior(&self->dispersion);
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
    cof_linear_expect(&weights, &self->dispersion.likelihood, rows, &own->work, own->value,
                      &gradient);
}

static void collect(cof_term *term, const double *sums)
{
    linear *self = (linear *)term;
    const long D = self->node.D;
    const cof_linear_gradient total = split(self, (double *)sums);
    cof_loadings_backprop(&self->loadings, total.loadings, total.variance);
    cof_axpy(D, 1, total.intercept, self->intercept->gradient);
    cof_dispersion_collect(&self->dispersion, total.noise);
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const linear *self = (linear *)term;
    const cof_linear_weights weights = weights_of(self);
    cof_linear_put(&self->node, fit, &weights);
    if (self->loadings.inclusion)
        cof_node_save(&self->node, fit, &COF_INCLUSION, self->loadings.inclusion);
    const cof_dispersion *noise = &self->dispersion;
    cof_dispersion_put(&self->node, fit, noise->values);
    if (cof_likelihood_is_additive(&noise->likelihood) && !noise->likelihood.noise_covariance)
        cof_linear_warn_of_floor(&self->node, noise->values, noise->floor, fit);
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
