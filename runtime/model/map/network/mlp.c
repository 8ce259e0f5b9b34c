/* The term of an mlp view. Its one statistic is its value; its sums are the gradients of the
 * weights, and then of each column's noise. */
#include "runtime/model/map/network/mlp.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/dispersion.h"
#include "runtime/model/map/network/net.h"

#include <math.h>

enum { START_ROWS = 1024 };

/* Floors of the noise, as shares of the view's variance. A network could fit one column exactly at
 * the others' cost, so diagonal noise has the higher one. */
static const double ISOTROPIC_FLOOR = 1e-6, DIAGONAL_FLOOR = 1e-3;

typedef struct {
    cof_net_pass pass;
    long first; /* of the rows that the pass holds, with d_out; COF_NONE if it is stale */
} worker;

typedef struct {
    cof_term base;
    cof_context *context;
    cof_node node;
    cof_net net;
    double total_rows;
    cof_parameter *weights;
    cof_dispersion dispersion;
    double *weight_of_output; /* [D] scratch */
    worker *workers;
    int threads;
} mlp;

static const cof_term_kind point_term;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    cof_arena *arena = setup->arena;
    const cof_node *node = setup->node;
    const cof_net net = {node->spec->network, node->K, node->D};
    const int threads = cof_thread_count();
    mlp *self = COF_NEW(arena, mlp, 1);
    worker *workers = COF_NEW(arena, worker, threads);

    COF_TRY(cof_arena_status(arena));
    *self = (mlp){.base = {.kind = setup->uncertain ? NULL : &point_term,
                           .statistics = 1,
                           .sums = cof_net_size(&net) + cof_max(node->D, cof_dispersion_size(node)),
                           .block = cof_net_block(setup->batch)},
                  .context = arena->context,
                  .node = *node,
                  .net = net,
                  .total_rows = (double)setup->all->total_rows,
                  .weight_of_output = cof_doubles(arena, node->D),
                  .workers = workers,
                  .threads = threads};
    *term = &self->base;
    for (int t = 0; t < threads; t++)
        COF_TRY(cof_net_pass_init(&workers[t].pass, arena, &net, self->base.block, true));

    self->weights = cof_parameter_add(
        setup->parameters,
        (cof_parameter_spec){.name = "layers", .count = cof_net_size(&net), .rate = COF_NET_RATE});
    const double floor =
        node->spec->noise == COF_NOISE_ISOTROPIC ? ISOTROPIC_FLOOR : DIAGONAL_FLOOR;
    COF_TRY(cof_dispersion_create(&self->dispersion, setup, floor, false));
    cof_dispersion_rescale(&self->dispersion, self->total_rows);
    return COF_OK;
}

/* Puts evenly spaced rows' means in the pass, and returns the spacing. */
static long take_sample(cof_net_pass *pass, const cof_rows *all, long *count)
{
    const long K = pass->net.inputs;
    *count = cof_min(all->count, pass->capacity);
    const long spacing = all->count / *count;
    for (long n = 0; n < *count; n++) cof_copy(K, all->mean + n * spacing * K, pass->in + n * K);
    return spacing;
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    mlp *self = (mlp *)term;
    const long D = self->node.D;
    COF_SCRATCH(scratch, self->context);
    cof_net_pass pass;
    long count = 0;
    COF_TRY(cof_net_pass_init(&pass, &scratch, &self->net, cof_min(all->count, START_ROWS), false));
    const long spacing = take_sample(&pass, all, &count);
    double *target = pass.d_out;
    for (long n = 0; n < count; n++) cof_copy(D, all->y + n * spacing * D, target + n * D);
    cof_response response;
    COF_TRY(cof_response_of(&scratch, &self->node, count, target, &response));
    for (long i = 0; i < count * D; i++)
        target[i] = isnan(response.Y[i]) ? response.intercept[i % D] : response.Y[i];
    COF_TRY(cof_net_start(&pass, self->context, count, target, random, self->weights->value));

    cof_net_forward(&pass, self->weights->value, count);
    cof_axpy(count * D, -1, pass.out, target);
    const double residual = cof_dot(count * D, target, target) / (double)(count * D);
    const cof_dispersion *noise = &self->dispersion;
    cof_dispersion_start(&self->dispersion, (residual + 9 * noise->floor) / noise->response.unit,
                         false);
    return COF_OK;
}

