/* The generated loops: covariances against their formulas, and expectations against quadrature and
 * against the plain twin. */
#include "runtime/base/linalg.h"
#include "runtime/kernels/psi.h"
#include "tests/gp/fixture.h"

enum { ROWS = COF_PSI_ROWS };

START_TEST(the_exponential_is_exact_and_underflows_to_zero)
{
    for (int i = -3390; i < 50; i++) {
        const double x = i / 10.0 + 0.0137;
        ck_assert_double_eq_tol(cof_vec_exp2(cof_splat(x))[0] / exp2(x), 1, 1e-15);
    }
    const double far[] = {-341, -1100, -1e18, -1e300, -INFINITY};
    for (long i = 0; i < COF_COUNT(far); i++) ck_assert(cof_vec_exp2(cof_splat(far[i]))[0] == 0);
}
END_TEST

/* MIXED and NESTED, written out. */
static double by_formula(bool nested, const double *t, const double *x, const double *z)
{
    const double same = x == z;
    double rbf = 0, periodic = 0, matern = 0, linear = 0;
    for (long q = 0; q < K; q++) {
        const double d = x[q] - z[q];
        matern += t[nested ? 1 : 11 + q] * d * d;
        periodic += t[nested ? 3 : 4 + q] * cof_square(sin(COF_PI * d / t[nested ? 4 : 7 + q]));
        if (!nested) rbf += t[1 + q] * d * d;
        if (!nested) linear += t[15 + q] * x[q] * z[q];
    }
    const double s = sqrt((nested ? 5 : 3) * matern);
    if (nested)
        return t[0] * (1 + s + s * s / 3) * exp(-s) * (t[2] * exp(-2 * periodic) + t[5] * same);
    return t[0] * exp(-rbf / 2 - 2 * periodic) + (t[10] * (1 + s) * exp(-s) + t[14]) * linear +
           t[18] * same;
}

START_TEST(covariances_match_their_formulas)
{
    enum { N = 75, M = 9 }; /* past one chunk of rows, and one strip of columns */
    cof_random random = cof_random_seeded(1, 0);
    const double *X = random_normals(&random, N * K), *Z = random_normals(&random, M * K);
    for (int nested = 0; nested < 2; nested++) {
        const cof_kernel *kernel = nested ? NESTED : MIXED;
        ck_assert_int_eq(cof_kernel_size(kernel, K), nested ? 6 : 19);
        const double *theta = random_positives(&random, cof_kernel_size(kernel, K));
        double *found = cof_doubles(&arena, N * (N + M + 1)), *cross = found + N * N;
        double *expected = cof_doubles(&arena, N * (N + M + 1));
        cof_covariance covariance;
        ASSERT_OK(cof_covariance_init(&covariance, &arena, kernel, K, theta));
        cof_covariance_gram(&covariance, N, X, found);
        cof_covariance_cross(&covariance, N, X, M, Z, cross);
        cof_covariance_diagonal(&covariance, N, X, cross + N * M);
        for (long i = 0; i < N; i++) {
            for (long j = 0; j < N; j++)
                expected[i * N + j] = by_formula(nested, theta, X + i * K, X + j * K);
            for (long j = 0; j < M; j++)
                expected[N * N + i * M + j] = by_formula(nested, theta, X + i * K, Z + j * K);
            expected[N * (N + M) + i] = expected[i * N + i];
        }
        ck_assert_double_lt(relative_error(N * (N + M + 1), found, expected), 1e-13);
    }
}
END_TEST

typedef struct {
    long count, M, groups;
    double spread;
} sizes;

