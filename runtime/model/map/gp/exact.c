/* The exact GP: each column is N(0, K + noise I) over the rows that have it. The rows are coupled,
 * so they come all at once, and the one statistic is the value itself. On a minibatch it is the
 * marginal likelihood of that batch. The sums are d_theta, then the noise's gradient. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/gp/fitted.h"
#include "runtime/model/map/gp/gp.h"
#include "runtime/model/map/gp/shifted.h"

#include <math.h>

/* A map that was trained on minibatches predicts from this many rows, or from one batch. */
enum { KEPT_ROWS = 512 };

/* One group of columns over its n rows. */
typedef struct {
    const cof_hyper *hyper;
    const cof_columns *columns;
    cof_shifted system;
    long n, *listed;
    double *X;     /* [n,K] */
    double *Y, *R; /* [width,n] the columns, and (K + noise I)^-1 times each */
} group_system;

typedef struct {
    cof_term base;
    cof_hyper hyper;
    group_system group;
    long batch;
    double freedom;
    double *dK, *weight; /* [n,n] and [noises] scratch */
    double *group_dX;    /* [n,K] scratch */
    double *dX, *sums;   /* [N,K] and [base.sums]: accumulate leaves them for backprop */
    double *curvature;   /* [K] scratch */
} exact_term;

static cof_status system_init(group_system *group, cof_arena *arena, const cof_hyper *hyper,
                              const cof_columns *columns, long N, bool for_posterior)
{
    const double matrices = for_posterior ? 5 + 2 * (double)columns->group_count : 3;
    COF_TRY(cof_memory_check(hyper->context, 8 * matrices * (double)N * (double)N,
                             "the exact gp of view '%s' over %ld rows (a number of inducing points "
                             "would need far less)",
                             hyper->node.view, N));
    *group = (group_system){.hyper = hyper,
                            .columns = columns,
                            .listed = COF_NEW(arena, long, N),
                            .X = cof_doubles(arena, N * hyper->node.K),
                            .Y = cof_doubles(arena, columns->width * N),
                            .R = cof_doubles(arena, columns->width * N)};
    const long noises = columns->group_count == columns->D ? 1 : hyper->noise.parameter->spec.count;
    return cof_shifted_init(&group->system, arena, N, noises, for_posterior);
}

static bool system_solve(group_system *own, const cof_rows *rows, long g)
{
    const cof_columns *columns = own->columns;
    const cof_column_group *group = &columns->groups[g];
    const cof_noise_run run = cof_hyper_noise(own->hyper, group);
    const long K = own->hyper->node.K, width = columns->width;
    const double *Y = columns->root ? columns->root + rows->first * width : rows->y;
    long n = 0;
    for (long row = 0; row < rows->count; row++)
        if (cof_columns_observed(columns, rows, row, g)) own->listed[n++] = row;
    for (long i = 0; i < n; i++) {
        const long row = own->listed[i];
        cof_copy(K, rows->mean + row * K, own->X + i * K);
        for (long j = 0; j < group->width; j++)
            own->Y[j * n + i] =
                Y[row * width + (columns->root ? j : columns->order[group->first + j])];
    }
    own->n = n;
    cof_covariance_gram(&own->hyper->covariance, n, own->X, own->system.matrix);
    if (!cof_shifted_factor(&own->system, n, run.count,
                            own->hyper->noise.parameter->value + run.first))
        return false;
    cof_shifted_solve(&own->system, group->width, own->Y, own->R);
    return true;
}

static cof_status singular(const cof_hyper *hyper)
{
    return COF_FAIL_NUMERIC(hyper->context,
                            "the covariance of view '%s' is singular at these parameters",
                            hyper->node.view);
}

static cof_status create(const cof_setup *setup, cof_term **term)
{
    cof_arena *arena = setup->arena;
    exact_term *self = COF_NEW(arena, exact_term, 1);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_hyper_create(&self->hyper, setup));
    const long N = setup->batch > 0 ? setup->batch : setup->data->rows, K = setup->node->K;
    COF_TRY(system_init(&self->group, arena, &self->hyper, &self->hyper.columns, N, false));
    self->base = (cof_term){.statistics = 1,
                            .sums = self->hyper.size + self->hyper.noise.parameter->spec.count};
    self->batch = setup->batch;
    self->freedom = (double)N / 2;
    self->dK = cof_doubles(arena, N * N);
    self->weight = cof_doubles(arena, self->hyper.noise.parameter->spec.count);
    self->group_dX = cof_doubles(arena, N * K);
    self->dX = cof_doubles(arena, N * K);
    self->sums = cof_doubles(arena, self->base.sums);
    self->curvature = cof_doubles(arena, K);
    *term = &self->base;
    return cof_arena_status(arena);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    return cof_hyper_start(&((exact_term *)term)->hyper, all, random);
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    exact_term *self = (exact_term *)term;
    cof_hyper_rescale(&self->hyper, (double)all->count, fmax(self->freedom, 1), self->curvature);
    cof_axpy(self->hyper.node.K, 1, self->curvature, curvature);
}

static cof_status prepare(cof_term *term)
{
    cof_hyper_read(&((exact_term *)term)->hyper);
    return COF_OK;
}

/* With r = (K + s I)^-1 y, a column gives -(n log 2 pi + log |K + s I| + y'r) / 2, and
 * dK = (r r' - (K + s I)^-1) / 2. */
