#include "runtime/model/map/gp/inducing.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

static const double JITTER_SHARE = 1e-6, LEAST_JITTER = 1e-30;

/* Of a lengthscale, and in the arguments' units: long enough that rounding spares the difference.
 */
static const double PROBE = 0.03, LONGEST_PROBE = 3;

static const double LEAST_CURVATURE =
    0.1; /* a point that nothing holds moves as far as the rows spread */

enum { CANDIDATES_A_POINT = 20 };

cof_status cof_inducing_create(cof_inducing *inducing, cof_hyper *hyper, const cof_setup *setup)
{
    const long M = cof_min(setup->node->spec->inducing, setup->data->total_rows);
    *inducing = (cof_inducing){
        .hyper = hyper,
        .M = M,
        .Z = cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "inducing",
                                                                       .count = M * hyper->node.K}),
        .jitter_share = JITTER_SHARE,
        .d_theta = cof_doubles(setup->arena, hyper->size),
        .curvature = cof_doubles(setup->arena, hyper->node.K),
        .pair = cof_doubles(setup->arena, 2 * hyper->node.K),
        .cross = cof_doubles(setup->arena, 2 * M),
        .slopes = cof_doubles(setup->arena, hyper->node.K * (M + 1))};
    return cof_arena_status(setup->arena);
}

/* Draws each point from the candidates [n,K] in proportion to their squared distance from the
 * points so far (k-means++). Once every candidate is taken, further points are moved apart. */
static void draw_points(long M, long K, long n, const double *candidates, double *distance,
                        cof_random *random, double *Z)
{
    cof_fill(n, 1, distance);
    for (long m = 0; m < M; m++) {
        const double total = cof_sum(n, distance);
        double left = total * cof_random_uniform(random), *z = Z + m * K;
        long pick = 0;
        while (pick < n - 1 && (left -= distance[pick]) > 0) pick++;
        if (total == 0) pick = cof_random_below(random, n);
        for (long q = 0; q < K; q++)
            z[q] = candidates[pick * K + q] + (total == 0 ? cof_random_normal(random) / 2 : 0);
        for (long i = 0; i < n; i++)
            distance[i] = fmin(m == 0 ? INFINITY : distance[i],
                               cof_squared_distance(K, candidates + i * K, z));
    }
}

cof_status cof_inducing_start(cof_inducing *inducing, const cof_rows *all, cof_random *random)
{
    cof_context *context = inducing->hyper->context;
    const long M = inducing->M, K = inducing->hyper->node.K, most = CANDIDATES_A_POINT * M;
    COF_SCRATCH(scratch, context);
    long *present = COF_NEW(&scratch, long, all->count);
    double *candidates = cof_doubles(&scratch, most * K), *distance = cof_doubles(&scratch, most);
    COF_TRY(cof_arena_status(&scratch));
    const long count = cof_columns_present(&inducing->hyper->columns, all, present);
    long total = 0;
    const long before = cof_before_rank(context, count, &total), n = cof_min(total, most);
    for (long i = 0; i < n; i++) { /* one from each of n runs of all ranks' rows */
        const long first = i * total / n, length = (i + 1) * total / n - first;
        const long own = first + (length > 1 ? cof_random_below(random, length) : 0) - before;
        if (own >= 0 && own < count) cof_copy(K, all->mean + present[own] * K, candidates + i * K);
    }
    cof_sum_ranks(context, n * K, candidates);
    draw_points(M, K, cof_max(n, 1), candidates, distance, random, inducing->Z->value);
    return COF_OK;
}

cof_status cof_gp_check_memory(const cof_inducing *inducing)
{
    const cof_hyper *hyper = inducing->hyper;
    const long M = inducing->M, groups = hyper->columns.group_count;
    const double each = (double)groups * (double)M * (double)(M + 32) +
                        (double)hyper->columns.width * (double)M + 8.0 * (double)M * (double)M;
    return cof_memory_check(hyper->context, 8 * each * (2 + cof_thread_count()),
                            "the gp map of view '%s', with %ld inducing points and %ld groups of "
                            "columns (by their gaps, or one a column if they are not normal),",
                            hyper->node.view, M, groups);
}

/* An inducing point moves about as freely as a row does. */
void cof_inducing_rescale(cof_inducing *inducing, double rows, double freedom, double *curvature)
{
    const long K = inducing->hyper->node.K;
    cof_hyper_rescale(inducing->hyper, rows, freedom, inducing->curvature);
    cof_axpy(K, 1, inducing->curvature, curvature);
    for (long i = 0; i < inducing->M * K; i++)
        inducing->Z->step[i] = 1 / sqrt(1 + inducing->curvature[i % K]);
}

