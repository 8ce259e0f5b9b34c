/* Counts and ratings that are drawn from the model give back what they were drawn from. */
#include "runtime/base/linalg.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_totals, cof_model_unexposed, cof_model_at_risk, cof_model_ratings,
    cof_model_every_map;
extern const cof_family cof_negative_binomial_family;

enum { N = 500, D = 40, K = 2 };

typedef struct {
    double W[K * D], phi[D], depth[N];
    cof_tables tables;
} world;

/* Each factor's loadings sum to 0, so that it moves shares and hardly the total. */
static void draw_counts(const cof_model *model, double loading, double depths, world *made)
{
    cof_random random = cof_random_seeded(1, 0);
    made->tables = blank_tables(model, N, (long[]){D, 1});
    for (long i = 0; i < K * D; i++)
        made->W[i] = i % 2 ? -made->W[i - 1] : loading * cof_random_normal(&random);
    for (long d = 0; d < D; d++) made->phi[d] = 0.3 * exp(0.7 * cof_random_normal(&random));
    mix_into(made->tables.tables, K, random_normals(&random, N * K), made->W, 0, &random);
    cof_likelihood truth = {
        .family = &cof_negative_binomial_family, .D = D, .dispersion = made->phi};
    for (long n = 0; n < N; n++) {
        double *row = made->tables.tables->values + n * D;
        made->depth[n] = exp(truth.offset = depths * cof_random_normal(&random));
        for (long d = 0; d < D; d++) row[d] += 1 + 0.04 * (double)d;
        ASSERT_OK(cof_likelihood_sample(&truth, &context, &random, row));
    }
    if (model->slot_count > 1) cof_copy(N, made->depth, made->tables.tables[1].values);
}

/* The mean squared cosine of the angles between the first K loadings and the rows of W [K,D]. */
static double overlap(const cof_fit *fit, const double *W)
{
    const cof_map *map = fit->maps[0];
    double *truth = cof_copy_doubles(&arena, W, K * D), C[K * K];
    double *found = cof_doubles(&arena, map->node.K * D);
    cof_transpose(D, map->node.K, map->weights.loadings, found);
    ck_assert(cof_orthonormalise(K, D, truth) && cof_orthonormalise(K, D, found));
    cof_gemm(COF_N, COF_T, K, K, D, 1, truth, found, 0, C);
    return cof_dot(K * K, C, C) / K;
}

static long factors_on(const cof_fit *fit)
{
    cof_structure structure;
    long on = 0;
    ASSERT_OK(cof_fit_structure(&arena, fit, COF_DEFAULT_THRESHOLD, &structure));
    for (long q = 0; q < fit->model->dimension_count; q++) on += structure.role[q] != COF_OFF;
    return on;
}

START_TEST(counts_give_back_their_loadings_and_dispersions_whatever_the_depth)
{
    const cof_model *models[] = {&cof_model_totals, &cof_model_at_risk};
    for (long i = 0; i < COF_COUNT(models); i++) {
        COF_ARCHIVE(archive, &context);
        world truth;
        draw_counts(models[i], 0.4, 0.7, &truth);
        const cof_fit *fit = fitted(models[i], &truth.tables, &archive);
        ck_assert_double_gt(overlap(fit, truth.W), 0.96);
        if (models[i] == &cof_model_at_risk) ck_assert_int_eq(factors_on(fit), K);
        double square = 0;
        for (long d = 0; d < D; d++)
            square += cof_square(log(numbers_at(fit, "views/y/dispersion")[d] / truth.phi[d])) / D;
        ck_assert_double_lt(sqrt(square), 0.25); /* their own spread is 0.7 */
    }
}
END_TEST

START_TEST(overdispersion_alone_makes_no_factor)
{
    COF_ARCHIVE(archive, &context);
    world truth;
    draw_counts(&cof_model_unexposed, 0, 0, &truth);
    ck_assert_int_eq(factors_on(fitted(&cof_model_unexposed, &truth.tables, &archive)), 0);
}
END_TEST

