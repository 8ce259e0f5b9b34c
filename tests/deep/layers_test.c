/* Latents with parents, under the gradient solver: the bound, and the densities of new rows. */
#include "tests/support/gradient.h"

#include "runtime/analyse/structure.h"
#include "runtime/base/linalg.h"
#include "runtime/base/special.h"
#include "runtime/infer/query.h"
#include "runtime/model/layers.h"
#include "runtime/train/run.h"

#include <math.h>
#include <stdio.h>

extern const cof_model cof_model_exact_step, cof_model_step, cof_model_straight, cof_model_three,
    cof_model_tiny, cof_model_two;

START_TEST(gradients_match_central_differences)
{
    const cof_model *const models[] = {&cof_model_two, &cof_model_three, &cof_model_straight};
    for (long i = 0; i < COF_COUNT(models); i++)
        for (int gaps = 0; gaps <= 1; gaps++) {
            const cof_data *data = simulated_data(models[i], 37, 4, 0.15 * gaps);
            ck_assert_double_lt(worst_gradient_error(models[i], data, 0), 1e-6);
        }
}
END_TEST

enum { ROWS = 4 };
static const double WEIGHT = 0.5, NOISE = 0.4; /* of both layers, whose kernels have variance 1 */

/* L [ROWS,ROWS], where L L' is a layer's covariance at x [ROWS]. */
static void factor_layer(const double *x, double *L)
{
    for (long i = 0; i < ROWS; i++)
        for (long j = 0; j < ROWS; j++)
            L[i * ROWS + j] = exp(-WEIGHT * cof_square(x[i] - x[j]) / 2) + (i == j ? NOISE : 0);
    if (!cof_cholesky(ROWS, L)) ck_abort();
}

/* With the prior of x and h as the proposal, and both GPs integrated out exactly. */
static double sampled_evidence(const double *y)
{
    enum { DRAWS = 40000 };
    cof_random random = cof_random_seeded(1, 0);
    double sum = 0, x[ROWS], z[ROWS], h[ROWS], L[ROWS * ROWS];
    for (long draw = 0; draw < DRAWS; draw++) {
        for (long n = 0; n < ROWS; n++) x[n] = cof_random_normal(&random);
        factor_layer(x, L);
        for (long n = 0; n < ROWS; n++) {
            z[n] = cof_random_normal(&random);
            h[n] = cof_dot(n + 1, L + n * ROWS, z);
        }
        factor_layer(h, L);
        double log_density = 0;
        for (long n = 0; n < ROWS; n++) {
            z[n] = (y[n] - cof_dot(n, L + n * ROWS, z)) / L[n * ROWS + n];
            log_density -= (z[n] * z[n] + COF_LOG_2PI) / 2 + log(L[n * ROWS + n]);
        }
        sum += exp(log_density) / DRAWS;
    }
    return log(sum);
}

/* The bound at its best posterior and inducing points, by plain gradient ascent. */
static double best_bound(const cof_data *data, double weight)
{
    cof_pass *pass = started_pass(&cof_model_tiny, data, 0);
    double best = -INFINITY;
    for (int step = 0; step < 1500; step++) {
        for (long layer = 0; layer < 2; layer++) {
            *parameter_named(pass, "kernel variances", layer)->value = 1;
            *parameter_named(pass, "kernel weights", layer)->value = weight;
            *parameter_named(pass, "dispersion", layer)->value = NOISE;
        }
        ASSERT_OK(cof_pass_run(pass, data, NULL, 0, true));
        best = fmax(best, pass->value);
        for (cof_parameter *p = pass->parameters.first; p; p = p->next)
            for (long i = 0; i < p->spec.count; i++)
                p->value[i] +=
                    0.05 * p->gradient[i] * (p->spec.positive ? cof_square(p->value[i]) : 1);
    }
    return best;
}

START_TEST(the_bound_stays_below_the_evidence)
{
    const cof_data *data = simulated_data(&cof_model_tiny, ROWS, 1, 0);
    const double evidence = sampled_evidence(data->of[0].blocks[0].values);
    const double bound = best_bound(data, WEIGHT);
    fprintf(stderr, "bound %.3f, evidence %.3f\n", bound, evidence);
    ck_assert_double_lt(bound, evidence);
    ck_assert_double_gt(bound, evidence - 2 * ROWS);
}
END_TEST

/* Flat maps leave one random constant a layer. The view's then has its exact evidence, and the
 * hidden one costs what it takes to hold it apart from q(h): log(1 + ROWS / NOISE) / 2. */
START_TEST(flat_layers_have_a_bound_in_closed_form)
{
    const cof_data *data = simulated_data(&cof_model_tiny, ROWS, 1, 0);
    const double *y = data->of[0].blocks[0].values; /* centred */
    const double exact = -ROWS * (COF_LOG_2PI + log(NOISE)) / 2 -
                         cof_dot(ROWS, y, y) / (2 * NOISE) - log(1 + ROWS / NOISE) / 2;
    ck_assert_double_eq_tol(best_bound(data, 1e-12), exact - log(1 + ROWS / NOISE) / 2, 1e-3);
}
END_TEST

