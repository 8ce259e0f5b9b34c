#include "runtime/base/linalg.h"
#include "runtime/base/principal.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_amortised, cof_model_denoising, cof_model_guided,
    cof_model_linear_code, cof_model_scaled;

START_TEST(every_gradient_matches_central_differences)
{
    const cof_model *const models[] = {&cof_model_amortised, &cof_model_denoising,
                                       &cof_model_guided, &cof_model_scaled};
    for (long i = 0; i < COF_COUNT(models); i++)
        for (int gaps = 0; gaps <= 1; gaps++)
            for (long batch = 0; batch <= 11; batch += 11) {
                const cof_data *data = simulated_data(models[i], 37, 5, 0.1 * gaps);
                ck_assert_double_lt(worst_gradient_error(models[i], data, batch), 1e-5);
            }
}
END_TEST

/* scores [N,2] = the table's first two principal components, in its own units. */
static double *principal_scores(const cof_table *table)
{
    const long N = table->rows;
    cof_components found;
    ASSERT_OK(cof_principal(&arena, N, table->columns,
                            cof_centred_copy(&arena, N, table->columns, table->values), 2, &found));
    for (long i = 0; i < 2 * N; i++) found.scores[i] *= sqrt(found.variance[i % 2]);
    return found.scores;
}

START_TEST(a_linear_autoencoder_finds_the_principal_subspace)
{
    enum { N = 200, D = 6 };
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_linear_code, N, (long[]){D});
    mix_into(tables.tables, 4, random_normals(&random, N * 4), random_normals(&random, 4 * D), 0.3,
             &random);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_linear_code, &tables, &archive);

    /* The cosines of the angles between two planes multiply to the determinant. */
    double planes[2][2 * N], cosines[4];
    cof_transpose(N, 2, principal_scores(tables.tables), planes[0]);
    cof_transpose(N, 2, cof_centred_copy(&arena, N, 2, fit->mean), planes[1]);
    ck_assert(cof_orthonormalise(2, N, planes[0]) && cof_orthonormalise(2, N, planes[1]));
    cof_gemm(COF_N, COF_T, 2, 2, N, 1, planes[0], planes[1], 0, cosines);
    ck_assert_double_gt(fabs(cosines[0] * cosines[3] - cosines[1] * cosines[2]), 0.9999);
}
END_TEST

static double distance_between(long D, const double *rows, long i, long j)
{
    double sum = 0;
    for (long d = 0; d < D; d++) sum += cof_square(rows[i * D + d] - rows[j * D + d]);
    return sqrt(sum);
}

static double stress_of(const cof_table *table, const double *points)
{
    double error = 0, total = 0;
    for (long i = 0; i < table->rows; i++)
        for (long j = 0; j < i; j++) {
            const double wanted = distance_between(table->columns, table->values, i, j);
            error += cof_square(distance_between(2, points, i, j) - wanted);
            total += wanted * wanted;
        }
    return sqrt(error / total);
}

START_TEST(kept_distances_have_less_stress_than_principal_components)
{
    cof_tables tables = simulated_tables(&cof_model_scaled, 120, 8, 0, 1);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_scaled, &tables, &archive);
    cof_table embedded;
    ASSERT_OK(cof_embed(&arena, fit, coded_for(fit, &tables), &embedded, NULL));
    const double stress = stress_of(tables.tables, embedded.values);
    ck_assert_double_eq_tol(stress, *numbers_at(fit, "views/a/stress"), 1e-6);
    ck_assert_double_lt(stress, 0.9 * stress_of(tables.tables, principal_scores(tables.tables)));
    ck_assert_double_gt(*numbers_at(fit, "views/a/variance_explained"), 0.8);
}
END_TEST

TEST_MAIN(every_gradient_matches_central_differences,
          a_linear_autoencoder_finds_the_principal_subspace,
          kept_distances_have_less_stress_than_principal_components)
