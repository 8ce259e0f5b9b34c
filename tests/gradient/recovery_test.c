/* Planted structure that a default start must find. */
#include "tests/support/gradient.h"

#include "runtime/base/linalg.h"
#include "runtime/train/run.h"

#include <math.h>

extern const cof_model cof_model_any_sources, cof_model_curve, cof_model_cycling, cof_model_planted,
    cof_model_season, cof_model_straight;

static const double *entry(cof_archive *fit, const char *name)
{
    const cof_folder root = cof_root(fit);
    const cof_entry *found = cof_find(&root, name);
    ck_assert_msg(found, "the fit has no %s", name);
    return found->numbers;
}

/* Y [N,D] = X [N,K] W' + noise. */
static void mix(long N, long K, long D, const double *X, const double *W, double sd,
                cof_random *random, double *Y)
{
    for (long i = 0; i < N * D; i++) Y[i] = sd * cof_random_normal(random);
    cof_gemm(COF_N, COF_T, N, D, K, 1, X, W, 1, Y);
}

START_TEST(light_and_heavy_tails_are_separated_together)
{
    enum { N = 500, K = 4, D = 6, HEAVY = 3 };
    cof_random random = cof_random_seeded(2, 0);
    double sources[N * K], W[D * K], products[K * K], squares[2][K * K];
    for (long n = 0; n < N; n++) {
        sources[n * K] = M_SQRT2 * sin(0.21 * (double)n);
        sources[n * K + 1] = copysign(1, sin(0.13 * (double)n + 1));
        sources[n * K + 2] = sqrt(12) * (cof_random_uniform(&random) - 0.5);
        sources[n * K + HEAVY] = log(cof_random_uniform(&random));
        sources[n * K + HEAVY] -= log(cof_random_uniform(&random));
    }
    for (long i = 0; i < COF_COUNT(W); i++) W[i] = cof_random_normal(&random);
    cof_tables tables = simulated_tables(&cof_model_any_sources, N, D, 0, 1);
    mix(N, K, D, sources, W, 0.05, &random, tables.tables[0].values);
    COF_ARCHIVE(fit, &context);
    ASSERT_OK(cof_train(&cof_model_any_sources, coded(&cof_model_any_sources, &tables),
                        &(cof_settings){0}, &fit));
    const double *x = entry(&fit, "latents/x/mean"), *shape = entry(&fit, "latents/x/shape");
    cof_gemm(COF_T, COF_N, K, K, N, 1, sources, x, 0, products);
    cof_syrk(COF_T, K, N, 1, sources, 0, squares[0]);
    cof_syrk(COF_T, K, N, 1, x, 0, squares[1]);
    for (long i = 0; i < K; i++) {
        long j = 0;
        while (j < K && cof_square(products[i * K + j]) <
                            0.97 * squares[0][i * K + i] * squares[1][j * K + j])
            j++;
        ck_assert_msg(j < K, "source %ld was not found", i);
        ck_assert(i == HEAVY ? shape[j] < 1.5 : shape[j] > 4);
    }
}
END_TEST

START_TEST(sparse_loadings_find_their_support)
{
    enum { N = 300, K = 3, D = 18 };
    cof_random random = cof_random_seeded(5, 0);
    double X[N * K], W[D * K] = {0};
    for (long i = 0; i < COF_COUNT(X); i++) X[i] = cof_random_normal(&random);
    for (long k = 0; k < K; k++) /* seven columns each, two of them in common with the next */
        for (long d = 5 * k; d < 5 * k + 7; d++) W[d * K + k] = d % 2 ? 1 : -0.7;
    cof_tables tables = simulated_tables(&cof_model_planted, N, D, 0, 1);
    mix(N, K, D, X, W, 0.5, &random, tables.tables[0].values);
    COF_ARCHIVE(fit, &context);
    ASSERT_OK(cof_train(&cof_model_planted, coded(&cof_model_planted, &tables), &(cof_settings){0},
                        &fit));
    const double *inclusion = entry(&fit, "views/a/inclusion");
    for (long k = 0; k < K; k++) {
        long fewest = D;
        for (long j = 0; j < K; j++) {
            long wrong = 0;
            for (long d = 0; d < D; d++)
                wrong += (inclusion[d * K + j] > 0.9) != (W[d * K + k] != 0);
            fewest = cof_min(fewest, wrong);
        }
        ck_assert_int_eq(fewest, 0);
    }
}
END_TEST

