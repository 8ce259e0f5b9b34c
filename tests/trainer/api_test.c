/* The public interface, and what is best tested on real models in memory. */
#include "runtime/analyse/structure.h"
#include "runtime/infer/query.h"
#include "runtime/model/fields.h"
#include "runtime/train/facts.h"
#include "runtime/trainer/cofactor.h"
#include "runtime/trainer/fitting.h"
#include "tests/support/support.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { N = 40, D = 4 };

extern const cof_model cof_model_linear, cof_model_curved;
static const cof_model *const models[] = {&cof_model_linear, &cof_model_curved};

/* Views a and b of one factor, and its sign as the label 10 or 20. A model takes the first two or
 * all three. */
static cofactor_table *simulated_tables(void)
{
    cof_random random = cof_random_seeded(3, 0);
    double *a = random_normals(&random, N * D), *b = random_normals(&random, N * D);
    double *label = random_normals(&random, N);
    for (long n = 0; n < N; n++) {
        for (long d = 0; d < D; d++) {
            a[n * D + d] = 0.1 * a[n * D + d] + label[n] * cos((double)d);
            b[n * D + d] = 0.1 * b[n * D + d] + label[n] * (double)(d + 1) + 5;
        }
        label[n] = label[n] < 0 ? 10 : 20;
    }
    static const char *const names[] = {"p", "q", "r", "s"};
    cofactor_table *tables = COF_NEW(&arena, cofactor_table, 3);
    tables[0] = (cofactor_table){"a", N, D, a, NULL};
    tables[1] = (cofactor_table){"b", N, D, b, names};
    tables[2] = (cofactor_table){"label", N, 1, label, NULL};
    return tables;
}

#define ASSERT_DONE(fit, call) ck_assert_msg((call) == 0, "%s: %s", #call, cofactor_error(fit))

static cofactor_fit *trained(const cof_model *model, const cofactor_table *tables)
{
    cofactor_fit *fit = cofactor_new(model);
    ASSERT_DONE(fit, cofactor_train(fit, model->slot_count, tables));
    return fit;
}

START_TEST(a_fit_predicts_the_same_after_saving_and_loading)
{
    char *path = cof_format(&arena, "%s/fit-XXXXXX", getenv("TMPDIR") ? getenv("TMPDIR") : "/tmp");
    close(mkstemp(path));
    for (long i = 0; i < COF_COUNT(models); i++) {
        const cofactor_table *tables = simulated_tables();
        cofactor_fit *fit = trained(models[i], tables), *loaded = cofactor_new(models[i]);
        ck_assert_mem_eq(tables[1].values, simulated_tables()[1].values, sizeof(double[N * D]));
        cofactor_table mean, sd, again;
        ASSERT_DONE(fit, cofactor_predict(fit, 1, tables, "b", &mean, &sd));
        ck_assert(mean.rows == N && mean.columns == D && sd.values[0] > 0);
        ck_assert_str_eq(mean.column_names[3], "s");
        ck_assert_double_lt(relative_error(N * D, mean.values, tables[1].values), 0.15);

        ASSERT_DONE(fit, cofactor_save(fit, path));
        ASSERT_DONE(loaded, cofactor_load(loaded, path));
        ASSERT_DONE(loaded, cofactor_predict(loaded, 2, tables, "b", &again, NULL));
        ck_assert_double_lt(relative_error(N * D, again.values, mean.values), 1e-12);
        ck_assert_str_eq(cofactor_summary(loaded), cofactor_summary(fit));

        ASSERT_DONE(fit, cofactor_embed(fit, 1, &mean, &again, NULL));
        ck_assert_str_eq(again.column_names[1], "x.2");
        cofactor_free(fit);
        cofactor_free(loaded);
    }
    unlink(path);
}
END_TEST