static cof_status prepare(cof_term *term)
{
    mlp *self = (mlp *)term;
    cof_dispersion_prepare(&self->dispersion);
    for (int t = 0; t < self->threads; t++) self->workers[t].first = COF_NONE;
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    mlp *self = (mlp *)term;
    cof_net_pass *pass = &self->workers[0].pass;
    const long K = self->node.K, D = self->node.D;
    long count = 0;
    take_sample(pass, all, &count);
    cof_net_forward(pass, self->weights->value, count);
    double *of_output = self->weight_of_output;
    for (long d = 0; d < D; d++) of_output[d] = cof_dispersion_weight(&self->dispersion, d);
    cof_net_steps(pass, of_output, self->total_rows, self->weights->step);
    for (long i = 0; i < count * K; i++)
        curvature[i % K] += cof_square(pass->d_in[i]) / (double)count;
    prepare(term);
}

/* Runs the network at x = mean + sd z, and leaves in d_out the gradient of the value returned. */
static double evaluate(mlp *self, const cof_rows *rows)
{
    worker *own = &self->workers[rows->thread];
    cof_net_pass *pass = &own->pass;
    const long K = self->node.K, D = self->node.D;
    cof_copy(rows->count * K, rows->mean, pass->in);
    for (long n = 0; rows->variance && n < rows->count; n++) {
        cof_random random = cof_random_seeded(rows->draw, (uint64_t)(rows->first + n));
        for (long i = n * K; i < (n + 1) * K; i++)
            pass->in[i] += sqrt(rows->variance[i]) * cof_random_normal(&random);
    }
    cof_net_forward(pass, self->weights->value, rows->count);
    own->first = rows->first;
    double value = 0;
    for (long n = 0; n < rows->count; n++) {
        const cof_likelihood row =
            cof_likelihood_at(&self->dispersion.likelihood, rows->offsets, n);
        value += cof_likelihood_expect(&row, rows->y + n * D, pass->out + n * D, NULL,
                                       pass->d_out + n * D, NULL);
    }
    return value;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    statistics[0] += evaluate((mlp *)term, rows);
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    *value = statistics[0] + cof_dispersion_prior(&((mlp *)term)->dispersion);
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    mlp *self = (mlp *)term;
    worker *own = &self->workers[rows->thread];
    cof_net_pass *pass = &own->pass;
    const long D = self->node.D;
    /* A thread's share of a minibatch is still in its pass. */
    if (own->first != rows->first || pass->rows != rows->count) evaluate(self, rows);
    for (long n = 0; self->dispersion.size > 0 && n < rows->count; n++) {
        const cof_likelihood row =
            cof_likelihood_at(&self->dispersion.likelihood, rows->offsets, n);
        cof_likelihood_expect_cells(&row,
                                    &(cof_cells){rows->y + n * D, pass->out + n * D,
                                                 .d_dispersion = sums + self->weights->spec.count});
    }
    cof_net_backward(pass, sums);
    for (long i = 0; i < rows->count * self->node.K; i++) {
        rows->d_mean[i] = pass->d_in[i];
        /* dx / dvariance = z / (2 sd) = (x - mean) / (2 variance) */
        if (rows->variance && rows->variance[i] > 0)
            rows->d_variance[i] =
                pass->d_in[i] * (pass->in[i] - rows->mean[i]) / (2 * rows->variance[i]);
    }
}

static void collect(cof_term *term, const double *sums)
{
    mlp *self = (mlp *)term;
    const long size = self->weights->spec.count;
    cof_axpy(size, 1, sums, self->weights->gradient);
    cof_dispersion_collect(&self->dispersion, sums + size);
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const mlp *self = (const mlp *)term;
    const cof_folder folder = cof_node_folder(&self->node, fit);
    cof_net_put(&self->net, self->weights->value, &folder);
    cof_dispersion_put(&self->node, fit, self->dispersion.values);
    return cof_archive_status(fit);
}

#define STEPS                                                                                      \
    .create = create, .start = start, .rescale = rescale, .prepare = prepare,                      \
    .accumulate = accumulate, .finish = finish, .backprop = backprop, .collect = collect,          \
    .publish = publish

static const cof_term_kind point_term = {STEPS};
const cof_term_kind cof_mlp_term = {.stochastic = true, STEPS};
