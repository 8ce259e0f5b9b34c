#include "runtime/base/linalg.h"
#include "runtime/infer/persistence.h"
#include "tests/support/fits.h"

#include <math.h>
#include <stdlib.h>

extern const cof_model cof_model_curved, cof_model_cycling, cof_model_moving, cof_model_plain,
    cof_model_sparse, cof_model_switching;

enum { HALF = 4, D = 2 * HALF };

/* Views of `width` columns, each from one shared and one private factor; with `bend`, the sine of
 * that. The weights do not depend on the seed. */
static cof_tables two_views(const cof_model *model, long N, long width, bool bend, uint64_t seed)
{
    cof_random fixed = cof_random_seeded(7, 0), random = cof_random_seeded(seed, 1);
    cof_tables tables = blank_tables(model, N, (long[]){width, width});
    const double *X = random_normals(&random, N * 3);
    for (long v = 0; v < 2; v++) {
        double *W = random_normals(&fixed, 3 * width), *y = tables.tables[v].values;
        cof_fill(width, 0, W + (2 - v) * width);
        mix_into(&tables.tables[v], 3, X, W, 0, &random);
        for (long i = 0; i < N * width; i++)
            y[i] = (bend ? sin(y[i]) : y[i]) + (bend ? 0.1 : 0.4) * cof_random_normal(&random);
    }
    return tables;
}

/* The mean [D] and the covariance [D,D] of both views together, in the data's units. */
static void implied_moments(const cof_fit *fit, double *mean, double *Sigma)
{
    double W[D * 3], noise[D];
    for (long d = 0; d < D; d++) {
        const cof_slot_coding *coding = &fit->coding.of[d / HALF];
        const cof_map *map = fit->maps[d / HALF];
        const double scale = coding->scale[d % HALF];
        for (long k = 0; k < 3; k++) W[d * 3 + k] = scale * map->weights.loadings[d % HALF * 3 + k];
        mean[d] = coding->center[d % HALF] + scale * map->weights.intercept[d % HALF];
        noise[d] = scale * scale * map->likelihood.dispersion[d % HALF];
    }
    cof_syrk(COF_N, D, 3, 1, W, 0, Sigma);
    for (long d = 0; d < D; d++) Sigma[d * D + d] += noise[d];
}

/* Y [N,D] = both views side by side, less the mean. */
static double *centred_rows(const cof_tables *tables, const double *mean)
{
    double *Y = cof_doubles(&arena, tables->rows * D);
    for (long i = 0; i < tables->rows * D; i++)
        Y[i] = tables->tables[i % D / HALF].values[i / D * HALF + i % HALF] - mean[i % D];
    return Y;
}

/* With Sigma = L L' and z = L^-1 y, the second view is L21 z1 + L22 z2. */
START_TEST(a_linear_model_scores_and_predicts_in_closed_form)
{
    enum { N = 20 };
    const cof_tables tables = two_views(&cof_model_plain, 200, HALF, false, 1);
    cof_tables fresh = two_views(&cof_model_plain, N, HALF, false, 2);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_plain, &tables, &archive);
    double mean[D], L[D * D];
    implied_moments(fit, mean, L);
    ck_assert(cof_cholesky(D, L));
    double *Z = centred_rows(&fresh, mean);
    cof_solve_right(COF_T, N, D, L, Z);

    cof_score joint, given;
    cof_prediction told;
    const cof_data *rows = coded_for(fit, &fresh);
    ASSERT_OK(cof_score_rows(&arena, fit, rows, COF_NONE, &joint));
    ASSERT_OK(cof_score_rows(&arena, fit, rows, 1, &given));
    ASSERT_OK(cof_predict(&arena, fit, rows, &(cof_question){.target = 1, .sd = true}, &told));
    ck_assert_str_eq(joint.kind, "exact");
    for (long n = 0; n < N; n++) {
        double terms[D];
        for (long d = 0; d < D; d++)
            terms[d] = -0.5 * (COF_LOG_2PI + cof_square(Z[n * D + d])) - log(L[d * D + d]);
        ck_assert_double_eq_tol(joint.of_row[n], cof_sum(D, terms), 1e-8);
        ck_assert_double_eq_tol(given.of_row[n], cof_sum(HALF, terms + HALF), 1e-8);
        for (long d = 0; d < HALF; d++) {
            const double *row = L + (HALF + d) * D;
            ck_assert_double_eq_tol(told.mean.values[n * HALF + d],
                                    mean[HALF + d] + cof_dot(HALF, row, Z + n * D), 1e-8);
            ck_assert_double_eq_tol(told.sd.values[n * HALF + d],
                                    sqrt(cof_dot(HALF, row + HALF, row + HALF)), 1e-8);
        }
    }
}
END_TEST

