#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "runtime/trainer/fitting.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_abilities, cof_model_canonical, cof_model_factors,
    cof_model_principal, cof_model_pair, cof_model_surplus, cof_model_by_likelihood,
    cof_model_by_updates, cof_model_by_gradient;

enum { N = 301, D = 9 };

/* The lower triangle of the covariance (divisor N) of the nine tests of Holzinger and Swineford
 * (1939), from lavaan's HolzingerSwineford1939. A normal likelihood depends on nothing else. */
static const double TESTS[] = {
    1.3583698455, 0.4073713302, 1.3817838655, 0.5798993223, 0.4510639369,  1.2748648608,
    0.5048349962, 0.2089233703, 0.2081696129, 1.3506645079, 0.4406155374,  0.2110910752,
    0.1122962909, 1.0977527816, 1.6597857640, 0.4548081306, 0.2475445713,  0.2441089815,
    0.8955157094, 1.0145240421, 1.1963583780, 0.0847654345, -0.0967510176, 0.0883418380,
    0.2197425898, 0.1429995481, 0.1440783892, 1.1831394643, 0.2638376844,  0.1096593857,
    0.2123226427, 0.1255933500, 0.1806052086, 0.1654310049, 0.5352452212,  1.0219828148,
    0.4583385471, 0.2440094509, 0.3738525709, 0.2433627372, 0.2952413297,  0.2359969494,
    0.3732972192, 0.4573165598, 1.0150038700};

static double *covariance_of_tests(void)
{
    double *C = cof_doubles(&arena, D * D);
    for (long i = 0, at = 0; i < D; i++)
        for (long j = 0; j <= i; j++) C[i * D + j] = C[j * D + i] = TESTS[at++];
    return C;
}

/* Rows [N,D] with exactly that covariance. */
static double *rows_like_tests(void)
{
    cof_random random = cof_random_seeded(1, 0);
    cof_components white;
    double *L = covariance_of_tests(), *Y = cof_doubles(&arena, N * D);
    ASSERT_OK(cof_principal(
        &arena, N, D, cof_centred_copy(&arena, N, D, random_normals(&random, N * D)), D, &white));
    ck_assert(cof_cholesky(D, L));
    cof_gemm(COF_N, COF_T, N, D, D, 1, white.scores, L, 0, Y);
    return Y;
}

static cof_tables tests_for(const cof_model *model)
{
    cof_tables tables = blank_tables(model, N, (long[]){D});
    tables.tables->values = rows_like_tests();
    return tables;
}

static void assert_near(const cof_fit *fit, const char *path, long at, double unit, double expected,
                        double tolerance)
{
    const double found = unit * numbers_at(fit, path)[at];
    ck_assert_msg(fabs(found - expected) < tolerance, "%s[%ld] is %f, not %f", path, at, found,
                  expected);
}

/* The figures are lavaan 0.6.14's. */
START_TEST(a_confirmatory_model_matches_lavaan)
{
    const cof_tables tables = tests_for(&cof_model_abilities);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_abilities, &tables, &archive);
    const double scale = fit->coding.of[0].scale[0];
    const double loadings[] = {0.8996, 0.4979, 0.6562}, errors[] = {0.0808, 0.0775, 0.0744};
    const double correlations[] = {0.4585, 0.4705, 0.2830};
    const long pairs[] = {1, 2, 5};
    assert_near(fit, "training/objective", 0, 1, -3737.7449, 1e-3);
    assert_near(fit, "statistics/chi_square", 0, 1, 85.3055, 1e-3);
    assert_near(fit, "statistics/degrees_of_freedom", 0, 1, 24, 1e-9);
    assert_near(fit, "statistics/aic", 0, 1, 7535.4899, 1e-3);
    assert_near(fit, "statistics/bic", 0, 1, 7646.7032, 1e-3);
    assert_near(fit, "statistics/cfi", 0, 1, 0.9306, 1e-4);
    assert_near(fit, "statistics/rmsea", 0, 1, 0.0921, 1e-4);
    for (long i = 0; i < 3; i++) {
        assert_near(fit, "views/tests/parts/1/loadings", i, scale, loadings[i], 1e-4);
        assert_near(fit, "views/tests/parts/1/loadings_se", i, scale, errors[i], 1e-4);
        assert_near(fit, "latents/f/correlation", pairs[i], 1, correlations[i], 1e-4);
    }
}
END_TEST