START_TEST(a_label_is_predicted_as_its_number)
{
    const cofactor_table *tables = simulated_tables();
    cofactor_fit *fit = trained(&cof_model_linear, tables);
    cofactor_table labels;
    ASSERT_DONE(fit, cofactor_predict(fit, 2, tables, "label", &labels, NULL));
    ck_assert_str_eq(labels.column_names[2], "p.20");
    long right = 0;
    for (long n = 0; n < N; n++) right += labels.values[3 * n] == tables[2].values[n];
    ck_assert_int_ge(right, N - 4);
    cofactor_free(fit);
}
END_TEST

static void count_constant(void *count, const char *text)
{
    *(long *)count += strstr(text, "only one value") != NULL;
}

static void assert_refusal(const cofactor_fit *fit, int status, int expected, const char *words)
{
    ck_assert_int_eq(status, expected);
    ck_assert_msg(strstr(cofactor_error(fit), words), "'%s' in: %s", words, cofactor_error(fit));
}

START_TEST(mistakes_are_explained_and_cost_no_fit)
{
    cofactor_table *tables = simulated_tables(), result;
    cofactor_fit *fit = cofactor_new(&cof_model_linear);
    long warnings = 0;
    cofactor_on_warning(fit, count_constant, &warnings);
    ck_assert_ptr_null(cofactor_summary(fit));
    assert_refusal(fit, cofactor_embed(fit, 1, tables, &result, NULL), 2, "no fit yet");
    assert_refusal(fit, cofactor_set(fit, "restart", "2"), 2, "did you mean --restarts");
    assert_refusal(fit, cofactor_set(fit, "seed", "soon"), 2, "whole number");
    assert_refusal(fit, cofactor_train(fit, 2, tables), 1, "no table for view 'label'");

    for (long n = 0; n < N; n++) ((double *)tables[0].values)[n * D] = 1;
    ASSERT_DONE(fit,
                cofactor_set(fit, "iterations", "500") || cofactor_set(fit, "iterations", "2"));
    ASSERT_DONE(fit, cofactor_train(fit, 3, tables));
    ck_assert_int_eq(warnings, 1);
    ck_assert_ptr_nonnull(strstr(cofactor_summary(fit), "limit of 2 iterations"));

    assert_refusal(fit, cofactor_predict(fit, 1, tables, "c", &result, NULL), 2, "no view 'c'");
    assert_refusal(fit, cofactor_predict(fit, 1, tables, "a", &result, NULL), 2, "besides");
    assert_refusal(fit, cofactor_load(fit, "absent.h5"), 1, "absent.h5");
    tables[1].rows--;
    assert_refusal(fit, cofactor_train(fit, 3, tables), 2, "'b' has 39 rows");
    tables[1] = tables[0];
    assert_refusal(fit, cofactor_train(fit, 3, tables), 2, "given twice");
    ASSERT_DONE(fit, cofactor_predict(fit, 1, tables, "b", &result, NULL));
    cofactor_free(fit);
}
END_TEST

static cof_tables runtime_tables(const cof_model *model)
{
    const cofactor_table *given = simulated_tables();
    cof_table *each = COF_NEW(&arena, cof_table, model->slot_count);
    for (long i = 0; i < model->slot_count; i++)
        each[i] = (cof_table){.name = given[i].name,
                              .source = given[i].name,
                              .rows = N,
                              .columns = given[i].columns,
                              .column_names = cof_counting_names(&arena, given[i].columns),
                              .values = (double *)given[i].values};
    cof_tables tables;
    ASSERT_OK(cof_tables_join(&arena, model->slot_count, each, &tables));
    return tables;
}

static const cof_solver *real_solver;
static long steps_until_failure;

static cof_status failing_step(void *state, cof_progress *progress)
{
    COF_TRY(real_solver->step(state, progress));
    return --steps_until_failure ? COF_OK : COF_FAIL_NUMERIC(&context, "view 'a' overflowed");
}