START_TEST(samples_have_the_covariance_of_the_model)
{
    enum { N = 40000 }; /* an entry's standard error is at most sqrt(2 / N) of the largest */
    const cof_tables tables = two_views(&cof_model_plain, 200, HALF, false, 1);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_plain, &tables, &archive);
    double mean[D], Sigma[D * D], found[D * D];
    cof_tables drawn;
    implied_moments(fit, mean, Sigma);
    ASSERT_OK(cof_sample(&arena, fit, &(cof_sampling){.rows = N, .seed = 1}, &drawn));
    cof_syrk(COF_T, D, N, 1.0 / N, centred_rows(&drawn, mean), 0, found);
    ck_assert_double_lt(relative_error(D * D, found, Sigma), 4 * sqrt(2.0 / N));
}
END_TEST

static void assert_one_of_each_role(const cof_fit *fit)
{
    cof_structure structure;
    long patterns[4] = {0};
    ASSERT_OK(cof_fit_structure(&arena, fit, COF_DEFAULT_THRESHOLD, &structure));
    for (long q = 0; q < fit->model->dimension_count; q++)
        patterns[structure.on[2 * q] + 2 * structure.on[2 * q + 1]]++;
    ck_assert_msg(patterns[1] == 1 && patterns[2] == 1 && patterns[3] == 1,
                  "%ld and %ld private, %ld shared", patterns[1], patterns[2], patterns[3]);
}

START_TEST(switches_find_the_true_roles)
{
    for (uint64_t seed = 1; seed <= 5; seed++) {
        const cof_tables tables = two_views(&cof_model_switching, 150, 12, false, seed);
        COF_ARCHIVE(archive, &context);
        assert_one_of_each_role(fitted(&cof_model_switching, &tables, &archive));
    }
}
END_TEST

START_TEST(curved_maps_find_the_true_roles_and_honest_intervals)
{
    enum { N = 300, WIDTH = 20 };
    const cof_tables tables = two_views(&cof_model_curved, N, WIDTH, true, 1);
    cof_tables fresh = two_views(&cof_model_curved, N, WIDTH, true, 2);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_curved, &tables, &archive);
    assert_one_of_each_role(fit);
    cof_prediction told;
    ASSERT_OK(cof_predict(&arena, fit, coded_for(fit, &fresh),
                          &(cof_question){.target = 1, .sd = true}, &told));
    double covered = 0;
    for (long i = 0; i < N * WIDTH; i++)
        covered +=
            fabs(told.mean.values[i] - fresh.tables[1].values[i]) < 1.645 * told.sd.values[i];
    ck_assert_double_eq_tol(covered / (N * WIDTH), 0.9, 0.05);

    cof_tables filled, sd;
    cof_table whole = fresh.tables[0];
    whole.values = cof_copy_doubles(&arena, whole.values, N * WIDTH);
    for (long i = 0; i < N * WIDTH; i += 3) fresh.tables[0].values[i] = NAN;
    ASSERT_OK(cof_impute(&arena, fit, coded_for(fit, &fresh), &filled, &sd));
    ck_assert_double_gt(explained(filled.tables, &whole), 0.95);
}
END_TEST

/* View a tells the size of t, and view b its sign too. */
static cof_tables folded(long N, double least, uint64_t seed)
{
    cof_random random = cof_random_seeded(seed, 0);
    cof_tables tables = blank_tables(&cof_model_curved, N, (long[]){2, 2});
    for (long n = 0; n < N; n++) {
        const double t = least + (1.8 - least) * cof_random_uniform(&random);
        const double cells[] = {t * t, cos(t), t, sin(t)};
        for (long i = 0; i < 4; i++)
            tables.tables[i / 2].values[2 * n + i % 2] =
                cells[i] + 0.02 * cof_random_normal(&random);
    }
    return tables;
}

