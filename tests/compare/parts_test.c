/* Folds, metrics, neighbours and jobs, each against a plainer route to the same answer. */
#include "driver/compare/folds.h"
#include "driver/compare/jobs.h"
#include "driver/compare/metric.h"
#include "driver/compare/neighbours.h"
#include "driver/compare/ridge.h"
#include "driver/stack/weights.h"
#include "runtime/base/linalg.h"
#include "tests/support/support.h"

#include <signal.h>
#include <string.h>

enum { N = 60 };

START_TEST(folds_keep_sequences_and_groups_whole)
{
    for (uint64_t seed = 0; seed < 20; seed++) {
        cof_random random = cof_random_seeded(seed, 1);
        long sequence[N], group[N], size[4] = {0};
        for (long n = 0; n < N; n++) {
            sequence[n] = n / 3;
            group[n] = n % 7 == 0 ? cof_random_below(&random, 5) : -1;
        }
        split made;
        const ordering order = {N, sequence, group, NULL};
        ASSERT_OK(split_at_random(&arena, &order, NULL, 4, seed, &made));
        bool whole = true;
        for (long n = 0; n < N; n++) {
            size[made.fold[n]]++;
            for (long m = 0; m < n; m++)
                if (sequence[n] == sequence[m] || (group[n] >= 0 && group[n] == group[m]))
                    whole &= made.fold[n] == made.fold[m] && made.cluster[n] == made.cluster[m];
        }
        ck_assert(whole);
        for (long f = 0; f < 4; f++) ck_assert_int_ge(size[f], 9);
    }
}
END_TEST

START_TEST(folds_spread_classes_and_cut_a_lone_series)
{
    double labels[N], time[N];
    long rare[5] = {0};
    for (long n = 0; n < N; n++) {
        labels[n] = n < 10;
        time[n] = (double)(n * 7 % N);
    }
    split made;
    ASSERT_OK(split_at_random(&arena, &(ordering){.rows = N}, labels, 5, 1, &made));
    for (long n = 0; n < 10; n++) rare[made.fold[n]]++;
    for (long f = 0; f < 5; f++) ck_assert_int_eq(rare[f], 2);

    ASSERT_OK(split_at_random(&arena, &(ordering){.rows = N, .time = time}, NULL, 5, 1, &made));
    for (long n = 0; n < N; n++) ck_assert_int_eq(made.fold[n], (long)time[n] / 12);
}
END_TEST

static double summarise(const char *name, long rows, const double *truth, const double *predicted,
                        double *se)
{
    metric kind;
    ratio *terms = COF_NEW(&arena, ratio, rows);
    long *cluster = COF_NEW(&arena, long, rows);
    ASSERT_OK(metric_parse(&context, name, &kind));
    for (long n = 0; n < rows; n++) {
        cluster[n] = n;
        metric_add_row(kind, 4, truth + 4 * n, predicted + 4 * n, (double[4]){0}, &terms[n]);
    }
    double each = 0, value = 0;
    ASSERT_OK(metric_summarise(&context, kind, &(held_out){rows, 1, terms, rows, cluster}, &each,
                               &value, se));
    return value;
}

START_TEST(metrics_skip_gaps)
{
    const double truth[] = {3, 4, NAN, 1, 0, 0, 2, 2}, predicted[] = {0, 0, 9, 1, 0, 0, 2, 0};
    double se = 0;
    ck_assert_double_eq_tol(summarise("rmse", 2, truth, predicted, &se), sqrt(29.0 / 7), 1e-12);
    ck_assert_double_eq_tol(summarise("mae", 2, truth, predicted, &se), 9.0 / 7, 1e-12);
    ck_assert_double_eq_tol(summarise("r2", 2, truth, predicted, &se), 1 - 29.0 / 34, 1e-12);
    ck_assert_double_eq_tol(summarise("accuracy", 2, truth, predicted, &se), 4.0 / 7, 1e-12);
    ck_assert_double_eq_tol(summarise("euclidean:2", 2, truth, predicted, &se), 7.0 / 3, 1e-12);
}
END_TEST

/* 400 repeats measure a spread to 3.5%. */
START_TEST(standard_errors_match_the_spread_over_repeats)
{
    enum { ROWS = 200, REPEATS = 400 };
    const char *const names[] = {"rmse", "mae", "r2", "euclidean"};
    cof_random random = cof_random_seeded(5, 0);
    double sum[4] = {0}, squares[4] = {0}, claimed[4] = {0};
    for (long repeat = 0; repeat < REPEATS; repeat++) {
        double *truth = random_normals(&random, 4 * ROWS);
        const double *predicted = random_normals(&random, 4 * ROWS);
        cof_axpy(4 * ROWS, 1, predicted, truth);
        for (long m = 0; m < 4; m++) {
            double se = 0;
            const double value = summarise(names[m], ROWS, truth, predicted, &se);
            sum[m] += value / REPEATS;
            squares[m] += value * value / REPEATS;
            claimed[m] += se / REPEATS;
        }
    }
    for (long m = 0; m < 4; m++)
        ck_assert_double_eq_tol(claimed[m] / sqrt(squares[m] - sum[m] * sum[m]), 1, 0.12);
}
END_TEST