/* The figures are those of R's factanal, and of the closed form of Tipping and Bishop (1999). */
START_TEST(exploratory_models_match_their_references)
{
    const double uniquenesses[D] = {.5125, .7487, .5428, .2792, .2429, .3052, .5022, .4686, .5432};
    const cof_tables tables = tests_for(&cof_model_factors);
    COF_ARCHIVE(first, &context);
    COF_ARCHIVE(second, &context);
    const cof_fit *fit = fitted(&cof_model_factors, &tables, &first);
    const double unit = cof_square(fit->coding.of[0].scale[0]), *C = covariance_of_tests();
    assert_near(fit, "training/objective", 0, 1, -3706.5405, 1e-3);
    assert_near(fit, "statistics/rotations", 0, 1, 3, 1e-9);
    ck_assert(!has_warning(fit, "not identified"));
    for (long d = 0; d < D; d++)
        assert_near(fit, "views/tests/noise_variance", d, unit / C[d * D + d], uniquenesses[d],
                    2e-4);
    fit = fitted(&cof_model_principal, &tables, &second);
    assert_near(fit, "training/objective", 0, 1, -3752.4110, 1e-3);
    assert_near(fit, "views/tests/noise_variance", 0, unit, 0.5779326, 1e-6);
}
END_TEST

/* Two loose groups of five columns and a tight pair, under two factors. The principal components
 * lead to the groups, but the pair is worth more to the likelihood. */
START_TEST(the_default_start_passes_lesser_maxima)
{
    for (uint64_t seed = 0; seed < 3; seed++) {
        cof_random random = cof_random_seeded(seed, 0);
        const cof_tables tables = blank_tables(&cof_model_pair, N, (long[]){D + 3});
        const double *X = random_normals(&random, N * 3);
        double *Y = tables.tables->values = random_normals(&random, N * (D + 3));
        for (long n = 0; n < N; n++)
            for (long d = 0; d < D + 3; d++)
                Y[n * (D + 3) + d] += (d < 10 ? 1 : 8) * X[3 * n + d / 5];
        COF_ARCHIVE(archive, &context);
        const cof_fit *fit = fitted(&cof_model_pair, &tables, &archive);
        const double *loadings = numbers_at(fit, "views/tests/standardised_loadings");
        for (long d = 10; d < 12; d++)
            ck_assert_double_gt(hypot(loadings[2 * d], loadings[2 * d + 1]), 0.95);
    }
}
END_TEST

START_TEST(too_many_factors_and_a_repeated_column_are_named)
{
    cof_tables tables = tests_for(&cof_model_surplus);
    COF_ARCHIVE(first, &context);
    COF_ARCHIVE(second, &context);
    ck_assert(has_warning(fitted(&cof_model_surplus, &tables, &first), "not identified"));
    for (long n = 0; n < N; n++)
        tables.tables->values[n * D + 8] = 2 * tables.tables->values[n * D + 7];
    ck_assert(has_warning(fitted(&cof_model_factors, &tables, &second),
                          "Heywood case: the noise of columns '8', '9'"));
}
END_TEST

/* log N(the observed cells of y | mean, Sigma). */
static double log_density(const double *y, const double *mean, const double *Sigma)
{
    long seen[D], count = 0;
    double L[D * D], r[D];
    for (long d = 0; d < D; d++)
        if (!isnan(y[d])) seen[count++] = d;
    for (long i = 0; i < count * count; i++) L[i] = Sigma[seen[i / count] * D + seen[i % count]];
    for (long i = 0; i < count; i++) r[i] = y[seen[i]] - mean[seen[i]];
    ck_assert(cof_cholesky(count, L));
    cof_solve_left(COF_N, count, 1, L, r);
    return -0.5 *
           ((double)count * COF_LOG_2PI + cof_cholesky_logdet(count, L) + cof_dot(count, r, r));
}

