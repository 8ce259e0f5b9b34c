#include "runtime/train/gradient/runner.h"

#include "runtime/base/vector.h"
#include "runtime/model/family/likelihood.h"

#include <math.h>

static bool has_uncertain_argument(const cof_node *node)
{
    for (long k = 0; k < node->spec->dimension_count; k++) {
        const cof_latent *latent = node->model->latents;
        while (node->spec->dimensions[k] >= latent->offset + latent->size) latent++;
        if (!latent->is_point) return true;
    }
    return false;
}

static cof_status node_of_prior(const cof_setup *setup, cof_runner *runner)
{
    const cof_latent *latent = setup->latent;
    long *dimensions = COF_NEW(setup->arena, long, latent->size);
    COF_TRY(cof_arena_status(setup->arena));
    for (long k = 0; k < latent->size; k++) dimensions[k] = latent->offset + k;
    runner->arguments = (cof_node_spec){.dimension_count = latent->size, .dimensions = dimensions};
    runner->node = (cof_node){.model = setup->model, .spec = &runner->arguments, .K = latent->size};
    return COF_OK;
}

cof_status cof_runner_create(cof_setup setup, const cof_term_kind *kind, cof_runner *runner)
{
    *runner = (cof_runner){.is_prior = !setup.node, .context = setup.arena->context};
    if (!kind || (setup.node && setup.node->D == 0)) return COF_OK;
    if (setup.node) {
        runner->node = *setup.node;
        setup.node = &runner->node;
        if (setup.node->spec->view == COF_NONE)
            runner->child = &setup.model->latents[setup.node->spec->latent];
    } else {
        COF_TRY(node_of_prior(&setup, runner));
    }
    runner->uncertain = setup.uncertain = has_uncertain_argument(&runner->node);
    COF_TRY(kind->create(&setup, &runner->term));

    const cof_term *term = runner->term;
    if (term->block == 0 && setup.node && setup.arena->context->ranks)
        return COF_FAIL(setup.arena->context,
                        "view '%s' couples every pair of rows, so it cannot be spread over ranks; "
                        "fit it in one process, or give a gp map a number of inducing points",
                        setup.node->view);
    const long rows = setup.batch > 0 ? setup.batch : setup.data->rows;
    const long threads = term->block > 0 ? cof_thread_count() : 1;
    runner->kind = term->kind ? term->kind : kind;
    runner->block = term->block > 0 ? term->block : rows;
    runner->statistics = cof_doubles(setup.arena, term->statistics);
    const long sums = term->sums + (term->gains_from_ties ? runner->node.K : 0);
    runner->sums = cof_doubles(setup.arena, sums);
    runner->curvature = cof_doubles(setup.arena, runner->node.K);
    runner->pooled = cof_doubles(setup.arena, runner->node.K + 1);
    runner->scratch = cof_doubles(setup.arena, threads * 4 * runner->block * runner->node.K);
    if (runner->child)
        runner->child_scratch =
            cof_doubles(setup.arena, threads * 4 * runner->block * runner->node.D);
    COF_TRY(cof_reducer_init(&runner->forward, setup.arena, term->statistics));
    return cof_reducer_init(&runner->backward, setup.arena, sums);
}

/* Fills mean and variance [count,K], which the rows then point to. */
static cof_rows gather(const cof_runner *runner, const cof_moments *moments, long first, long count,
                       double *mean, double *variance)
{
    const cof_node *node = &runner->node;
    const long at = first * moments->Q;
    cof_rows rows = {.first = first, .count = count, .draw = moments->draw, .mean = mean};
    cof_node_arguments(node, moments->data, first, count, moments->mean + at, mean);
    if (variance) {
        cof_node_arguments(node, NULL, first, count, moments->variance + at, variance);
        rows.variance = variance;
    }
    if (runner->is_prior || runner->child) return rows;
    rows.y = cof_node_block(node, moments->data)->values + first * node->D;
    const double *offsets = cof_node_offsets(node, moments->data);
    if (offsets) rows.offsets = offsets + first;
    return rows;
}