static double path_cost(const path_costs *costs, long frames, const long *choice)
{
    const neighbours *near = costs->candidates;
    double total = 0;
    for (long t = 0; t < frames; t++) {
        total += near->distance[t * near->K + choice[t]] / costs->distance_scale;
        if (t > 0)
            total += squared_distance(costs->targets, near->row[t * near->K + choice[t]],
                                      near->row[(t - 1) * near->K + choice[t - 1]]) /
                     costs->step_scale;
    }
    return total;
}

START_TEST(the_path_is_the_cheapest_of_all)
{
    enum { FRAMES = 5, K = 3, PATHS = 243 };
    cof_random random = cof_random_seeded(2, 0);
    const matrix known = {N, 3, random_normals(&random, N * 3)};
    const matrix targets = {N, 2, random_normals(&random, N * 2)};
    const matrix asked = {FRAMES, 3, random_normals(&random, FRAMES * 3)};
    asked.values[2] = NAN;
    neighbours near;
    ASSERT_OK(find_neighbours(&arena, &known, &asked, K, &near));
    long closer = 0;
    for (long n = 0; n < N; n++)
        closer += cof_square(known.values[3 * n] - asked.values[0]) +
                      cof_square(known.values[3 * n + 1] - asked.values[1]) <
                  near.distance[K - 1] + 1e-12;
    ck_assert_int_eq(closer, K);

    const path_costs costs = {&near, &targets, 0.5, 2};
    long chosen[FRAMES], choice[FRAMES], best[FRAMES] = {0};
    ASSERT_OK(cheapest_path(&context, &costs, FRAMES, (long[]){0, 1, 2, 3, 4}, chosen));
    for (long path = 0; path < PATHS; path++) {
        for (long t = 0, rest = path; t < FRAMES; t++, rest /= K) choice[t] = rest % K;
        if (path_cost(&costs, FRAMES, choice) < path_cost(&costs, FRAMES, best))
            memcpy(best, choice, sizeof best);
    }
    for (long t = 0; t < FRAMES; t++) ck_assert_int_eq(chosen[t], near.row[t * K + best[t]]);
}
END_TEST

static cof_status troubled_job(cof_arena *own, void *results, long item)
{
    if (item == 0) raise(SIGKILL);
    if (item == 1) return COF_FAIL(own->context, "no luck");
    cof_warn(own->context, "item %ld", item);
    ((long *)results)[item] = item * item;
    return COF_OK;
}

enum { ROWS = 24, WIDEST = 40 };

/* Solves the normal equations, with a free intercept, on the rows outside one cluster. */
static double ridge_by_hand(const ridge_problem *problem, double penalty, long without, long row)
{
    const long K = problem->X->width, P = K + 1;
    double A[(WIDEST + 1) * (WIDEST + 1)] = {0}, w[WIDEST + 1] = {0}, x[WIDEST + 1];
    x[K] = 1;
    for (long n = 0; n < ROWS; n++) {
        if (problem->cluster[n] == without) continue;
        cof_copy(K, problem->X->values + n * K, x);
        cof_syrk(COF_N, P, 1, 1, x, 1, A);
        cof_axpy(P, problem->Y->values[n], x, w);
    }
    for (long k = 0; k < K; k++) A[k * P + k] += penalty;
    ck_assert(cof_cholesky(P, A));
    cof_cholesky_solve(P, 1, A, w);
    return cof_dot(K, problem->X->values + row * K, w) + w[K];
}

static double left_out_by_hand(const ridge_problem *problem, double penalty)
{
    double squares = 0;
    for (long n = 0; n < ROWS; n++)
        squares += cof_square(problem->Y->values[n] -
                              ridge_by_hand(problem, penalty, problem->cluster[n], n));
    return squares / ROWS;
}