/* parameters = the loadings [D,3], the means [D] and the noise variances [D], in the data's units.
 */
static double loglik_at(const double *parameters, const double *Y)
{
    double Sigma[D * D], total = 0;
    cof_syrk(COF_N, D, 3, 1, parameters, 0, Sigma);
    for (long d = 0; d < D; d++) Sigma[d * D + d] += parameters[4 * D + d];
    for (long n = 0; n < N; n++) total += log_density(Y + n * D, parameters + 3 * D, Sigma);
    return total;
}

START_TEST(with_gaps_the_fit_is_a_maximum_of_the_observed_cells_likelihood)
{
    cof_random random = cof_random_seeded(2, 0);
    const cof_tables tables = tests_for(&cof_model_factors);
    double *Y = tables.tables->values, parameters[5 * D];
    for (long i = 0; i < N * D; i++) Y[i] = cof_random_uniform(&random) < 0.1 ? NAN : Y[i] + 5;
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_factors, &tables, &archive);
    const double scale = fit->coding.of[0].scale[0];
    for (long i = 0; i < 3 * D; i++)
        parameters[i] = scale * numbers_at(fit, "views/tests/loadings")[i];
    for (long d = 0; d < D; d++) {
        parameters[3 * D + d] =
            fit->coding.of[0].center[d] + scale * numbers_at(fit, "views/tests/intercept")[d];
        parameters[4 * D + d] = scale * scale * numbers_at(fit, "views/tests/noise_variance")[d];
    }
    const double best = loglik_at(parameters, Y);
    assert_near(fit, "training/objective", 0, 1, best, 1e-8);
    for (long i = 0; i < 5 * D; i++) {
        parameters[i] += 1e-5;
        ck_assert_double_eq_tol((loglik_at(parameters, Y) - best) / 1e-5, 0, 0.02);
        parameters[i] -= 1e-5;
    }
}
END_TEST

enum { A = 4, B = D - A };

static cof_tables two_views_of(const double *Y)
{
    const cof_tables tables = blank_tables(&cof_model_canonical, N, (long[]){A, B});
    for (long n = 0; n < N; n++) {
        cof_copy(A, Y + n * D, tables.tables[0].values + n * A);
        cof_copy(B, Y + n * D + A, tables.tables[1].values + n * B);
    }
    return tables;
}

/* They are the singular values of the cross-covariance between the whitened views. */
START_TEST(canonical_correlations_match_their_closed_form)
{
    const cof_tables tables = two_views_of(rows_like_tests());
    const double *C = covariance_of_tests();
    double La[A * A], Lb[B * B], cross[A * B], U[A * A], Vt[A * B], values[A];
    for (long i = 0; i < A; i++) cof_copy(A, C + i * D, La + i * A);
    for (long i = 0; i < A; i++) cof_copy(B, C + i * D + A, cross + i * B);
    for (long i = 0; i < B; i++) cof_copy(B, C + (A + i) * D + A, Lb + i * B);
    ck_assert(cof_cholesky(A, La) && cof_cholesky(B, Lb));
    cof_solve_left(COF_N, A, B, La, cross);
    cof_solve_right(COF_T, A, B, Lb, cross);
    ck_assert(cof_svd(A, B, cross, U, values, Vt));
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_canonical, &tables, &archive);
    for (long i = 0; i < 2; i++)
        assert_near(fit, "statistics/canonical_correlations", i, 1, values[i], 1e-8);
}
END_TEST

