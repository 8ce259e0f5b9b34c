/* The fitted map: against the textbook's GP regression, and against quadrature over its own
 * predictions at points. */
#include "runtime/base/linalg.h"
#include "tests/gp/fixture.h"

enum { N = 10 };

static recipe variant_of(const cof_kernel *kernel, long M, bool uncertain, int variant)
{
    return (recipe){kernel,
                    N,
                    variant / 6 ? 12 : 4,
                    M,
                    uncertain,
                    variant % 2 ? COF_NOISE_DIAGONAL : COF_NOISE_ISOTROPIC,
                    .gaps = (gaps)(variant / 2 % 3)};
}

/* The posterior of column d at x, by inverting K + noise I. */
static void regress(const fixture *self, const cof_covariance *covariance, long d, double noise,
                    const double *x, double *mean, double *variance)
{
    double X[N * K], y[N], C[N * N], k[N], solved[N];
    long n = 0;
    for (long row = 0; row < N; row++) {
        y[n] = self->y[row * self->node.D + d];
        if (!isnan(y[n])) cof_copy(K, self->mean + row * K, X + n++ * K);
    }
    cof_covariance_gram(covariance, n, X, C);
    cof_add_diagonal(n, noise, C);
    ck_assert(cof_invert_spd(n, C, NULL));
    cof_covariance_cross(covariance, n, X, 1, x, k);
    cof_gemv(COF_N, n, n, 1, C, k, 0, solved);
    cof_covariance_diagonal(covariance, 1, x, variance);
    *mean = cof_dot(n, solved, y);
    *variance -= cof_dot(n, solved, k);
}

START_TEST(predictions_at_points_match_regression)
{
    for (int variant = 0; variant < 24; variant++) {
        const bool sparse = variant >= 12;
        fixture *self = fixture_new(variant_of(sparse ? RBF : MIXED, sparse * N, 0, variant % 12));
        if (sparse) cof_copy(N * K, self->mean, fixture_parameter(self, "inducing")->value);
        COF_ARCHIVE(fit, &context);
        const cof_map *map = fixture_map(self, &fit);
        const cof_folder folder = cof_node_folder(&self->node, &fit);
        double theta[32], mean[12], variance[12];
        const double x[K] = {0.2, -0.4, 0.7};
        cof_covariance covariance;
        ASSERT_OK(cof_kernel_get(self->spec.kernel, K, &folder, theta));
        ASSERT_OK(cof_covariance_init(&covariance, &arena, self->spec.kernel, K, theta));
        ASSERT_OK(
            map->kind->predict(map, &context, &(cof_rows){.count = 1, .mean = x}, mean, variance));
        for (long d = 0; d < self->node.D; d++) {
            double expected[2];
            regress(self, &covariance, d, map->likelihood.dispersion[d], x, expected, expected + 1);
            ck_assert_double_eq_tol(mean[d], expected[0], sparse ? 1e-4 : 1e-10); /* jitter */
            ck_assert_double_eq_tol(variance[d], expected[1], sparse ? 1e-4 : 1e-10);
        }
    }
}
END_TEST

START_TEST(uncertain_predictions_match_quadrature)
{
    for (int variant = 0; variant < 4; variant++) {
        fixture *self = fixture_new(variant_of(variant % 2 ? SUM : RBF, 6, true, 5 * variant / 3));
        COF_ARCHIVE(fit, &context);
        const cof_map *map = fixture_map(self, &fit);
        enum { D = 4, ROW = 5 };
        double mean[N * D], variance[N * D], *X = NULL, *weights = NULL;
        double *f = cof_doubles(&arena, NODES * D), *v = cof_doubles(&arena, NODES * D);
        ASSERT_OK(map->kind->predict(map, &context, &self->rows, mean, variance));
        quadrature(self->mean + ROW * K, self->variance + ROW * K, &X, &weights);
        ASSERT_OK(map->kind->predict(map, &context, &(cof_rows){.count = NODES, .mean = X}, f, v));
        for (long d = 0; d < D; d++) {
            double first = 0, second = 0;
            for (long i = 0; i < NODES; i++) {
                first += weights[i] * f[i * D + d];
                second += weights[i] * (cof_square(f[i * D + d]) + v[i * D + d]);
            }
            ck_assert_double_eq_tol(mean[ROW * D + d], first, 1e-9);
            ck_assert_double_eq_tol(variance[ROW * D + d], second - first * first, 1e-9);
        }
    }
}
END_TEST

typedef struct {
    const cof_map *map;
    cof_rows rows;
    double value[N];
} question;

static double total_expectation(void *closure)
{
    question *own = closure;
    ASSERT_OK(own->map->kind->expect(own->map, &context, &own->rows, own->value));
    return cof_sum(N, own->value);
}

START_TEST(expected_densities_match_the_moments_and_their_differences)
{
    for (int variant = 0; variant < 36; variant++) {
        const int kind = variant / 12;
        fixture *self =
            fixture_new(variant_of(kind ? MIXED : SUM, kind == 2 ? 0 : 6, !kind, variant % 12));
        COF_ARCHIVE(fit, &context);
        question asked = {.map = fixture_map(self, &fit), .rows = self->rows};
        const long D = self->node.D;
        double mean[N * 12], variance[N * 12];
        ASSERT_OK(cof_gp_map.predict(asked.map, &context, &self->rows, mean, variance));
        total_expectation(&asked);
        for (long n = 0; n < N; n++)
            ck_assert_double_eq_tol(asked.value[n],
                                    cof_likelihood_expect(&asked.map->likelihood, self->y + n * D,
                                                          mean + n * D, variance + n * D, 0, 0),
                                    1e-8);
        asked.rows.d_mean = NULL;
        const double *expected = differences(total_expectation, &asked, N * K, self->mean);
        ck_assert_double_lt(relative_error(N * K, self->rows.d_mean, expected), 1e-6);
        if (kind != 0) continue;
        expected = differences(total_expectation, &asked, N * K, self->variance);
        ck_assert_double_lt(relative_error(N * K, self->rows.d_variance, expected), 1e-6);
    }
}
END_TEST

START_TEST(a_damaged_posterior_is_refused_by_name)
{
    fixture *self = fixture_new(variant_of(RBF, 6, true, 0));
    COF_ARCHIVE(fit, &context);
    fixture_map(self, &fit);
    const cof_folder folder = cof_node_folder(&self->node, &fit);
    cof_map *map = NULL;
    cof_find(&folder, "posterior/group")->numbers[1] = 1;
    ASSERT_FAILS(cof_gp_map.open(&arena, &self->node, &fit, &map), "posterior/group");
    cof_put_zeros(&folder, "inducing", COF_MATRIX(7, K));
    ASSERT_FAILS(cof_gp_map.open(&arena, &self->node, &fit, &map), "posterior/eigenvalues");
}
END_TEST

START_TEST(a_view_of_noise_gets_a_warning)
{
    for (int noisy = 0; noisy < 2; noisy++) {
        fixture *self = fixture_new(variant_of(RBF, 6, true, 0));
        fixture_parameter(self, "dispersion")->value[0] = noisy ? 0.9 : 0.01;
        COF_ARCHIVE(fit, &context);
        fixture_map(self, &fit);
        ck_assert_int_eq(cof_find(&(cof_folder){.archive = &fit}, "warnings") != NULL, noisy);
    }
}
END_TEST

TEST_MAIN(predictions_at_points_match_regression, uncertain_predictions_match_quadrature,
          expected_densities_match_the_moments_and_their_differences,
          a_damaged_posterior_is_refused_by_name, a_view_of_noise_gets_a_warning)
