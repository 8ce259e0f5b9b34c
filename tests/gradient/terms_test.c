#include "tests/gradient/parts.h"

#include "runtime/data/subset.h"
#include "runtime/model/latent/density.h"

#include <math.h>

/* Central differences with a step of 1e-5 are good to about 1e-8 at these scales. */
static const double TOLERANCE = 1e-6;

START_TEST(every_gradient_matches_central_differences)
{
    const cof_model *const models[] = {&cof_model_unmixed, &cof_model_families, &cof_model_points,
                                       &cof_model_moving,  &cof_model_layered,  &cof_model_seasonal,
                                       &cof_model_shaped,  &cof_model_pooled};
    for (long i = 0; i < COF_COUNT(models); i++)
        for (int gaps = 0; gaps <= 1; gaps++) {
            const cof_data *data = simulated_data(models[i], 37, 5, 0.15 * gaps);
            ck_assert_double_lt(worst_gradient_error(models[i], data, 0), TOLERANCE);
        }
}
END_TEST

START_TEST(minibatch_gradients_match_central_differences)
{
    const cof_data *data = simulated_data(&cof_model_families, 37, 4, 0.1);
    ck_assert_double_lt(worst_gradient_error(&cof_model_families, data, 9), TOLERANCE);
}
END_TEST

START_TEST(minibatch_gradients_average_to_the_whole)
{
    enum { N = 36, BATCH = 12 };
    const cof_data *data = simulated_data(&cof_model_families, N, 4, 0.1);
    cof_pass *pass = started_pass(&cof_model_families, data, N);
    cof_packing packing;
    ASSERT_OK(cof_packing_init(&packing, &pass->parameters));
    double *whole = cof_doubles(&arena, packing.n), *piece = cof_doubles(&arena, packing.n);
    double *mean = cof_doubles(&arena, packing.n), mean_value = 0;
    long index[BATCH];
    for (long first = 0; first < N; first += BATCH) {
        cof_data rows;
        for (long n = 0; n < BATCH; n++) index[n] = first + n;
        for (cof_parameter *p = pass->parameters.first; p; p = p->next)
            cof_fill(p->spec.count, 0, p->gradient);
        ASSERT_OK(cof_data_subset(&arena, data, BATCH, index, &rows));
        ASSERT_OK(cof_pass_run(pass, &rows, index, 0, true));
        cof_pack_gradient(&packing, piece);
        cof_axpy(packing.n, (double)BATCH / N, piece, mean);
        mean_value += pass->value * BATCH / N;
    }
    ASSERT_OK(cof_pass_run(pass, data, NULL, 0, true));
    cof_pack_gradient(&packing, whole);
    ck_assert_double_lt(relative_error(packing.n, mean, whole), 1e-12);
    ck_assert_double_eq_tol(mean_value, pass->value, 1e-9);
}
END_TEST

/* The trapezium rule over a fine grid, with each density written from its definition. */
static double by_quadrature(cof_prior prior, double shape, double mean, double variance)
{
    const double scale = sqrt(3) / COF_PI, width = sqrt(tgamma(1 / shape) / tgamma(3 / shape));
    const double peak = shape / (2 * width * tgamma(1 / shape));
    double total = 0;
    for (int i = -90000; i <= 90000; i++) {
        const double z = 1e-4 * i, x = mean + sqrt(variance) * z;
        const double log_density = prior == COF_PRIOR_LOGISTIC
                                       ? -log(4 * scale * cof_square(cosh(x / (2 * scale))))
                                       : log(peak) - pow(fabs(x) / width, shape);
        total += 1e-4 * exp(-z * z / 2) / sqrt(2 * COF_PI) * log_density;
    }
    return total;
}

static const struct {
    cof_prior prior;
    double shape;
} DENSITIES[] = {{COF_PRIOR_NORMAL, 2},
                 {COF_PRIOR_LAPLACE, 1},
                 {COF_PRIOR_LOGISTIC, 1},
                 {COF_PRIOR_GENERALISED_NORMAL, 1.2},
                 {COF_PRIOR_GENERALISED_NORMAL, 5.3}};

START_TEST(expected_log_priors_match_quadrature)
{
    const double points[][2] = {{-0.4, 0.3}, {1.4, 0.04}, {1.43, 0.04}}; /* the last: two series */
    for (long i = 0; i < COF_COUNT(DENSITIES); i++)
        for (long j = 0; j < COF_COUNT(points); j++) {
            const cof_density density = cof_density_of(DENSITIES[i].prior, DENSITIES[i].shape);
            const double m = points[j][0], v = points[j][1];
            ck_assert_double_eq_tol(cof_density_expect(&density, m, v).value,
                                    by_quadrature(DENSITIES[i].prior, DENSITIES[i].shape, m, v),
                                    1e-7);
        }
}
END_TEST

/* E log p is minus the entropy, which the trapezium rule gives too. */
START_TEST(draws_follow_their_densities)
{
    enum { N = 40000 };
    cof_random random = cof_random_seeded(1, 0);
    for (long i = 1; i < COF_COUNT(DENSITIES); i++) { /* the sources */
        const cof_density density = cof_density_of(DENSITIES[i].prior, DENSITIES[i].shape);
        double square = 0, surprise = 0, entropy = 0;
        for (long n = 0; n < N; n++) {
            const double x = cof_priors[density.prior].draw(&density, &random);
            const double on_grid = cof_density_expect(&density, 30.0 * (double)n / N - 15, 0).value;
            square += x * x / N;
            surprise -= cof_density_expect(&density, x, 0).value / N;
            entropy -= exp(on_grid) * on_grid * 30 / N;
        }
        ck_assert_double_eq_tol(square, 1, 0.04);
        ck_assert_double_eq_tol(surprise, entropy, 0.02);
    }
}
END_TEST

TEST_MAIN(every_gradient_matches_central_differences, minibatch_gradients_match_central_differences,
          minibatch_gradients_average_to_the_whole, expected_log_priors_match_quadrature,
          draws_follow_their_densities)