/* Fills cells [2,count,D] with a hidden child's means and variances, for the rows to point to. */
static void gather_child(const cof_latent *child, const cof_moments *moments, double *cells,
                         cof_rows *rows)
{
    const long D = child->size;
    rows->y = cells;
    rows->y_variance = cells + rows->count * D;
    for (long n = 0; n < rows->count; n++) {
        const long at = (rows->first + n) * moments->Q + child->offset;
        cof_copy(D, moments->mean + at, cells + n * D);
        cof_copy(D, moments->variance + at, cells + (rows->count + n) * D);
    }
}

static void scatter_child(const cof_latent *child, const cof_rows *rows, double weight,
                          const cof_moments *moments)
{
    const long D = child->size;
    for (long n = 0; n < rows->count; n++) {
        const long at = (rows->first + n) * moments->Q + child->offset;
        cof_axpy(D, weight, rows->d_y + n * D, moments->d_mean + at);
        cof_axpy(D, weight, rows->d_y_variance + n * D, moments->d_variance + at);
    }
}

cof_status cof_runner_rows(const cof_runner *runner, cof_arena *arena, const cof_moments *moments,
                           cof_rows *rows)
{
    const long N = moments->data->rows, K = runner->node.K;
    double *mean = cof_doubles(arena, N * K);
    double *variance = runner->uncertain ? cof_doubles(arena, N * K) : NULL;
    double *cells = runner->child ? cof_doubles(arena, 2 * N * runner->node.D) : NULL;
    COF_TRY(cof_arena_status(arena));
    *rows = gather(runner, moments, 0, N, mean, variance);
    if (cells) gather_child(runner->child, moments, cells, rows);
    return COF_OK;
}

static bool is_tied(const cof_runner *runner, const cof_moments *moments)
{
    return moments->tied && runner->term->gains_from_ties;
}

static bool has_cells(const cof_node *node, const double *values, long n)
{
    for (long d = 0; d < node->D; d++)
        if (!values || !isnan(values[n * node->D + d])) return true; /* a hidden block has all */
    return false;
}

static void pool_variances(const cof_runner *runner, const cof_moments *moments)
{
    const cof_node *node = &runner->node;
    const double *values = cof_node_block(node, moments->data)->values;
    const long Q = moments->Q;
    double sums[Q + 1];
    cof_fill(Q + 1, 0, sums);
    for (long n = 0; n < moments->data->rows; n++) {
        if (!has_cells(node, values, n)) continue;
#pragma omp simd
        for (long q = 0; q < Q; q++) sums[q] += moments->variance[n * Q + q];
        sums[Q]++;
    }
    cof_sum_ranks(runner->context, Q + 1, sums);
    cof_node_arguments(node, NULL, 0, 1, sums, runner->pooled);
    runner->pooled[node->K] = fmax(sums[Q], 1);
    cof_scale(node->K, 1 / runner->pooled[node->K], runner->pooled);
}

static void pool_variances_backprop(const cof_runner *runner, const cof_moments *moments)
{
    const cof_node *node = &runner->node;
    const double *values = cof_node_block(node, moments->data)->values;
    const long Q = moments->Q;
    double each[Q];
    cof_fill(Q, 0, each);
    cof_node_scatter(node, 1, runner->sums + runner->term->sums, each);
    cof_scale(Q, 1 / runner->pooled[node->K], each);
    for (long n = 0; n < moments->data->rows; n++) {
        if (!has_cells(node, values, n)) continue;
#pragma omp simd
        for (long q = 0; q < Q; q++) moments->d_variance[n * Q + q] += each[q];
    }
}

typedef struct {
    const cof_runner *runner;
    const cof_moments *moments;
    double weight;
} call;

static double *scratch_of(const cof_runner *runner, int thread, int which)
{
    return runner->scratch + (4L * thread + which) * runner->block * runner->node.K;
}

