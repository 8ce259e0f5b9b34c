/* Each check of a fit finds its fault, its advice cures it, and a model's own data raise none.
 * CHECKS_SEEDS=N tries N seeds of those. */
#include "runtime/analyse/checks.h"
#include "tests/support/fits.h"

#include <math.h>
#include <stdlib.h>

extern const cof_model cof_model_curved, cof_model_discrete, cof_model_heavy, cof_model_plain,
    cof_model_switching;

enum { WIDTH = 8 };

static const char *const faults[] = {"worse than by its mean", "overdispersed",
                                     "fitted as normal",       "outliers drive",
                                     "too few rows support",   "could not be checked"};

static double draw_count(cof_random *random, double rate)
{
    double count = 0, time = -log(cof_random_uniform(random));
    for (; time < rate; count++) time -= log(cof_random_uniform(random));
    return count;
}

/* Two views of two factors, as the model would draw them. `level` is the usual log rate. */
static cof_tables simulate(const cof_model *model, long N, double level, uint64_t seed)
{
    cof_random random = cof_random_seeded(seed, (uint64_t)N);
    cof_tables tables = blank_tables(model, N, (long[]){WIDTH, WIDTH});
    double *X = random_normals(&random, 2 * N);
    for (long i = 0; model == &cof_model_heavy && i < 2 * N; i++)
        X[i] = copysign(log(cof_random_uniform(&random)), X[i]);
    for (long v = 0; v < 2; v++) {
        double *y = tables.tables[v].values;
        mix_into(&tables.tables[v], 2, X, random_normals(&random, 2L * WIDTH), 0, &random);
        for (long i = 0; i < N * WIDTH; i++) {
            if (model == &cof_model_curved) y[i] = 2 * sin(y[i] / 2);
            if (model != &cof_model_discrete)
                y[i] += 0.5 * cof_random_normal(&random);
            else if (v == 0)
                y[i] = draw_count(&random, exp(level + 0.6 * y[i]));
            else
                y[i] = cof_random_uniform(&random) < 1 / (1 + exp(-y[i]));
        }
    }
    return tables;
}

/* The first of the faults that the fit reports, or "". */
static const char *fault_of(const cof_model *model, const cof_tables *tables)
{
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(model, tables, &archive);
    for (long i = 0; i < COF_COUNT(faults); i++)
        if (has_warning(fit, faults[i])) return faults[i];
    return "";
}

static bool warns(const cof_model *model, const cof_tables *tables, const char *words)
{
    COF_ARCHIVE(archive, &context);
    return has_warning(fitted(model, tables, &archive), words);
}

START_TEST(data_drawn_from_the_model_raise_nothing)
{
    const cof_model *const models[] = {&cof_model_plain, &cof_model_switching, &cof_model_heavy,
                                       &cof_model_curved, &cof_model_discrete};
    const char *asked = getenv("CHECKS_SEEDS");
    const long sizes[] = {25, 60, 300}, seeds = asked ? strtol(asked, NULL, 10) : 2;
    for (long m = 0; m < COF_COUNT(models); m++)
        for (long i = 0; i < seeds * COF_COUNT(sizes); i++) {
            const long seed = i / COF_COUNT(sizes), N = sizes[i % COF_COUNT(sizes)];
            cof_tables tables =
                simulate(models[m], N, (double)(seed % 3) * 2 - 1.5, (uint64_t)seed);
            for (long c = 0; seed % 2 && c < N * WIDTH; c += 7) tables.tables[0].values[c] = NAN;
            const char *fault = fault_of(models[m], &tables);
            ck_assert_msg(!*fault, "%s, %ld rows, seed %ld: %s", models[m]->name, N, seed, fault);
        }
}
END_TEST

START_TEST(counts_and_bits_are_told_from_measurements)
{
    cof_tables tables = simulate(&cof_model_discrete, 120, 0.5, 1);
    ck_assert(
        warns(&cof_model_plain, &tables, "view 'a' is fitted as normal, but holds skewed counts"));
    ck_assert(
        warns(&cof_model_plain, &tables, "view 'b' is fitted as normal, but holds only 0 and 1"));
    ck_assert_str_eq(fault_of(&cof_model_discrete, &tables), "");

    /* Ratings from 0 to 4 are no counts, however skewed. */
    for (long i = 0; i < 120L * WIDTH; i++)
        tables.tables[0].values[i] = fmin(tables.tables[0].values[i], 4);
    ck_assert(!warns(&cof_model_plain, &tables, "skewed counts"));
}
END_TEST

START_TEST(overdispersion_is_found_and_logs_cure_it)
{
    cof_tables tables = simulate(&cof_model_discrete, 120, 2, 1);
    cof_random random = cof_random_seeded(2, 0);
    double *y = tables.tables[0].values;
    for (long i = 0; i < 120L * WIDTH; i++)
        y[i] = draw_count(&random, -y[i] * log(cof_random_uniform(&random)));
    ck_assert(warns(&cof_model_discrete, &tables, "the counts of view 'a' are overdispersed"));
    for (long i = 0; i < 120L * WIDTH; i++) y[i] = log1p(y[i]);
    ck_assert(!warns(&cof_model_switching, &tables, "view 'a'"));
}
END_TEST

START_TEST(outliers_are_named_in_any_rotation)
{
    const cof_model *const models[] = {&cof_model_plain, &cof_model_switching};
    for (long m = 0; m < COF_COUNT(models); m++) {
        cof_tables tables = simulate(models[m], 600, 0, 1);
        for (long i = 0; i < 2L * WIDTH; i++)
            tables.tables[i / WIDTH].values[40L * WIDTH + i % WIDTH] = 80;
        ck_assert(warns(models[m], &tables, "comes from row '41';"));
    }
}
END_TEST

START_TEST(too_few_rows_and_too_few_pairs_are_found)
{
    cof_tables tables = simulate(&cof_model_plain, 7, 0, 1);
    ck_assert(warns(&cof_model_plain, &tables, "too few rows support view 'a': 7"));
    tables = simulate(&cof_model_plain, 200, 0, 1);
    cof_fill(97L * WIDTH, NAN, tables.tables[0].values);
    cof_fill(97L * WIDTH, NAN, tables.tables[1].values + 103L * WIDTH);
    ck_assert(warns(&cof_model_plain, &tables, "only 6 of its rows are in another view"));
}
END_TEST

/* The fit is held against rows in which one view is turned over, so that what the other view
 * predicts of it is wrong by twice the signal. */
START_TEST(predictions_worse_than_the_mean_are_found)
{
    cof_tables tables = simulate(&cof_model_plain, 100, 0, 1);
    COF_ARCHIVE(archive, &context);
    const cof_fit *fit = fitted(&cof_model_plain, &tables, &archive);
    ck_assert(!has_warning(fit, "worse than"));
    cof_scale(100L * WIDTH, -1, tables.tables[1].values);
    ASSERT_OK(cof_fit_check(fit, coded_for(fit, &tables)));
    ck_assert(
        has_warning(fit, "view 'a' is predicted from the other views worse than by its mean"));
    ck_assert(has_warning(fit, "view 'b' is predicted from each row's own latents worse"));
}
END_TEST

TEST_MAIN(data_drawn_from_the_model_raise_nothing, counts_and_bits_are_told_from_measurements,
          overdispersion_is_found_and_logs_cure_it, outliers_are_named_in_any_rotation,
          too_few_rows_and_too_few_pairs_are_found, predictions_worse_than_the_mean_are_found)