START_TEST(a_folded_map_has_both_its_modes)
{
    enum { N = 20, COLUMNS = 4 }; /* mode, probability, then the view's */
    const cof_tables tables = folded(200, -1.8, 1);
    cof_tables fresh = folded(N, 0.7, 2);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_curved, &tables, &archive);
    cof_selection found; /* the views are uncorrelated, yet b tells all of a, and a nothing of b */
    ASSERT_OK(cof_select(&arena, fit, 1, 0, 0, &found));
    ck_assert_double_gt(found.predictable, 0.95);
    ASSERT_OK(cof_select(&arena, fit, 0, 1, 0, &found));
    ck_assert_double_lt(found.predictable, 0.1);
    cof_prediction told;
    ASSERT_OK(cof_predict(&arena, fit, coded_for(fit, &fresh),
                          &(cof_question){.target = 1, .modes = 2}, &told));
    ck_assert_int_eq(told.modes.rows, 2 * N);
    for (long n = 0; n < N; n++) {
        const double *first = told.modes.values + 2 * n * COLUMNS, *second = first + COLUMNS;
        ck_assert_double_eq_tol(fmax(first[2], second[2]), fresh.tables[1].values[2 * n], 0.2);
        ck_assert_double_eq_tol(fmin(first[2], second[2]), -fresh.tables[1].values[2 * n], 0.2);
        ck_assert(first[1] >= second[1] && second[1] > 0.1 && first[1] + second[1] < 1 + 1e-9);
    }
}
END_TEST

/* Of 30 columns, 5 follow the shared factor, 10 a louder private one, and 15 are noise. */
START_TEST(selection_finds_the_relevant_columns_and_their_support)
{
    enum { N = 200, WIDTH = 30, RELEVANT = 5, LOUD = 10 };
    const cof_model *const models[] = {&cof_model_switching, &cof_model_curved, &cof_model_sparse};
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(models[0], N, (long[]){WIDTH, RELEVANT});
    double W[2 * WIDTH] = {0};
    const double *X = random_normals(&random, 2 * N);
    cof_fill(RELEVANT, 1, W);
    cof_fill(LOUD, 3, W + WIDTH + RELEVANT);
    mix_into(&tables.tables[0], 2, X, W, 0.5, &random);
    mix_into(&tables.tables[1], 2, X, W, 0.5, &random);
    for (long i = 0; i < COF_COUNT(models); i++) {
        COF_ARCHIVE(archive, &context);
        const cof_fit *fit = fitted(models[i], &tables, &archive);
        cof_selection found;
        ASSERT_OK(cof_select(&arena, fit, 0, 1, 0, &found));
        for (long rank = 0; rank < RELEVANT; rank++)
            ck_assert_int_le(strtol(found.columns.ids[rank], NULL, 10), RELEVANT);
        if (models[i] != &cof_model_sparse) continue;
        const double *inclusion = numbers_at(fit, "views/a/inclusion");
        long wrong = 0;
        for (long d = 0; d < WIDTH; d++) { /* the louder factor comes first */
            wrong += (inclusion[6 * d] > 0.5) != (d >= RELEVANT && d < RELEVANT + LOUD);
            wrong += (inclusion[6 * d + 1] > 0.5) != (d < RELEVANT);
        }
        ck_assert_int_eq(wrong, 0);
    }
}
END_TEST

/* The factor is 1% of each of a's 20 columns and 90% of b's. Given a, its variance falls by
 * 20 r / (1 + 20 r) with r = 0.01; given b it is all but known. */
START_TEST(a_faint_factor_is_shared_but_tells_little)
{
    enum { N = 3000, WIDTH = 20 };
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_switching, N, (long[]){WIDTH, WIDTH});
    const double *x = random_normals(&random, N);
    double W[WIDTH];
    for (long v = 0; v < 2; v++) {
        cof_fill(WIDTH, v ? 3 : 0.1, W);
        mix_into(&tables.tables[v], 1, x, W, 1, &random);
    }
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_switching, &tables, &archive);
    cof_selection found;
    ASSERT_OK(cof_select(&arena, fit, 0, 1, 0, &found));
    ck_assert_double_eq_tol(found.predictable, 0.9 * 0.2 / 1.2, 0.03);
    ck_assert_double_eq_tol(found.noise, 0.1, 0.01);
    ck_assert_double_eq_tol(found.columns.values[WIDTH / 2 * found.columns.columns], 0.01, 0.005);
}
END_TEST

START_TEST(times_without_cells_are_interpolated)
{
    enum { N = 120, WIDTH = 5 };
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_moving, N, (long[]){WIDTH, 1});
    double X[2 * N];
    for (long n = 0; n < N; n++) {
        const double time = tables.tables[1].values[n] =
            (double)n + 0.5 * cof_random_uniform(&random);
        cof_copy(2, (double[]){sin(time / 7), cos(time / 11)}, X + 2 * n);
    }
    mix_into(tables.tables, 2, X, random_normals(&random, 2 * WIDTH), 0.05, &random);
    cof_table whole = tables.tables[0];
    whole.values = cof_copy_doubles(&arena, whole.values, N * WIDTH);
    for (long n = 5; n < N; n += 10) cof_fill(4 * WIDTH, NAN, tables.tables->values + n * WIDTH);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_moving, &tables, &archive);
    cof_tables filled, sd;
    ASSERT_OK(cof_impute(&arena, fit, coded_for(fit, &tables), &filled, &sd));
    ck_assert_double_gt(explained(filled.tables, &whole), 0.99);
    ck_assert_double_gt(sd.tables->values[6 * WIDTH], 0);
}
END_TEST

