#include "tests/gradient/parts.h"

#include "runtime/data/subset.h"
#include "runtime/terms/latent/latent.h"

#include <math.h>

/* Central differences with a step of 1e-5 are good to about 1e-8 at these scales. */
static const double TOLERANCE = 1e-6;

START_TEST(every_gradient_matches_central_differences)
{
    const cof_model *const models[] = {&cof_model_unmixed, &cof_model_families,
                                       &cof_model_points,  &cof_model_moving,
                                       &cof_model_layered, &cof_model_seasonal};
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
static double by_quadrature(cof_prior prior, double mean, double variance)
{
    double total = 0;
    for (int i = -80000; i <= 80000; i++) {
        const double z = 1e-4 * i, x = mean + sqrt(variance) * z, scale = sqrt(3) / COF_PI;
        const double density = prior == COF_PRIOR_LAPLACE ? exp(-sqrt(2) * fabs(x)) / sqrt(2)
                               : prior == COF_PRIOR_LOGISTIC
                                   ? 1 / (4 * scale * cof_square(cosh(x / (2 * scale))))
                                   : exp(-x * x / 2) / sqrt(2 * COF_PI);
        total += 1e-4 * exp(-z * z / 2) / sqrt(2 * COF_PI) * log(density);
    }
    return total;
}

START_TEST(expected_log_priors_match_quadrature)
{
    const cof_prior priors[] = {COF_PRIOR_NORMAL, COF_PRIOR_LAPLACE, COF_PRIOR_LOGISTIC};
    double gradient[2];
    for (long i = 0; i < COF_COUNT(priors); i++)
        ck_assert_double_eq_tol(cof_prior_expect(priors[i], -0.4, 0.3, gradient),
                                by_quadrature(priors[i], -0.4, 0.3), 1e-7);
}
END_TEST

TEST_MAIN(every_gradient_matches_central_differences, minibatch_gradients_match_central_differences,
          minibatch_gradients_average_to_the_whole, expected_log_priors_match_quadrature)