/* Fills slopes [K,M] with the covariances between df / dx_q at point m and the values u at all
 * points, and the [K] after them with those slopes' variances. Each slope is a difference over a
 * short share of its own lengthscale. */
static void slopes_at(const cof_inducing *inducing, long m)
{
    cof_hyper *hyper = inducing->hyper;
    const long M = inducing->M, K = hyper->node.K;
    const double *Z = inducing->Z->value, variance = inducing->jitter / inducing->jitter_share;
    double *pair = inducing->pair, C[4];
    for (long q = 0; q < K; q++) {
        const double reach = fmin(PROBE * sqrt(variance / hyper->squared_slope[q]), LONGEST_PROBE);
        cof_copy(K, Z + m * K, pair);
        cof_copy(K, Z + m * K, pair + K);
        pair[q] += reach / 2;
        pair[K + q] -= reach / 2;
        cof_covariance_cross(&hyper->covariance, 2, pair, M, Z, inducing->cross);
        for (long j = 0; j < M; j++)
            inducing->slopes[q * M + j] = (inducing->cross[j] - inducing->cross[M + j]) / reach;
        cof_covariance_cross(&hyper->covariance, 2, pair, 2, pair, C);
        inducing->slopes[K * M + q] = (C[0] - C[1] - C[2] + C[3]) / (reach * reach);
    }
}

/* The bound depends on the points only through the span of their kernel functions. Moving point m
 * along q tilts that span by the part of the kernel's slope that lies outside it, whose squared
 * norm is Var(df / dx_q (z_m) | u). The bound resists as it would a jitter of that size. */
void cof_inducing_precondition(const cof_inducing *inducing, const double *inverse,
                               const double *dKuu)
{
    const long M = inducing->M, K = inducing->hyper->node.K;
    for (long m = 0; m < M; m++) {
        slopes_at(inducing, m);
        cof_times_lower(COF_T, K, M, inverse, inducing->slopes);
        for (long q = 0; q < K; q++) {
            const double *explained = inducing->slopes + q * M;
            const double outside = inducing->slopes[K * M + q] - cof_dot(M, explained, explained);
            const double curvature = fmax(-2 * dKuu[m * M + m], 0) * fmax(outside, 0);
            inducing->Z->step[m * K + q] = 1 / sqrt(LEAST_CURVATURE + curvature);
        }
    }
}

cof_status cof_inducing_factor(cof_inducing *inducing, double *inverse)
{
    const long M = inducing->M;
    double *Kuu = inverse;
    cof_covariance_gram(&inducing->hyper->covariance, M, inducing->Z->value, Kuu);
    inducing->jitter = inducing->jitter_share * cof_trace(M, Kuu) / (double)M + LEAST_JITTER;
    cof_add_diagonal(M, inducing->jitter, Kuu);
    if (!cof_cholesky(M, Kuu))
        return COF_FAIL_NUMERIC(inducing->hyper->context,
                                "the inducing points' covariance of view '%s' is singular at these "
                                "parameters",
                                inducing->hyper->node.view);
    cof_lower_inverse(M, Kuu);
    return COF_OK;
}

void cof_inducing_backprop(const cof_inducing *inducing, double *dKuu)
{
    const cof_hyper *hyper = inducing->hyper;
    const long M = inducing->M;
    cof_add_diagonal(M, inducing->jitter_share * cof_trace(M, dKuu) / (double)M, dKuu);
    cof_fill(hyper->size, 0, inducing->d_theta);
    cof_covariance_gram_backprop(&hyper->covariance, M, inducing->Z->value, dKuu,
                                 inducing->Z->gradient, inducing->d_theta);
    cof_hyper_add_gradient(hyper, inducing->d_theta);
}

/* Through the Cholesky factor, dKuu = -L^-T G L^-1 / 2, where G mirrors the lower triangle of pull.
 */
void cof_whitened_backprop(const cof_inducing *inducing, const double *inverse, double *pull)
{
    const long M = inducing->M;
    cof_mirror_lower(M, pull);
    cof_scale(M * M, -0.5, pull);
    cof_sandwich(COF_N, M, inverse, pull);
    cof_inducing_backprop(inducing, pull);
}

void cof_inducing_collect(const cof_inducing *inducing, const double *sums)
{
    const cof_parameter *Z = inducing->Z;
    cof_axpy(Z->spec.count, 1, sums, Z->gradient);
    cof_hyper_add_gradient(inducing->hyper, sums + Z->spec.count);
}
