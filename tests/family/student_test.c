#include "runtime/base/linalg.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_robust, cof_model_plain, cof_model_maps, cof_model_curve;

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

TEST_MAIN(its_gradient_matches_central_differences_under_every_map,
          it_finds_the_loadings_among_gross_outliers_where_normal_does_not,
          a_gp_follows_a_curve_through_gross_outliers)