/* D columns of a sine with so many cycles over the times, and noise of about 15% of the variance.
 */
static const cof_data *sines(const cof_model *model, long N, long D, double cycles)
{
    cof_random random = cof_random_seeded(7, 0);
    cof_tables tables = simulated_tables(model, N, D, 0, 1);
    for (long n = 0; n < N; n++) {
        const double t = tables.tables[1].values[n] = cof_random_uniform(&random);
        for (long d = 0; d < D; d++)
            tables.tables[0].values[n * D + d] =
                sin(2 * COF_PI * cycles * t + (double)d) + 0.3 * cof_random_normal(&random);
    }
    return coded(model, &tables);
}

static double cycles_of(cof_archive *fit, const cof_data *data, const char *periods)
{
    return 1 / (*entry(fit, periods) * data->coding->of[1].scale[0]);
}

START_TEST(a_gp_of_inputs_finds_a_fast_signal)
{
    for (long batch = 0; batch <= 50; batch += 50) {
        COF_ARCHIVE(fit, &context);
        ASSERT_OK(cof_train(&cof_model_curve, sines(&cof_model_curve, 150, 1, 7),
                            &(cof_settings){.batch = batch, .iterations = 30}, &fit));
        ck_assert_double_lt(*entry(&fit, "views/a/noise_variance"), 0.25);
    }
}
END_TEST

START_TEST(periods_are_found_in_maps_and_in_priors)
{
    COF_ARCHIVE(map, &context);
    const cof_data *data = sines(&cof_model_season, 100, 1, 23.4);
    ASSERT_OK(cof_train(&cof_model_season, data, &(cof_settings){0}, &map));
    ck_assert_double_eq_tol(cycles_of(&map, data, "views/a/kernel/periodic/periods"), 23.4, 0.1);

    COF_ARCHIVE(prior, &context);
    data = sines(&cof_model_cycling, 210, 5, 19.3);
    ASSERT_OK(cof_train(&cof_model_cycling, data, &(cof_settings){.iterations = 3}, &prior));
    ck_assert_double_eq_tol(cycles_of(&prior, data, "latents/x/kernel/periodic/periods"), 19.3,
                            0.15);
}
END_TEST

START_TEST(restarts_differ_in_their_kernels)
{
    const cof_model *model = &cof_model_season;
    COF_RUN(run);
    ASSERT_OK(cof_run_create(&arena, model, sines(model, 40, 1, 5),
                             &(cof_settings){.restarts = 3, .iterations = 1}, &run));
    ASSERT_OK(cof_run_continue(&run, NULL, NULL));
    for (int i = 0; i < 3; i++)
        ck_assert_double_gt(fabs(run.objectives[i] - run.objectives[(i + 1) % 3]), 0.01);
}
END_TEST

/* Without noise, the log of its variance has further to fall than one round of Adam can take it. */
START_TEST(adam_goes_on_while_it_gains)
{
    enum { N = 12, ROUND = 2000 };
    const cof_model *model = &cof_model_straight;
    cof_tables tables = simulated_tables(model, N, 1, 0, 1);
    cof_copy(N, tables.tables[1].values, tables.tables[0].values);
    const cof_data *data = coded(model, &tables);
    for (long limit = 0; limit <= ROUND; limit += ROUND) {
        COF_RUN(run);
        ASSERT_OK(cof_run_create(&arena, model, data,
                                 &(cof_settings){.iterations = limit, .optimiser = COF_ADAM},
                                 &run));
        ASSERT_OK(cof_run_continue(&run, NULL, NULL));
        ck_assert(run.best_progress.converged == (limit == 0));
        ck_assert((run.best_progress.iterations > ROUND) == (limit == 0));
    }
}
END_TEST

TEST_MAIN(adam_goes_on_while_it_gains, light_and_heavy_tails_are_separated_together,
          sparse_loadings_find_their_support, a_gp_of_inputs_finds_a_fast_signal,
          periods_are_found_in_maps_and_in_priors, restarts_differ_in_their_kernels)
