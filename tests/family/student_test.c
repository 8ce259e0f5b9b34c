#include "runtime/base/linalg.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_robust, cof_model_plain, cof_model_maps, cof_model_curve,
    cof_model_straight, cof_model_fragile, cof_model_bent, cof_model_layered;

START_TEST(its_gradient_matches_central_differences_under_every_map)
{
    for (long batch = 0; batch <= 11; batch += 11) {
        const cof_data *data = simulated_data(&cof_model_maps, 37, 5, 0.1);
        ck_assert_double_lt(worst_gradient_error(&cof_model_maps, data, batch), 1e-5);
    }
}
END_TEST

static void spoil(cof_table *table, double size, cof_random *random)
{
    for (long i = 0; i < table->rows * table->columns; i++)
        if (cof_random_uniform(random) < 0.05) table->values[i] = size * cof_random_normal(random);
}

/* The mean squared cosine of the angles between the fit's loadings and the rows of W [2,D]. */
static double overlap(const cof_model *model, const cof_tables *tables, const double *W)
{
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(model, tables, &archive);
    const long D = tables->tables->columns;
    double *truth = cof_copy_doubles(&arena, W, 2 * D), *found = cof_doubles(&arena, 2 * D), C[4];
    cof_transpose(D, 2, numbers_at(fit, "views/y/loadings"), found);
    for (long i = 0; i < 2 * D; i++) found[i] *= fit->coding.of->scale[i % D];
    ck_assert(cof_orthonormalise(2, D, truth) && cof_orthonormalise(2, D, found));
    cof_gemm(COF_N, COF_T, 2, 2, D, 1, truth, found, 0, C);
    return cof_dot(4, C, C) / 2;
}

START_TEST(it_finds_the_loadings_among_gross_outliers_where_normal_does_not)
{
    enum { N = 200, D = 12 };
    for (uint64_t seed = 1; seed <= 2; seed++) {
        cof_random random = cof_random_seeded(seed, 0);
        cof_tables tables = blank_tables(&cof_model_robust, N, (long[]){D});
        const double *W = random_normals(&random, 2 * D);
        mix_into(tables.tables, 2, random_normals(&random, N * 2), W, 0.3, &random);
        spoil(tables.tables, 50, &random);
        ck_assert_double_gt(overlap(&cof_model_robust, &tables, W), 0.99);
        ck_assert_double_lt(overlap(&cof_model_plain, &tables, W), 0.7);
    }
}
END_TEST

START_TEST(a_gp_follows_a_curve_through_gross_outliers)
{
    enum { N = 120 };
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_curve, N, (long[]){1, 1});
    cof_tables truth = blank_tables(&cof_model_curve, N, (long[]){1, 0});
    for (long n = 0; n < N; n++) {
        tables.tables[1].values[n] = (double)n / 10;
        truth.tables->values[n] = sin((double)n / 10);
        tables.tables->values[n] = truth.tables->values[n] + 0.1 * cof_random_normal(&random);
    }
    spoil(tables.tables, 30, &random);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_curve, &tables, &archive);
    cof_prediction prediction;
    ASSERT_OK(cof_predict(&arena, fit, coded_for(fit, &tables), &(cof_question){0}, &prediction));
    ck_assert_double_gt(explained(&prediction.mean, truth.tables), 0.98);
}
END_TEST

enum { WIDTH = 12 };

/* Two views of two factors, with noise of a twentieth of their variance, and a gap in every
 * eleventh cell of the first. The loadings do not depend on the seed. */
static cof_tables two_views(long N, uint64_t seed, bool spoilt)
{
    cof_random fixed = cof_random_seeded(7, 0), random = cof_random_seeded(seed, 1);
    cof_tables tables = blank_tables(&cof_model_straight, N, (long[]){WIDTH, WIDTH});
    const double *X = random_normals(&random, N * 2);
    for (long v = 0; v < 2; v++)
        mix_into(&tables.tables[v], 2, X, random_normals(&fixed, 2 * WIDTH), 0.3, &random);
    for (long v = 0; spoilt && v < 2; v++) spoil(&tables.tables[v], 50, &random);
    for (long i = 0; i < N * WIDTH; i += 11) tables.tables->values[i] = NAN;
    return tables;
}

static void assert_robust_answers(const cof_model *model)
{
    const cof_tables tables = two_views(150, 1, true);
    cof_tables clean = two_views(100, 2, false), spoilt = two_views(100, 2, true);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(model, &tables, &archive);
    cof_table x, moved;
    cof_prediction told;
    cof_structure structure;
    cof_selection found;
    ASSERT_OK(cof_embed(&arena, fit, coded_for(fit, &clean), &x, NULL));
    ASSERT_OK(cof_embed(&arena, fit, coded_for(fit, &spoilt), &moved, NULL));
    ASSERT_OK(
        cof_predict(&arena, fit, coded_for(fit, &spoilt), &(cof_question){.target = 1}, &told));
    ASSERT_OK(cof_fit_structure(&arena, fit, COF_DEFAULT_THRESHOLD, &structure));
    ASSERT_OK(cof_select(&arena, fit, 0, 1, 0, &found));
    ck_assert_double_gt(explained(&moved, &x), 0.98);
    ck_assert_double_gt(explained(&told.mean, &clean.tables[1]), 0.88);
    ck_assert(structure.role[0] == COF_SHARED && structure.role[1] == COF_SHARED);
    ck_assert_double_eq_tol(structure.variance_explained[1], 0.85, 0.12);
    ck_assert_double_eq_tol(found.predictable, 0.85, 0.12);
    ck_assert(!has_warning(fit, "outliers") && !has_warning(fit, "worse"));
}

START_TEST(a_linear_map_answers_through_outliers) { assert_robust_answers(&cof_model_straight); }
END_TEST

START_TEST(a_gp_answers_through_outliers) { assert_robust_answers(&cof_model_bent); }
END_TEST

START_TEST(a_network_answers_through_outliers) { assert_robust_answers(&cof_model_layered); }
END_TEST

START_TEST(a_normal_view_with_outliers_is_told_of_student)
{
    for (int spoilt = 0; spoilt < 2; spoilt++) {
        const cof_tables tables = two_views(150, 1, spoilt);
        COF_ARCHIVE(archive, &context);
        ck_assert(has_warning(fitted(&cof_model_fragile, &tables, &archive), "student(") == spoilt);
    }
}
END_TEST

TEST_MAIN(a_linear_map_answers_through_outliers, a_gp_answers_through_outliers,
          a_network_answers_through_outliers, a_normal_view_with_outliers_is_told_of_student,
          its_gradient_matches_central_differences_under_every_map,
          it_finds_the_loadings_among_gross_outliers_where_normal_does_not,
          a_gp_follows_a_curve_through_gross_outliers)