static cof_rows block_of(const call *own, int thread, long first, long count)
{
    const cof_runner *runner = own->runner;
    const bool tied = is_tied(runner, own->moments);
    cof_rows rows = gather(runner, own->moments, first, count, scratch_of(runner, thread, 0),
                           runner->uncertain && !tied ? scratch_of(runner, thread, 1) : NULL);
    rows.tied = tied;
    if (tied) rows.variance = runner->pooled;
    rows.thread = thread;
    if (runner->child) {
        const long size = runner->block * runner->node.D;
        double *cells = runner->child_scratch + 4L * thread * size;
        gather_child(runner->child, own->moments, cells, &rows);
        rows.d_y = cells + 2 * size;
        rows.d_y_variance = cells + 3 * size;
    }
    return rows;
}

static void accumulate(void *closure, int thread, long first, long count, double *statistics)
{
    const call *own = closure;
    const cof_rows rows = block_of(own, thread, first, count);
    own->runner->kind->accumulate(own->runner->term, &rows, statistics);
}

static void backprop(void *closure, int thread, long first, long count, double *sums)
{
    const call *own = closure;
    const cof_runner *runner = own->runner;
    const long size = count * runner->node.K, at = first * own->moments->Q;
    cof_rows rows = block_of(own, thread, first, count);
    rows.d_mean = scratch_of(runner, thread, 2);
    cof_fill(size, 0, rows.d_mean);
    if (rows.tied) {
        rows.d_variance = sums + runner->term->sums;
    } else if (rows.variance) {
        rows.d_variance = scratch_of(runner, thread, 3);
        cof_fill(size, 0, rows.d_variance);
    }
    runner->kind->backprop(runner->term, &rows, sums);
    if (runner->child) scatter_child(runner->child, &rows, own->weight, own->moments);
    cof_scale(size, own->weight, rows.d_mean);
    cof_node_scatter(&runner->node, count, rows.d_mean, own->moments->d_mean + at);
    if (!rows.d_variance || rows.tied) return;
    cof_scale(size, own->weight, rows.d_variance);
    cof_node_scatter(&runner->node, count, rows.d_variance, own->moments->d_variance + at);
}

static cof_status prepare(cof_runner *runner)
{
    return runner->kind->prepare ? runner->kind->prepare(runner->term) : COF_OK;
}

static cof_status finish(cof_runner *runner)
{
    return runner->kind->finish(runner->term, runner->statistics, &runner->value);
}

/* Factorisations of a few hundred unknowns gain nothing from threads, but terms can share them. */
static cof_status each_term(long count, cof_runner *const *runners,
                            cof_status (*step)(cof_runner *))
{
    long beside = 0;
    int status = COF_OK;
    for (long i = 0; i < count; i++) {
        if (runners[i]->term->self_contained)
            beside++;
        else
            COF_TRY(step(runners[i]));
    }
#pragma omp parallel for schedule(dynamic) reduction(max : status) if (beside > 0)
    for (long i = 0; i < count; i++)
        if (runners[i]->term->self_contained) status = (int)cof_max(status, step(runners[i]));
    return (cof_status)status;
}

cof_status cof_runners_run(long count, cof_runner *const *runners, const cof_moments *moments,
                           double weight, bool differentiate)
{
    const long N = moments->data->rows;
    COF_TRY(each_term(count, runners, prepare));
    for (long i = 0; i < count; i++) {
        cof_runner *s = runners[i];
        if (is_tied(s, moments)) pool_variances(s, moments);
        cof_reduce(&s->forward, N, s->term->block, accumulate, &(call){s, moments, weight},
                   s->statistics);
        if (weight != 1) cof_scale(s->term->statistics, weight, s->statistics);
    }
    COF_TRY(each_term(count, runners, finish));
    for (long i = 0; differentiate && i < count; i++) {
        cof_runner *s = runners[i];
        cof_reduce(&s->backward, N, s->term->block, backprop, &(call){s, moments, weight}, s->sums);
        if (weight != 1) cof_scale(s->term->sums, weight, s->sums);
        if (is_tied(s, moments)) pool_variances_backprop(s, moments);
        if (s->kind->collect) s->kind->collect(s->term, s->sums);
    }
    return COF_OK;
}