static double add_group(exact_term *self, const cof_column_group *group)
{
    const group_system *own = &self->group;
    const cof_noise_run run = cof_hyper_noise(&self->hyper, group);
    const long n = own->n, K = self->hyper.node.K, length = run.span * n;
    const double D = run.multiplicity;
    double value = 0, *d_noise = self->sums + self->hyper.size + run.first;
    for (long j = 0; j < run.count; j++) {
        const double *r = own->R + j * length, trace = own->system.trace[j];
        value -= D / 2 * ((double)n * COF_LOG_2PI + own->system.logdet[j]);
        value -= cof_dot(length, own->Y + j * length, r) / 2;
        d_noise[j] += (cof_dot(length, r, r) - D * trace) / 2;
        self->freedom += D * ((double)n - own->system.noise[j] * trace) / (double)own->columns->D;
    }
    cof_syrk(COF_T, n, group->width, 0.5, own->R, 0, self->dK);
    cof_fill(run.count, -D / 2, self->weight);
    cof_shifted_add_inverses(&own->system, self->weight, self->dK);

    double *dX = self->hyper.node.spec->dimension_count > 0 ? self->group_dX : NULL;
    cof_fill(n * K, 0, self->group_dX);
    cof_covariance_gram_backprop(&self->hyper.covariance, n, own->X, self->dK, dX, self->sums);
    for (long i = 0; dX && i < n; i++) cof_axpy(K, 1, dX + i * K, self->dX + own->listed[i] * K);
    return value;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    exact_term *self = (exact_term *)term;
    const cof_columns *columns = &self->hyper.columns;
    self->freedom = 0;
    cof_fill(rows->count * self->hyper.node.K, 0, self->dX);
    cof_fill(term->sums, 0, self->sums);
    for (long g = 0; g < columns->group_count && !isnan(*statistics); g++)
        *statistics +=
            system_solve(&self->group, rows, g) ? add_group(self, &columns->groups[g]) : NAN;
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    *value = *statistics;
    return isfinite(*value) ? COF_OK : singular(&((exact_term *)term)->hyper);
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    const exact_term *self = (exact_term *)term;
    if (rows->d_mean) cof_copy(rows->count * self->hyper.node.K, self->dX, rows->d_mean);
    cof_axpy(term->sums, 1, self->sums, sums);
}

static void collect(cof_term *term, const double *sums)
{
    const cof_hyper *hyper = &((exact_term *)term)->hyper;
    cof_hyper_add_gradient(hyper, sums);
    cof_axpy(hyper->noise.parameter->spec.count, 1, sums + hyper->size,
             hyper->noise.parameter->gradient);
}

/* The rows that the map predicts from: those that are present, thinned evenly to `most`. */
static cof_status keep_rows(const cof_hyper *hyper, cof_arena *arena, const cof_rows *all,
                            long most, cof_rows *kept)
{
    const long K = hyper->node.K, D = hyper->node.D;
    long *present = COF_NEW(arena, long, all->count);
    COF_TRY(cof_arena_status(arena));
    const long count = cof_columns_present(&hyper->columns, all, present), n = cof_min(count, most);
    *kept = *all;
    if (n == all->count) return COF_OK;
    double *X = cof_doubles(arena, n * K), *Y = cof_doubles(arena, n * D);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < n; i++) {
        cof_copy(K, all->mean + present[i * count / n] * K, X + i * K);
        cof_copy(D, all->y + present[i * count / n] * D, Y + i * D);
    }
    *kept = (cof_rows){.count = n, .mean = X, .y = Y};
    return COF_OK;
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    exact_term *self = (exact_term *)term;
    COF_SCRATCH(scratch, self->hyper.context);
    cof_rows kept;
    cof_columns columns;
    group_system own;
    cof_gp_posterior posterior;
    const long most = self->batch > 0 ? cof_max(self->batch, KEPT_ROWS) : all->count;
    COF_TRY(keep_rows(&self->hyper, &scratch, all, most, &kept));
    const long M = kept.count;
    COF_TRY(cof_columns_unreduced(&self->hyper.columns, &scratch, &columns));
    COF_TRY(system_init(&own, &scratch, &self->hyper, &columns, M, true));
    COF_TRY(cof_gp_posterior_init(&posterior, &scratch, &self->hyper, M, kept.mean));

    cof_hyper_read(&self->hyper);
    for (long g = 0; g < columns.group_count; g++) {
        const cof_column_group *group = &columns.groups[g];
        if (!system_solve(&own, &kept, g)) return singular(&self->hyper);
        cof_copy(own.n, own.system.eigenvalues, posterior.eigenvalues + g * M);
        for (long i = 0; i < own.n; i++) {
            for (long j = 0; j < group->width; j++)
                posterior.weights[(group->first + j) * M + own.listed[i]] = own.R[j * own.n + i];
            for (long j = 0; j < own.n; j++)
                posterior.basis[(g * M + i) * M + own.listed[j]] = own.system.matrix[i * own.n + j];
        }
    }
    return cof_gp_publish(&self->hyper, &posterior, fit);
}

const cof_term_kind cof_exact_gp_term = {.create = create,
                                         .start = start,
                                         .rescale = rescale,
                                         .prepare = prepare,
                                         .accumulate = accumulate,
                                         .finish = finish,
                                         .backprop = backprop,
                                         .collect = collect,
                                         .publish = publish};