/* An invertible mixing of a view's columns changes no canonical correlation. */
START_TEST(nearly_collinear_columns_keep_their_canonical_correlations)
{
    double *Y = rows_like_tests();
    const cof_tables plain = two_views_of(Y);
    for (long i = 0; i < N * D; i++)
        if (i % D != 0 && i % D != A) Y[i] = Y[i - i % D + (i % D < A ? 0 : A)] + 2e-4 * Y[i];
    const cof_tables mixed = two_views_of(Y);
    COF_ARCHIVE(first, &context);
    COF_ARCHIVE(second, &context);
    const char *path = "statistics/canonical_correlations";
    const double *expected = numbers_at(fitted(&cof_model_canonical, &plain, &first), path);
    const cof_fit *fit = fitted(&cof_model_canonical, &mixed, &second);
    for (long i = 0; i < 2; i++) assert_near(fit, path, i, 1, expected[i], 1e-6);
    ck_assert(!has_warning(fit, "floor"));
}
END_TEST

/* It adds nothing, and fills the gaps of the others. */
START_TEST(a_column_that_others_determine_is_named)
{
    double *Y = rows_like_tests(), found[2];
    for (long n = 0; n < N; n++) Y[n * D + 2] = Y[n * D] - Y[n * D + 1];
    for (int has_gaps = 0; has_gaps < 2; has_gaps++) {
        for (long n = 0; has_gaps && n < 30; n++) Y[n * D + n % 3] = NAN;
        const cof_tables tables = two_views_of(Y);
        COF_ARCHIVE(archive, &context);
        const cof_fit *fit = fitted(&cof_model_canonical, &tables, &archive);
        ck_assert(has_warning(fit, "a combination of columns '1', '2', '3' has no noise"));
        found[has_gaps] = numbers_at(fit, "statistics/canonical_correlations")[0];
    }
    ck_assert_double_eq_tol(found[0], found[1], 1e-3);
}
END_TEST

static const cof_fit *rotated(const cof_model *model, const cof_tables *tables,
                              cof_rotation rotation, long batch, cof_archive *archive)
{
    cof_fit *fit = COF_NEW(&arena, cof_fit, 1);
    const cof_settings settings = {.seed = 1, .batch = batch, .rotation = rotation};
    ASSERT_OK(cof_fit_tables(model, tables, &settings, archive));
    ASSERT_OK(cof_fit_open(&arena, model, archive, fit));
    return fit;
}

START_TEST(the_units_of_a_column_change_no_latent)
{
    for (int i = 0; i < 4; i++) {
        const cof_model *model = i < 3 ? &cof_model_factors : &cof_model_canonical;
        const cof_rotation rotation = i < 3 ? (cof_rotation)i : COF_ROTATE_NONE;
        const cof_tables tables = i < 3 ? tests_for(model) : two_views_of(rows_like_tests());
        const cof_table *table = &tables.tables[i / 3];
        COF_ARCHIVE(first, &context);
        COF_ARCHIVE(second, &context);
        const double *before =
            numbers_at(rotated(model, &tables, rotation, 0, &first), "latents/x/mean");
        for (long n = 0; n < N; n++) table->values[n * table->columns + (i < 3 ? 6 : 2)] *= 1e5;
        const cof_fit *fit = rotated(model, &tables, rotation, 0, &second);
        for (long j = 0; j < N * model->dimension_count; j++)
            assert_near(fit, "latents/x/mean", j, 1, before[j], 1e-4);
    }
}
END_TEST

/* The figures are those of R's promax, on the loadings of factanal. */
START_TEST(promax_matches_r)
{
    const double loadings[D][3] = {
        {.1457, .6239, .0088},  {.0069, .5282, -.1365}, {-.1221, .7161, -.0016},
        {.8410, .0183, .0021},  {.8956, -.0747, .0075}, {.8040, .0769, -.0163},
        {.0472, -.1774, .7367}, {-.0484, .0894, .7058}, {.0021, .3677, .4550}};
    const double correlations[] = {1, .3994, .2395, .3994, 1, .3390, .2395, .3390, 1};
    const cof_tables tables = tests_for(&cof_model_factors);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = rotated(&cof_model_factors, &tables, COF_PROMAX, 0, &archive);
    for (long i = 0; i < D * 3; i++)
        assert_near(fit, "views/tests/standardised_loadings", i, 1, loadings[i / 3][i % 3], 2e-4);
    for (long i = 0; i < 9; i++)
        assert_near(fit, "latents/x/correlation", i, 1, correlations[i], 2e-4);
}
END_TEST

