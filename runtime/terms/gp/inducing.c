#include "runtime/terms/gp/inducing.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

static const double JITTER_SHARE = 1e-6, LEAST_JITTER = 1e-30;

enum { CANDIDATES_A_POINT = 20 };

cof_status cof_inducing_create(cof_inducing *inducing, const cof_hyper *hyper,
                               const cof_setup *setup)
{
    const long M = cof_min(setup->part->statement->inducing, setup->data->total_rows);
    *inducing = (cof_inducing){
        .hyper = hyper,
        .M = M,
        .Z = cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "inducing",
                                                                       .count = M * hyper->part.K}),
        .jitter_share = JITTER_SHARE,
        .d_theta = cof_doubles(setup->arena, hyper->size)};
    return cof_arena_status(setup->arena);
}

static double squared_distance(long K, const double *x, const double *z)
{
    double sum = 0;
    for (long q = 0; q < K; q++) sum += cof_square(x[q] - z[q]);
    return sum;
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
            distance[i] =
                fmin(m == 0 ? INFINITY : distance[i], squared_distance(K, candidates + i * K, z));
    }
}

cof_status cof_inducing_start(cof_inducing *inducing, const cof_rows *all, cof_random *random)
{
    cof_context *context = inducing->hyper->context;
    const long M = inducing->M, K = inducing->hyper->part.K, most = CANDIDATES_A_POINT * M;
    COF_SCRATCH(scratch, context);
    long *present = COF_NEW(&scratch, long, all->count);
    double *candidates = cof_doubles(&scratch, most * K), *distance = cof_doubles(&scratch, most);
    COF_TRY(cof_arena_status(&scratch));
    const long count = cof_columns_present(&inducing->hyper->columns, all, present);
    const long n = cof_min(count, most);
    for (long i = 0; i < n; i++) {
        const long row = present[count == n ? i : cof_random_below(random, count)];
        cof_copy(K, all->mean + row * K, candidates + i * K);
    }
    double *Z = inducing->Z->value;
    draw_points(M, K, cof_max(n, 1), candidates, distance, random, Z);
    for (long m = 0; context->ranks && m < M; m++) /* each rank gives its share of the points */
        if (m % context->ranks->count != context->ranks->rank) cof_fill(K, 0, Z + m * K);
    cof_sum_ranks(context, M * K, Z);
    return COF_OK;
}

void cof_inducing_covariance(cof_inducing *inducing, double *Kuu)
{
    const long M = inducing->M;
    cof_covariance_gram(&inducing->hyper->covariance, M, inducing->Z->value, Kuu);
    inducing->jitter = inducing->jitter_share * cof_trace(M, Kuu) / (double)M + LEAST_JITTER;
    cof_add_diagonal(M, inducing->jitter, Kuu);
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