/* The larger half of the columns are hidden, which would shrink a plain total to a third. */
START_TEST(hidden_counts_are_imputed_at_their_rows_exposure)
{
    COF_ARCHIVE(archive, &context);
    world truth, given;
    draw_counts(&cof_model_totals, 0.2, 0.7, &truth);
    draw_counts(&cof_model_totals, 0.2, 0.7, &given);
    double *y = given.tables.tables->values, sums[2][2] = {{0}}, covered = 0, cells = 0;
    for (long i = 0; i < N * D; i++)
        if (i / D % 4 == 0 && i % D >= D / 2) y[i] = NAN;
    const cof_fit *fit = fitted(&cof_model_totals, &given.tables, &archive);
    cof_tables mean, sd;
    ASSERT_OK(cof_impute(&arena, fit, coded_for(fit, &given.tables), &mean, &sd));
    for (long i = 0; i < N * D; i++) {
        if (!isnan(y[i])) continue;
        const double count = truth.tables.tables->values[i], guess = mean.tables->values[i];
        sums[truth.depth[i / D] > 1][0] += count;
        sums[truth.depth[i / D] > 1][1] += guess;
        covered += fabs(count - guess) < 1.645 * sd.tables->values[i];
        cells++;
    }
    for (int deep = 0; deep < 2; deep++)
        ck_assert_double_eq_tol(sums[deep][1] / sums[deep][0], 1, 0.1);
    ck_assert_double_eq_tol(covered / cells, 0.91, 0.04);
}
END_TEST

/* Each row stretches the cut points about their mean, which is -0.25. */
static void check_ratings(double sigma)
{
    static const double cuts[] = {-2.5, -0.4, 0.2, 1.7};
    COF_ARCHIVE(archive, &context);
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_ratings, N, (long[]){D});
    const double *W = random_normals(&random, K * D);
    mix_into(tables.tables, K, random_normals(&random, N * K), W, 0, &random);
    const double *style = random_normals(&random, N);
    for (long i = 0; i < N * D; i++) {
        double *y = tables.tables->values + i;
        const double u = cof_random_uniform(&random);
        const double f = (*y + log(u / (1 - u)) + 0.25) * exp(-sigma * style[i / D]) - 0.25;
        *y = (f > cuts[0]) + (f > cuts[1]) + (f > cuts[2]) + (f > cuts[3]);
    }
    const cof_fit *fit = fitted(&cof_model_ratings, &tables, &archive);
    const cof_map *map = fit->maps[0];
    ck_assert_double_gt(overlap(fit, W), 0.98);
    ck_assert_int_eq(factors_on(fit), K);
    double square = 0, mean_sigma = 0, found[COF_COUNT(cuts)];
    for (long d = 0; d < D; d++) {
        ck_assert_int_eq(map->likelihood.family->cut_points(&map->likelihood, d, found), 4);
        for (long j = 0; j < 4; j++)
            square += cof_square(found[j] - map->weights.intercept[d] - cuts[j]) / (4 * D);
        mean_sigma += map->likelihood.dispersion[d * map->likelihood.P] / D;
    }
    ck_assert_double_lt(sqrt(square), 0.17); /* a standard error is about 0.13 */
    ck_assert_double_eq_tol(mean_sigma, sigma, 0.07);
}

START_TEST(ratings_give_back_their_loadings_and_cut_points)
{
    check_ratings(0);
    check_ratings(0.4);
}
END_TEST

START_TEST(gradients_match_central_differences_under_every_map)
{
    cof_random random = cof_random_seeded(1, 0);
    cof_tables tables = blank_tables(&cof_model_every_map, 23, (long[]){3, 3, 3, 2, 2, 2});
    for (cof_table *table = tables.tables; table < tables.tables + tables.count; table++)
        for (long i = 0; i < table->rows * table->columns; i++)
            table->values[i] = i % 11 == 5 ? NAN : (double)cof_random_below(&random, 4 + i % 2);
    cof_coding coding;
    cof_data data;
    ASSERT_OK(cof_coding_learn(&arena, 6, cof_model_every_map.slots, &tables, &coding));
    ASSERT_OK(cof_data_code(&arena, &coding, &tables, false, &data));
    for (long batch = 0; batch <= 11; batch += 11)
        ck_assert_double_lt(worst_gradient_error(&cof_model_every_map, &data, batch), 1e-5);
}
END_TEST

TEST_MAIN(counts_give_back_their_loadings_and_dispersions_whatever_the_depth,
          overdispersion_alone_makes_no_factor, hidden_counts_are_imputed_at_their_rows_exposure,
          ratings_give_back_their_loadings_and_cut_points,
          gradients_match_central_differences_under_every_map)