/* A row's posterior has the precision Phi^-1 + W' Psi^-1 W, over its observed columns. */
static void assert_posterior_variances(const cof_fit *fit, const double *Y, double tolerance)
{
    const double *W = numbers_at(fit, "views/tests/loadings");
    const double *noise = numbers_at(fit, "views/tests/noise_variance");
    for (long n = 0; n < N; n++) {
        double C[9];
        cof_copy(9, numbers_at(fit, "latents/x/correlation"), C);
        ck_assert(cof_invert_spd(3, C, NULL));
        for (long d = 0; d < D; d++)
            if (!isnan(Y[n * D + d])) cof_syrk(COF_T, 3, 1, 1 / noise[d], W + 3 * d, 1, C);
        ck_assert(cof_invert_spd(3, C, NULL));
        for (long q = 0; q < 3; q++)
            assert_near(fit, "latents/x/variance", 3 * n + q, 1, C[4 * q], tolerance);
    }
}

START_TEST(every_solver_rotates_the_posterior_variances)
{
    const struct {
        const cof_model *model;
        bool has_gaps;
        long batch;
        double tolerance;
    } cases[] = {{&cof_model_by_likelihood, true, 0, 1e-9},
                 {&cof_model_by_updates, false, 0, 1e-6},
                 {&cof_model_by_updates, true, 0, 1e-6},
                 {&cof_model_by_updates, true, 100, 0.02},
                 {&cof_model_by_gradient, false, 0, 0.02}};
    for (long i = 0; i < COF_COUNT(cases); i++) {
        cof_random random = cof_random_seeded(3, 0);
        const cof_tables tables = blank_tables(cases[i].model, N, (long[]){D, 2});
        double *Y = tables.tables[0].values = rows_like_tests();
        tables.tables[1].values = random_normals(&random, N * 2);
        for (long j = 0; cases[i].has_gaps && j < N * D; j++)
            if (cof_random_uniform(&random) < 0.2) Y[j] = NAN;
        const double *given = cof_copy_doubles(&arena, Y, N * D);
        COF_ARCHIVE(archive, &context);
        assert_posterior_variances(
            rotated(cases[i].model, &tables, COF_OBLIMIN, cases[i].batch, &archive), given,
            cases[i].tolerance);
    }
}
END_TEST

START_TEST(a_column_that_dominates_isotropic_noise_is_named)
{
    const cof_tables tables = tests_for(&cof_model_principal);
    COF_ARCHIVE(first, &context);
    COF_ARCHIVE(second, &context);
    COF_ARCHIVE(third, &context);
    ck_assert(!has_warning(fitted(&cof_model_principal, &tables, &first), "of the variance"));
    for (long n = 0; n < N; n++) tables.tables->values[n * D + 4] *= 100;
    ck_assert(has_warning(fitted(&cof_model_principal, &tables, &second), "column '5' holds 99%"));
    ck_assert(!has_warning(fitted(&cof_model_factors, &tables, &third), "of the variance"));
}
END_TEST

TEST_MAIN(a_confirmatory_model_matches_lavaan, exploratory_models_match_their_references,
          the_default_start_passes_lesser_maxima, too_many_factors_and_a_repeated_column_are_named,
          with_gaps_the_fit_is_a_maximum_of_the_observed_cells_likelihood,
          canonical_correlations_match_their_closed_form,
          nearly_collinear_columns_keep_their_canonical_correlations,
          a_column_that_others_determine_is_named, the_units_of_a_column_change_no_latent,
          promax_matches_r, every_solver_rotates_the_posterior_variances,
          a_column_that_dominates_isotropic_noise_is_named)
