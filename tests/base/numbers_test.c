#include "tests/support/support.h"

#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "runtime/base/reducer.h"
#include "runtime/base/special.h"

#include <math.h>
#include <omp.h>

enum { SIZE = 7 };

static double *positive_definite(cof_random *random)
{
    double *A = cof_doubles(&arena, SIZE * SIZE);
    cof_syrk(COF_N, SIZE, 2 * SIZE, 1, random_normals(random, 2 * SIZE * SIZE), 0, A);
    return A;
}

START_TEST(inverses_solves_and_eigenvalues_agree)
{
    cof_random random = cof_random_seeded(1, 0);
    const double *A = positive_definite(&random);
    double *copies[4], values[SIZE], product[SIZE * SIZE], identity[SIZE * SIZE], logdets[2];
    for (int i = 0; i < 4; i++) copies[i] = cof_copy_doubles(&arena, A, SIZE * SIZE);
    cof_identity(SIZE, identity);
    ck_assert(cof_invert_spd(SIZE, copies[0], &logdets[0]));
    ck_assert(cof_invert(SIZE, copies[1], &logdets[1]));
    cof_gemm(COF_N, COF_N, SIZE, SIZE, SIZE, 1, A, copies[0], 0, product);
    ck_assert_double_lt(relative_error(SIZE * SIZE, product, identity), 1e-12);
    ck_assert_double_lt(relative_error(SIZE * SIZE, copies[1], copies[0]), 1e-12);

    ck_assert(cof_cholesky(SIZE, copies[2]));
    cof_cholesky_solve(SIZE, SIZE, copies[2], identity);
    ck_assert_double_lt(relative_error(SIZE * SIZE, identity, copies[0]), 1e-12);

    ck_assert(cof_eigen(SIZE, copies[3], values));
    double logdet = 0;
    for (int i = 0; i < SIZE; i++) logdet += log(values[i]);
    ck_assert_double_eq_tol(logdets[0], logdet, 1e-11);
    ck_assert_double_eq_tol(logdets[1], logdet, 1e-11);
    cof_gemv(COF_N, SIZE, SIZE, 1 / values[0], A, copies[3], 0, product);
    ck_assert_double_lt(relative_error(SIZE, product, copies[3]), 1e-12);
}
END_TEST

START_TEST(an_indefinite_matrix_has_no_cholesky_factor)
{
    double A[4] = {1, 2, 2, 1}, B[4] = {1, 0, 0, NAN};
    ck_assert(!cof_cholesky(2, A));
    ck_assert(!cof_cholesky(2, B));
}
END_TEST

/* Tall, wide and large tables take three routes. Each has rank 2, whatever is asked for. */
START_TEST(principal_components_span_a_table_of_low_rank)
{
    const long shapes[3][2] = {{50, 8}, {8, 50}, {410, 420}};
    cof_random random = cof_random_seeded(2, 0);
    for (int i = 0; i < 3; i++) {
        const long N = shapes[i][0], D = shapes[i][1];
        double *Y = cof_doubles(&arena, N * D), *W = cof_doubles(&arena, 2 * D);
        cof_gemm(COF_N, COF_N, N, D, 2, 1, random_normals(&random, 2 * N),
                 random_normals(&random, 2 * D), 0, Y);
        cof_components found;
        ASSERT_OK(cof_principal(&arena, N, D, Y, 4, &found));
        ck_assert_int_eq(found.count, 2);
        ck_assert_double_eq_tol(cof_sum(2, found.variance), found.total, 1e-9);
        cof_gemm(COF_T, COF_N, 2, D, N, 1 / (double)N, found.scores, Y, 0, W);
        cof_gemm(COF_N, COF_N, N, D, 2, -1, found.scores, W, 1, Y);
        ck_assert_double_lt(cof_dot(N * D, Y, Y), 1e-15);
    }
}
END_TEST

START_TEST(special_functions_match_their_definitions)
{
    for (int i = -6; i < 12; i++) {
        const double x = pow(2, i), h = 1e-5 * x;
        ck_assert_double_eq_tol(cof_digamma(x), (lgamma(x + h) - lgamma(x - h)) / (2 * h),
                                1e-8 * (1 + 1 / x));
    }
    ck_assert_double_eq(cof_softplus(1000), 1000);
    ck_assert_double_eq_tol(cof_softplus(0.3), log(1 + exp(0.3)), 1e-15);
    double fourth = 0, total = 0;
    for (int i = 0; i < COF_HERMITE_POINTS; i++) {
        total += cof_hermite_weight[i];
        fourth += cof_hermite_weight[i] * pow(cof_hermite_node[i], 4);
    }
    ck_assert_double_eq_tol(total, 1, 1e-13);
    ck_assert_double_eq_tol(fourth, 3, 1e-12);
}
END_TEST

/* Tolerances are about four standard errors. */
START_TEST(random_numbers_have_their_moments)
{
    enum { COUNT = 40000 };
    cof_random random = cof_random_seeded(3, 0), other = cof_random_seeded(3, 1);
    const double *x = random_normals(&random, COUNT), *y = random_normals(&other, COUNT);
    ck_assert_double_eq_tol(cof_sum(COUNT, x) / COUNT, 0, 0.02);
    ck_assert_double_eq_tol(cof_dot(COUNT, x, x) / COUNT, 1, 0.03);
    ck_assert_double_eq_tol(cof_dot(COUNT, x, y) / COUNT, 0, 0.02);
}
END_TEST

static void add_rows(void *closure, int thread, long first, long count, double *sums)
{
    (void)closure;
    (void)thread;
    for (long n = first; n < first + count; n++) {
        sums[0] += 1;
        sums[1] += (double)n;
    }
}

START_TEST(the_reducer_visits_each_row_once)
{
    for (int threads = 1; threads <= 3; threads++) {
        omp_set_num_threads(threads);
        cof_reducer reducer;
        ASSERT_OK(cof_reducer_init(&reducer, &arena, 2));
        for (long rows = 0; rows < 70; rows += 3) {
            double sums[2];
            cof_reduce(&reducer, rows, rows % 7, add_rows, NULL, sums);
            ck_assert_double_eq(sums[0], (double)rows);
            ck_assert_double_eq(2 * sums[1], (double)(rows * (rows - 1)));
        }
    }
}
END_TEST

TEST_MAIN(inverses_solves_and_eigenvalues_agree, an_indefinite_matrix_has_no_cholesky_factor,
          principal_components_span_a_table_of_low_rank, special_functions_match_their_definitions,
          random_numbers_have_their_moments, the_reducer_visits_each_row_once)