START_TEST(a_start_that_fails_does_not_disturb_the_others)
{
    for (long i = 0; i < COF_COUNT(models); i++) {
        cof_model model = *models[i];
        cof_solver solver = *(real_solver = model.solver);
        solver.step = failing_step;
        const cof_tables tables = runtime_tables(&model);
        const cof_settings settings = {.seed = 1, .restarts = 3, .iterations = 40};
        COF_ARCHIVE(whole, &context);
        COF_ARCHIVE(fit, &context);
        ASSERT_OK(cof_fit_tables(&model, &tables, &settings, &whole));
        model.solver = &solver;
        steps_until_failure = 3;
        ASSERT_OK(cof_fit_tables(&model, &tables, &settings, &fit));

        cof_facts facts, unbroken;
        ASSERT_OK(cof_facts_get(&model, &fit, &facts));
        ASSERT_OK(cof_facts_get(&model, &whole, &unbroken));
        ck_assert(isnan(facts.objectives[0]));
        ck_assert_double_lt(relative_error(2, facts.objectives + 1, unbroken.objectives + 1), 1e-9);
        const cof_folder root = cof_root(&fit);
        const char *summary = NULL;
        ASSERT_OK(cof_load_text(&root, &COF_SUMMARY, &summary));
        ck_assert_ptr_nonnull(strstr(summary, "start 1 of 3 failed and was left out: view 'a'"));
    }
}
END_TEST

/* Opens the fit and uses it; the sanitisers see any read past an array. */
static cof_status use(const cof_model *model, cof_archive *archive, cof_tables *tables)
{
    COF_SCRATCH(scratch, &context);
    cof_fit fit;
    cof_facts facts;
    cof_structure structure;
    cof_data data;
    cof_prediction prediction;
    COF_TRY(cof_fit_open(&scratch, model, archive, &fit));
    COF_TRY(cof_facts_get(model, archive, &facts));
    COF_TRY(cof_fit_structure(&scratch, &fit, COF_DEFAULT_THRESHOLD, &structure));
    COF_TRY(cof_data_code(&scratch, &fit.coding, tables, false, &data));
    return cof_predict(&scratch, &fit, &data, &(cof_question){.target = 1}, &prediction);
}

START_TEST(an_array_of_another_shape_is_refused_or_unused)
{
    for (long i = 0; i < COF_COUNT(models); i++) {
        cof_tables tables = runtime_tables(models[i]), few;
        ASSERT_OK(cof_tables_subset(&arena, &tables, 2, (long[]){0, 1}, &few));
        COF_ARCHIVE(fit, &context);
        ASSERT_OK(cof_fit_tables(models[i], &tables, &(cof_settings){.iterations = 20}, &fit));
        ASSERT_OK(use(models[i], &fit, &few));
        long refused = 0;
        for (const cof_entry *entry = fit.entries; entry; entry = entry->next) {
            COF_ARCHIVE(changed, &context);
            const cof_folder from = cof_root(&fit), to = cof_root(&changed);
            cof_shape shape = entry->shape.rank ? entry->shape : COF_VECTOR(1);
            shape.size[shape.rank - 1] /= 2;
            cof_copy_folder(&from, &to);
            if (entry->texts) cof_put_texts(&to, entry->path, shape, entry->texts);
            if (entry->numbers) cof_put(&to, entry->path, shape, entry->numbers);
            if (use(models[i], &changed, &few) == COF_OK) continue;
            ck_assert_msg(strstr(context.error, "damaged"), "/%s: %s", entry->path, context.error);
            refused++;
        }
        ck_assert_int_gt(refused, 20);
    }
}
END_TEST

TEST_MAIN(a_fit_predicts_the_same_after_saving_and_loading, a_label_is_predicted_as_its_number,
          mistakes_are_explained_and_cost_no_fit, a_start_that_fails_does_not_disturb_the_others,
          an_array_of_another_shape_is_refused_or_unused)
