#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_abilities, cof_model_canonical, cof_model_factors,
    cof_model_principal, cof_model_surplus;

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

/* They are the singular values of the cross-covariance between the whitened views. */
START_TEST(canonical_correlations_match_their_closed_form)
{
    enum { A = 4, B = D - A };
    cof_tables tables = blank_tables(&cof_model_canonical, N, (long[]){A, B});
    const double *Y = rows_like_tests(), *C = covariance_of_tests();
    double La[A * A], Lb[B * B], cross[A * B], U[A * A], Vt[A * B], values[A];
    for (long n = 0; n < N; n++) {
        cof_copy(A, Y + n * D, tables.tables[0].values + n * A);
        cof_copy(B, Y + n * D + A, tables.tables[1].values + n * B);
    }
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

TEST_MAIN(a_confirmatory_model_matches_lavaan, exploratory_models_match_their_references,
          too_many_factors_and_a_repeated_column_are_named,
          with_gaps_the_fit_is_a_maximum_of_the_observed_cells_likelihood,
          canonical_correlations_match_their_closed_form)