/* Every output of the loops, in one array: Psi1, Psi2, then the gradients. */
static double *psi_outputs(const cof_kernel *kernel, sizes size, long *length)
{
    const long count = size.count, M = size.M, groups = size.groups;
    const long thetas = cof_kernel_size(kernel, K);
    cof_random random = cof_random_seeded(2, 0);
    double *mean = random_normals(&random, count * K), *Z = random_normals(&random, M * K);
    double *dPsi2 = random_normals(&random, groups * M * M);
    cof_scale(count * K, size.spread, mean);
    cof_scale((M - 1) * K, size.spread, Z);
    cof_psi psi;
    ASSERT_OK(cof_psi_init(&psi, &arena, kernel, K, random_positives(&random, thetas), M, Z,
                           (cof_psi_needs){count, groups, true}));
    cof_psi_load(&psi, count, mean, random_positives(&random, count * K));
    cof_copy(groups * ROWS, random_positives(&random, groups * ROWS), psi.member);
    cof_copy(M * ROWS, random_normals(&random, M * ROWS), psi.dPsi1);

    *length = M * count + groups * M * M + count * (1 + 2 * K) + M * K + thetas;
    double *all = cof_doubles(&arena, *length), *Psi2 = all + M * count;
    for (long m = 0; m < M; m++) cof_copy(count, psi.Psi1 + m * ROWS, all + m * count);
    cof_psi2_add(&psi, groups, Psi2);
    for (long g = 0; g < groups; g++) cof_mirror_lower(M, dPsi2 + g * M * M);
    double *value = Psi2 + groups * M * M, *dZ = value + count * (1 + 2 * K);
    cof_psi_backprop(
        &psi, groups, dPsi2,
        &(cof_psi_gradients){value, value + count, value + count * (1 + K), dZ, dZ + M * K});
    return all;
}

START_TEST(generated_loops_match_the_plain_twin)
{
    static const sizes cases[] = {{1, 1, 1, 1},   {3, 2, 1, 1},  {4, 3, 2, 1},  {5, 4, 1, 1},
                                  {7, 5, 3, 1},   {8, 8, 1, 1},  {9, 13, 1, 1}, {17, 7, 2, 1},
                                  {120, 6, 1, 1}, {9, 6, 1, 15}, {9, 6, 1, 1e4}};
    for (long i = 0; i < 2 * COF_COUNT(cases); i++) {
        cof_kernel kernel = *(i % 2 ? SUM : RBF);
        long length = 0;
        const double *fast = psi_outputs(&kernel, cases[i / 2], &length);
        kernel.psi = &cof_plain_psi;
        const double *plain = psi_outputs(&kernel, cases[i / 2], &length);
        ck_assert(cof_all_finite(length, fast));
        for (long j = 0; j < length; j++)
            ck_assert_double_eq_tol(fast[j], plain[j], 1e-11 * (1 + fabs(plain[j])));
    }
}
END_TEST

START_TEST(expectations_match_quadrature)
{
    enum { M = 5 };
    const cof_kernel *kernels[] = {RBF, SUM, LINEAR};
    for (long i = 0; i < COF_COUNT(kernels); i++) {
        cof_random random = cof_random_seeded(3, (uint64_t)i);
        const double *theta = random_positives(&random, cof_kernel_size(kernels[i], K));
        const double *Z = random_normals(&random, M * K), *mean = random_normals(&random, K);
        const double variance[K] = {0.1, 0.25, 0.02};
        cof_psi psi;
        ASSERT_OK(cof_psi_init(&psi, &arena, kernels[i], K, theta, M, Z, (cof_psi_needs){1, 1, 1}));
        cof_psi_load(&psi, 1, mean, variance);
        double Psi2[M * M] = {0}, Psi1[M], expected[M * M], *X = NULL, *weights = NULL;
        psi.member[0] = 1;
        cof_psi2_add(&psi, 1, Psi2);
        cof_mirror_lower(M, Psi2);

        quadrature(mean, variance, &X, &weights);
        double *C = cof_doubles(&arena, NODES * M);
        cof_covariance_diagonal(&psi.covariance, NODES, X, C);
        ck_assert_double_eq_tol(psi.psi0[0], cof_dot(NODES, weights, C), 1e-10);
        cof_covariance_cross(&psi.covariance, NODES, X, M, Z, C);
        cof_gemv(COF_T, NODES, M, 1, C, weights, 0, Psi1);
        for (long m = 0; m < M; m++) ck_assert_double_eq_tol(psi.Psi1[m * ROWS], Psi1[m], 1e-10);
        for (long n = 0; n < NODES; n++) cof_scale(M, sqrt(weights[n]), C + n * M);
        cof_syrk(COF_T, M, NODES, 1, C, 0, expected);
        ck_assert_double_lt(relative_error(M * M, Psi2, expected), 1e-9);
    }
}
END_TEST

TEST_MAIN(the_exponential_is_exact_and_underflows_to_zero, covariances_match_their_formulas,
          generated_loops_match_the_plain_twin, expectations_match_quadrature)