START_TEST(ridge_matches_refitting_without_each_cluster)
{
    for (long turn = 0; turn < 4; turn++) {
        const long K = turn % 2 ? WIDEST : 5;
        cof_random random = cof_random_seeded(3, (uint64_t)turn);
        double X[ROWS * WIDEST], y[ROWS], mean[WIDEST] = {0};
        long cluster[ROWS];
        for (long n = 0; n < ROWS; n++) {
            const double factor = cof_random_normal(&random);
            for (long k = 0; k < K; k++)
                mean[k] += X[n * K + k] = factor + cof_random_normal(&random);
            y[n] = 7 + 3 * factor + X[n * K] + 2 * cof_random_normal(&random);
            cluster[n] = turn < 2 ? n : n % 5;
        }
        for (long n = 0; n < ROWS; n++) cof_axpy(K, -1.0 / ROWS, mean, X + n * K);
        const ridge_problem problem = {&(matrix){ROWS, K, X}, &(matrix){ROWS, 1, y}, cluster};
        cof_readout readout;
        double penalty = 0;
        forecast made;
        ASSERT_OK(ridge_fit(&arena, &problem, &readout, &penalty));
        ASSERT_OK(forecast_of_readout(&arena, &readout, problem.X, 1, &made));
        for (long n = 0; n < ROWS; n++)
            ck_assert_double_eq_tol(made.mean[n], ridge_by_hand(&problem, penalty, -1, n), 1e-6);
        ck_assert_double_eq_tol(made.variance[0], left_out_by_hand(&problem, penalty), 1e-6);
        ck_assert_double_lt(made.variance[0], left_out_by_hand(&problem, 2 * penalty));
        ck_assert_double_lt(made.variance[0], left_out_by_hand(&problem, penalty / 2));
    }
}
END_TEST

/* At the least, members with weight share one slope, and the others' is no lower. */
START_TEST(simplex_weights_meet_the_conditions_of_optimality)
{
    enum { M = 7, CELLS = 12 };
    for (uint64_t seed = 0; seed < 30; seed++) {
        cof_random random = cof_random_seeded(seed, 4);
        double errors[M * CELLS], G[M * M] = {0}, w[M], slope[M] = {0};
        for (long i = 0; i < M * CELLS; i++) /* correlated, and the last repeats the first */
            errors[i] = i >= (M - 1) * CELLS ? errors[i % CELLS]
                                             : cof_random_normal(&random) + (double)(i % CELLS) / 4;
        cof_syrk(COF_N, M, CELLS, 1, errors, 0, G);
        least_on_simplex(M, G, w);
        cof_gemv(COF_N, M, M, 1, G, w, 0, slope);
        ck_assert_double_eq_tol(cof_sum(M, w), 1, 1e-12);
        for (long m = 0; m < M; m++) {
            ck_assert_double_ge(w[m], 0);
            ck_assert_double_ge(slope[m], cof_dot(M, w, slope) - 1e-6);
        }
    }
}
END_TEST

/* Independent errors of variance 1 and 4 deserve the weights 0.8 and 0.2, and a copy of the first
 * that is twice as wrong none. The rows that are not listed would say otherwise. */
START_TEST(stacking_weighs_by_precision_on_the_listed_rows)
{
    enum { CELLS = 4000 };
    cof_random random = cof_random_seeded(1, 5);
    const matrix truth = {2L * CELLS, 1, cof_doubles(&arena, 2L * CELLS)};
    long *rows = COF_NEW(&arena, long, 2L * CELLS);
    forecast members[3];
    for (long m = 0; m < 3; m++) ASSERT_OK(forecast_new(&arena, truth.rows, 1, &members[m]));
    for (long n = 0; n < truth.rows; n++) {
        rows[n] = n;
        members[0].mean[n] = cof_random_normal(&random) * (n < CELLS ? 1 : 100);
        members[1].mean[n] = 2 * cof_random_normal(&random);
        members[2].mean[n] = 2 * members[0].mean[n];
    }
    double weights[3];
    const stacking_problem problem = {&truth, (double[]){1}, 3, members, rows, 1};
    ASSERT_OK(stacking_weights(&context, &problem, (row_list){CELLS, rows}, weights));
    ck_assert_double_eq_tol(weights[0], 0.8, 0.02);
    ck_assert_double_eq_tol(weights[1], 0.2, 0.02);
    ck_assert_double_eq(weights[2], 0);
}
END_TEST

START_TEST(a_job_that_dies_spoils_no_other)
{
    job *jobs = NULL;
    long *results = NULL;
    ASSERT_OK(shared_memory(&context, 4, sizeof *jobs, (void **)&jobs));
    ASSERT_OK(shared_memory(&context, 4, sizeof *results, (void **)&results));
    for (long i = 0; i < 4; i++) jobs[i] = (job){.item = i, .threads = 1};
    ASSERT_OK(run_jobs(&context, &(job_pool){"", 2, true, troubled_job, results}, 4, jobs));
    ck_assert_ptr_nonnull(strstr(jobs[0].error, "was ended"));
    ck_assert_str_eq(jobs[1].error, "no luck");
    ck_assert_str_eq(jobs[2].warnings, "item 2\n");
    ck_assert_int_eq(results[3], 9);
}
END_TEST

TEST_MAIN(folds_keep_sequences_and_groups_whole, folds_spread_classes_and_cut_a_lone_series,
          metrics_skip_gaps, standard_errors_match_the_spread_over_repeats,
          the_path_is_the_cheapest_of_all, ridge_matches_refitting_without_each_cluster,
          simplex_weights_meet_the_conditions_of_optimality,
          stacking_weighs_by_precision_on_the_listed_rows, a_job_that_dies_spoils_no_other)
