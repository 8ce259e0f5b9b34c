/* The uncollapsed bound. */
#include "runtime/data/subset.h"
#include "runtime/io/stored.h"
#include "tests/support/fits.h"

#include <math.h>

extern const cof_model cof_model_counts, cof_model_smooth;

enum { N = 36, BATCH = 12 };

START_TEST(every_gradient_matches_central_differences)
{
    const cof_model *const models[] = {&cof_model_smooth, &cof_model_counts};
    for (long i = 0; i < COF_COUNT(models); i++)
        for (int gaps = 0; gaps <= 1; gaps++) {
            const cof_data *data = simulated_data(models[i], N, 4, 0.15 * gaps);
            ck_assert_double_lt(worst_gradient_error(models[i], data, BATCH), 1e-5);
        }
}
END_TEST

/* The gradient of all that the optimiser moves, as one vector. */
static double *gradient_of(cof_pass *pass, const cof_data *rows, const long *index, long *size)
{
    cof_packing packing;
    ASSERT_OK(cof_packing_init(&packing, &pass->parameters));
    for (long i = 0; i < packing.count; i++)
        cof_fill(packing.whole[i].count, 0, packing.whole[i].parameter->gradient);
    ASSERT_OK(cof_pass_run(pass, rows, index, 0, true));
    double *gradient = cof_doubles(&arena, *size = packing.n);
    cof_pack_gradient(&packing, gradient);
    return gradient;
}

/* One whole natural-gradient step reaches the optimum, where the gradients agree too. */
START_TEST(at_its_optimal_posterior_it_equals_the_collapsed_bound)
{
    for (int gaps = 0; gaps <= 1; gaps++) {
        const cof_data *data = simulated_data(&cof_model_smooth, N, 4, 0.15 * gaps);
        cof_pass *collapsed = started_pass(&cof_model_smooth, data, 0);
        cof_pass *uncollapsed = started_pass(&cof_model_smooth, data, N);
        const cof_parameter *from = collapsed->parameters.first;
        for (cof_parameter *to = uncollapsed->parameters.first; to; to = to->next) {
            if (to->spec.learned) continue;
            if (to->spec.count == 4 && to->spec.held)
                cof_fill(4, 0.03, from->value); /* in any order */
            cof_copy(to->spec.count, from->value, to->value);
            from = from->next;
        }
        long size = 0;
        const double *expected = gradient_of(collapsed, data, NULL, &size);
        gradient_of(uncollapsed, data, NULL, &size);
        ck_assert_double_lt(uncollapsed->value, collapsed->value - 1);
        for (cof_runner *s = uncollapsed->runners;
             s < uncollapsed->runners + uncollapsed->runner_count; s++)
            if (s->kind && s->kind->learn) s->kind->learn(s->term, 1);
        const double *found = gradient_of(uncollapsed, data, NULL, &size);
        ck_assert_double_lt(fabs(uncollapsed->value / collapsed->value - 1), 1e-8);
        ck_assert_double_lt(relative_error(gaps ? 5 * N : size, found, expected), 1e-8);
    }
}
END_TEST

START_TEST(minibatch_gradients_average_to_the_whole)
{
    const cof_data *data = simulated_data(&cof_model_smooth, N, 4, 0.15);
    cof_pass *pass = started_pass(&cof_model_smooth, data, N);
    long size = 0;
    const double *whole = gradient_of(pass, data, NULL, &size), value = pass->value - pass->pinned;
    double *mean = cof_doubles(&arena, size), mean_value = 0;
    for (long first = 0; first < N; first += BATCH) {
        cof_data rows;
        const long *index = cof_row_range(&arena, first, BATCH);
        ASSERT_OK(cof_data_subset(&arena, data, BATCH, index, &rows));
        cof_axpy(size, (double)BATCH / N, gradient_of(pass, &rows, index, &size), mean);
        mean_value += (pass->value - pass->pinned) * BATCH / N;
    }
    /* What pins the scale of the points y, the last N entries for rows, is no sum over rows. */
    ck_assert_double_lt(relative_error(4 * N, mean, whole), 1e-10);
    ck_assert_double_lt(relative_error(size - 5 * N, mean + 5 * N, whole + 5 * N), 1e-10);
    ck_assert_double_lt(fabs(mean_value / value - 1), 1e-12);
}
END_TEST

static void assert_expectation_has_its_gradient(const cof_map *map, const double *y)
{
    double moments[4] = {0.3, -0.5, 0.04, 0.09}, gradient[4], slopes[4], value = 0;
    cof_rows row = {.count = 1, .mean = moments, .variance = moments + 2, .y = y};
    for (long i = 0; i < 4; i++) {
        moments[i] += 1e-5;
        ASSERT_OK(map->kind->expect(map, &context, &row, &slopes[i]));
        moments[i] -= 2e-5;
        ASSERT_OK(map->kind->expect(map, &context, &row, &value));
        moments[i] += 1e-5;
        slopes[i] = (slopes[i] - value) / 2e-5;
    }
    row.d_mean = gradient;
    row.d_variance = gradient + 2;
    ASSERT_OK(map->kind->expect(map, &context, &row, &value));
    ck_assert_double_lt(relative_error(4, gradient, slopes), 1e-6);
}

START_TEST(gp_maps_predict_truths_counts_and_labels)
{
    enum { ROWS = 150, WIDTH = 5 };
    cof_tables tables = simulated_tables(&cof_model_counts, 2 * ROWS, WIDTH, 0, 1), halves[2];
    for (long i = 0; i < 2; i++)
        ASSERT_OK(cof_tables_subset(&arena, &tables, ROWS, cof_row_range(&arena, i * ROWS, ROWS),
                                    &halves[i]));
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_counts, &halves[0], &archive);
    const cof_data *fresh = coded_for(fit, &halves[1]);
    cof_prediction told[4];
    for (long view = 1; view < 4; view++) {
        ASSERT_OK(cof_predict(&arena, fit, fresh, &(cof_question){.target = view}, &told[view]));
        assert_expectation_has_its_gradient(fit->maps[view], fresh->of[view].blocks->values);
    }
    ck_assert_double_gt(explained(&told[1].mean, &halves[1].tables[1]), 0.5);
    ck_assert_double_gt(explained(&told[2].mean, &halves[1].tables[2]), 0.6);
    long right = 0;
    for (long n = 0; n < ROWS; n++)
        right += told[3].mean.values[4 * n] == halves[1].tables[3].values[n];
    ck_assert_int_gt(right, 0.65 * ROWS);
}
END_TEST

TEST_MAIN(every_gradient_matches_central_differences,
          at_its_optimal_posterior_it_equals_the_collapsed_bound,
          minibatch_gradients_average_to_the_whole, gp_maps_predict_truths_counts_and_labels)