/* The same grid of priors, with each covariance matrix written out. The last row is unknown. */
START_TEST(smoothed_errors_match_dense_kriging)
{
    enum { T = 6, N = T - 1, GRID = 27 };
    const double time[T] = {0, 1, 1, 2.5, 4, 5}, error[T] = {1, 1.2, 0.9, 1.6, 0.7, NAN};
    double shift[T], share[T], weight[GRID], shifts[GRID], shares[GRID];
    cof_error_series series = {.error = error, .shift = shift, .share = share};
    ASSERT_OK(cof_errors_smooth(&context, T, time, 1, &series));
    for (long g = 0; g < GRID; g++) {
        const double length = (double[]){2, 8, 32}[g / 9],
                     noise = (double[]){0.02, 0.3, 1}[g / 3 % 3];
        const double level = (double[]){0, 0.3, 1}[g % 3];
        double K[T * N], *k = K + N * N, solved[N], logdet = 0;
        for (long i = 0; i < T * N; i++)
            K[i] = level + (1 - noise) * exp(-fabs(time[i / N] - time[i % N]) / length);
        cof_add_diagonal(N, noise, K);
        ck_assert(cof_invert_spd(N, K, &logdet));
        cof_gemv(COF_N, N, N, 1, K, error, 0, solved);
        weight[g] = -0.5 * (N * log(cof_dot(N, error, solved)) + logdet);
        shifts[g] = cof_dot(N, k, solved);
        cof_gemv(COF_N, N, N, 1, K, k, 0, solved);
        shares[g] = 1 - cof_dot(N, k, solved) / (1 + level);
    }
    cof_softmax(GRID, weight);
    ck_assert_double_eq_tol(shift[N], cof_dot(GRID, weight, shifts), 5e-3);
    ck_assert_double_eq_tol(share[N], cof_dot(GRID, weight, shares), 5e-3);
}
END_TEST

enum { CYCLE_ROWS = 60, CYCLE_WIDTH = 5 };

static cof_tables cycle(double start, uint64_t seed)
{
    cof_random random = cof_random_seeded(seed, 0);
    cof_tables tables = blank_tables(&cof_model_cycling, CYCLE_ROWS, (long[]){CYCLE_WIDTH, 1});
    for (long n = 0; n < CYCLE_ROWS; n++) {
        const double time = tables.tables[1].values[n] = start + (double)n;
        for (long d = 0; d < CYCLE_WIDTH; d++)
            tables.tables->values[n * CYCLE_WIDTH + d] =
                sin(time / 3 + (double)d) + 0.1 * cof_random_normal(&random);
    }
    return tables;
}

/* The first column of the new rows is offset as no training row's was, and is lost half way. */
START_TEST(a_sequence_carries_its_own_offset_into_a_gap)
{
    const cof_tables tables = cycle(0, 1);
    cof_tables fresh = cycle(1000, 2), filled, sd;
    double truth[CYCLE_ROWS], squares = 0;
    for (long n = 0; n < CYCLE_ROWS; n++) {
        double *cell = fresh.tables->values + n * CYCLE_WIDTH;
        truth[n] = *cell + 0.5;
        *cell = n < CYCLE_ROWS / 2 ? truth[n] : NAN;
    }
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_cycling, &tables, &archive);
    ASSERT_OK(cof_impute(&arena, fit, coded_for(fit, &fresh), &filled, &sd));
    for (long n = CYCLE_ROWS / 2; n < CYCLE_ROWS; n++)
        squares += cof_square(filled.tables->values[n * CYCLE_WIDTH] - truth[n]);
    ck_assert_double_lt(sqrt(2 * squares / CYCLE_ROWS), 0.3);
    const double *first = sd.tables->values + CYCLE_ROWS / 2 * CYCLE_WIDTH;
    ck_assert_double_lt(first[0], first[20 * CYCLE_WIDTH]);
}
END_TEST

TEST_MAIN(a_linear_model_scores_and_predicts_in_closed_form,
          samples_have_the_covariance_of_the_model, switches_find_the_true_roles,
          curved_maps_find_the_true_roles_and_honest_intervals, a_folded_map_has_both_its_modes,
          selection_finds_the_relevant_columns_and_their_support,
          a_faint_factor_is_shared_but_tells_little, times_without_cells_are_interpolated,
          smoothed_errors_match_dense_kriging, a_sequence_carries_its_own_offset_into_a_gap)