static cof_tables step_tables(const cof_model *model, long N, uint64_t seed)
{
    cof_tables tables = simulated_tables(model, N, 1, 0, 1);
    cof_random random = cof_random_seeded(seed, 0);
    for (long n = 0; n < N; n++) {
        const double t = tables.tables[1].values[n] = 2 * cof_random_uniform(&random) - 1;
        tables.tables[0].values[n] = (t > 0) + 0.05 * cof_random_normal(&random);
    }
    return tables;
}

static void fit_step(const cof_model *model, uint64_t seed, cof_archive *archive, cof_fit *fit)
{
    cof_tables tables = step_tables(model, 50, seed);
    const cof_data *data = coded(model, &tables);
    ASSERT_OK(cof_train(model, data, &(cof_settings){0}, archive));
    ASSERT_OK(cof_fit_open(&arena, model, archive, fit));
    ASSERT_OK(cof_fit_complete(fit, data, 0, false));
}

static cof_score scored(const cof_fit *fit, cof_tables *tables, cof_data *data)
{
    cof_score score;
    ASSERT_OK(cof_data_code(&arena, &fit->coding, tables, false, data));
    ASSERT_OK(cof_score_rows(&arena, fit, data, COF_NONE, &score));
    return score;
}

START_TEST(two_layers_fit_a_step_better_than_one)
{
    const cof_model *const models[] = {&cof_model_exact_step, &cof_model_step};
    int wins = 0;
    for (uint64_t seed = 1; seed <= 10; seed++) {
        double density[2];
        for (int deep = 0; deep < 2; deep++) {
            COF_ARCHIVE(archive, &context);
            cof_fit fit;
            cof_data data;
            fit_step(models[deep], seed, &archive, &fit);
            cof_tables held_out = step_tables(models[deep], 100, 100 + seed);
            density[deep] = scored(&fit, &held_out, &data).total;
        }
        fprintf(stderr, "one layer %.1f, two %.1f\n", density[0], density[1]);
        wins += density[1] > density[0];
    }
    ck_assert_int_ge(wins, 9);
}
END_TEST

/* The density of row n, and the mean of its cell, by the trapezium rule over h. */
static double by_quadrature(const cof_fit *fit, const cof_data *data, long n, double *mean)
{
    enum { NODES = 801 };
    const double width = 16.0 / (NODES - 1), y = data->of[0].blocks[0].values[n];
    double centre = 0, sd = 0, h[NODES] = {0}, f[NODES], variance[NODES], density = 0;
    ASSERT_OK(cof_layer_moments(fit->layers[0], &context, &(cof_points){data, n, 1, true, h, NULL},
                                &centre, &sd));
    for (int i = 0; i < NODES; i++) h[i] = centre + sd * (i * width - 8);
    ASSERT_OK(cof_map_at(fit->maps[0], &context, &(cof_points){data, n, NODES, true, h, NULL}, f,
                         variance));
    *mean = fit->coding.of[0].center[0];
    for (int i = 0; i < NODES; i++) {
        const double weight = width * exp(-(cof_square(i * width - 8) + COF_LOG_2PI) / 2);
        const double total = variance[i] + fit->maps[0]->likelihood.dispersion[0];
        density += weight * exp(-(cof_square(y - f[i]) / total + COF_LOG_2PI) / 2) / sqrt(total);
        *mean += weight * f[i] * fit->coding.of[0].scale[0];
    }
    return log(density / fit->coding.of[0].scale[0]);
}

START_TEST(densities_and_predictions_match_quadrature)
{
    enum { N = 40 };
    COF_ARCHIVE(archive, &context);
    cof_fit fit;
    cof_data data;
    cof_prediction prediction;
    fit_step(&cof_model_step, 1, &archive, &fit);
    cof_tables held_out = step_tables(&cof_model_step, N, 7);
    const cof_score score = scored(&fit, &held_out, &data);
    ASSERT_OK(cof_predict(&arena, &fit, &data, &(cof_question){.target = 0}, &prediction));
    for (long n = 0; n < N; n++) {
        double mean = 0;
        ck_assert_double_eq_tol(score.of_row[n], by_quadrature(&fit, &data, n, &mean), 0.3);
        ck_assert_double_eq_tol(prediction.mean.values[n], mean, 0.05);
    }
}
END_TEST

TEST_MAIN(gradients_match_central_differences, the_bound_stays_below_the_evidence,
          flat_layers_have_a_bound_in_closed_form, two_layers_fit_a_step_better_than_one,
          densities_and_predictions_match_quadrature)
