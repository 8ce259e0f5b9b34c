#include "tests/gradient/parts.h"

#include "runtime/base/linalg.h"
#include "runtime/model/latent/time.h"
#include "runtime/train/run.h"

#include <math.h>

static double train(const cof_model *model, const cof_data *data, cof_settings settings,
                    cof_archive *fit)
{
    const cof_folder root = cof_root(fit);
    ASSERT_OK(cof_train(model, data, &settings, fit));
    const cof_entry *trace = cof_find(&root, "trace");
    return trace->numbers[3 * trace->shape.size[0] - 1];
}

static const double *entry(cof_archive *fit, const char *name)
{
    const cof_folder root = cof_root(fit);
    const cof_entry *found = cof_find(&root, name);
    ck_assert_msg(found, "the fit has no %s", name);
    return found->numbers;
}

/* Under a white time kernel the model is probabilistic PCA, whose posterior is exact here, so the
 * bound must reach the closed-form likelihood of Tipping and Bishop (1999). */
START_TEST(every_optimiser_finds_the_known_optimum)
{
    enum { N = 60, D = 5, Q = 2 };
    const cof_data *data = simulated_data(&cof_model_still, N, D, 0);
    double covariance[D * D], values[D];
    cof_syrk(COF_T, D, N, 1.0 / N, data->of[0].blocks[0].values, 0, covariance);
    ck_assert(cof_eigen(D, covariance, values));
    const double logdet =
        log(values[0] * values[1]) + (D - Q) * log(cof_sum(D - Q, values + Q) / (D - Q));
    const double best = -0.5 * N * (D * (COF_LOG_2PI + 1) + logdet) + cof_data_log_jacobian(data);
    for (cof_optimiser optimiser = COF_LBFGS; optimiser <= COF_ADAM; optimiser++) {
        COF_ARCHIVE(fit, &context);
        const double found =
            train(&cof_model_still, data, (cof_settings){.optimiser = optimiser}, &fit);
        ck_assert_double_eq_tol(found, best, 0.01);
    }
}
END_TEST

/* Three Laplace sources through a mixing matrix far from orthogonal. */
static void check_separation(cof_settings settings, double least_correlation)
{
    enum { N = 600, K = 3 };
    const double mixing[K * K] = {1, 0.8, 0.2, 0.6, 1, 0.5, 0.1, 0.7, 1};
    cof_random random = cof_random_seeded(3, 0);
    cof_tables tables = simulated_tables(&cof_model_sources, N, K, 0, 1);
    double *sources = cof_doubles(&arena, N * K), products[K * K];
    for (long i = 0; i < N * K; i++) {
        const double above = cof_random_uniform(&random);
        sources[i] = log(above / cof_random_uniform(&random)) / sqrt(2);
    }
    cof_gemm(COF_N, COF_T, N, K, K, 1, sources, mixing, 0, tables.tables[0].values);
    COF_ARCHIVE(fit, &context);
    const cof_data *data = coded(&cof_model_sources, &tables);
    train(&cof_model_sources, data, settings, &fit);

    const double *x = entry(&fit, "latents/x/mean");
    double squares[2][K * K];
    cof_gemm(COF_T, COF_N, K, K, N, 1, sources, x, 0, products);
    cof_syrk(COF_T, K, N, 1, sources, 0, squares[0]);
    cof_syrk(COF_T, K, N, 1, x, 0, squares[1]);
    for (long i = 0; i < K; i++) {
        double best = 0;
        for (long j = 0; j < K; j++)
            best = fmax(best, fabs(products[i * K + j]) /
                                  sqrt(squares[0][i * K + i] * squares[1][j * K + j]));
        ck_assert_double_gt(best, least_correlation);
    }
    /* The loadings are unmixed with the latents: together they still give the data. */
    double *residual = cof_copy_doubles(&arena, data->of[0].blocks[0].values, N * K);
    cof_gemm(COF_N, COF_T, N, K, K, -1, x, entry(&fit, "views/a/loadings"), 1, residual);
    ck_assert_double_lt(cof_dot(N * K, residual, residual) / (N * K), 0.05);
}

START_TEST(heavy_tails_separate_sources) { check_separation((cof_settings){0}, 0.98); }
END_TEST

START_TEST(a_fit_keeps_the_evidence_that_gives_its_posterior)
{
    enum { N = 45 };
    const cof_data *data = simulated_data(&cof_model_moving, N, 5, 0.1);
    const cof_latent *latent = &cof_model_moving.latents[0];
    COF_ARCHIVE(fit, &context);
    train(&cof_model_moving, data, (cof_settings){.iterations = 30}, &fit);
    cof_time_fit prior;
    cof_smoother smoother;
    ASSERT_OK(cof_time_open(&arena, latent, data->coding, &fit, &prior));
    ASSERT_OK(cof_smoother_init(&smoother, &arena, &prior, N));
    double time[N], precision[N], shift[N], mean[N], variance[N], fitted[2][N];
    cof_smoothing series = {0, time, precision, shift, mean, variance, 0};
    for (long n = 0; n < N; n++) {
        if (prior.sequence[n] != 2) continue;
        time[series.T] = prior.time[n];
        precision[series.T] = prior.precision[2 * n];
        shift[series.T] = prior.shift[2 * n];
        fitted[0][series.T] = entry(&fit, "latents/x/mean")[2 * n];
        fitted[1][series.T++] = entry(&fit, "latents/x/variance")[2 * n];
    }
    ck_assert_int_gt(series.T, 5);
    ck_assert(cof_smooth(&smoother, &series));
    ck_assert_double_lt(relative_error(series.T, mean, fitted[0]), 1e-8);
    ck_assert_double_lt(relative_error(series.T, variance, fitted[1]), 1e-8);
}
END_TEST

START_TEST(points_keep_the_scale_of_their_prior)
{
    enum { N = 60 };
    COF_ARCHIVE(fit, &context);
    train(&cof_model_points, simulated_data(&cof_model_points, N, 12, 0),
          (cof_settings){.iterations = 400}, &fit);
    const double *y = entry(&fit, "latents/y/mean");
    ck_assert_double_eq_tol(cof_dot(N, y, y) / N, 1, 0.05);
}
END_TEST

START_TEST(settings_that_cannot_work_are_refused)
{
    COF_ARCHIVE(fit, &context);
    const cof_settings batched = {.batch = 8}, exact = {.batch = 8, .optimiser = COF_SCG};
    const cof_model *timed = &cof_model_moving, *wide = &cof_model_families;
    ASSERT_FAILS(cof_train(timed, simulated_data(timed, 30, 3, 0), &batched, &fit),
                 "gp prior of 'x' ties its rows together");
    ASSERT_FAILS(cof_train(wide, simulated_data(wide, 30, 3, 0), &exact, &fit), "--optimiser adam");
    ASSERT_FAILS(cof_train(wide, simulated_data(wide, 30, 30, 0), &batched, &fit),
                 "view 'e' has 30 columns and only 30 rows");
}
END_TEST

TEST_MAIN(every_optimiser_finds_the_known_optimum, heavy_tails_separate_sources,
          a_fit_keeps_the_evidence_that_gives_its_posterior, points_keep_the_scale_of_their_prior,
          settings_that_cannot_work_are_refused)
