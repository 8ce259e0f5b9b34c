/* The training loop, driven by a solver whose every step is known. */
#include "runtime/train/facts.h"
#include "runtime/train/run.h"
#include "tests/support/support.h"

#include <math.h>
#include <string.h>

enum { ROWS = 4, STARTS = 4, LIMIT = 10000 };

/* Start i climbs to peak[i], halving its distance at each step, with a random wobble. */
typedef struct {
    double peak[STARTS];
    long fails_at[STARTS]; /* the evaluation that fails, or 0 */
    cof_status failure;
    bool never_converges;
} script;

typedef struct {
    const cof_model *model;
    const script *plan;
    long start;
    double distance;
    cof_random random;
} climber;

static cof_status create(cof_arena *memory, const cof_model *model, const cof_data *data,
                         const cof_settings *settings, void **state)
{
    (void)data;
    (void)settings;
    climber *self = *state = COF_NEW(memory, climber, 1);
    *self = (climber){.model = model, .plan = model->program};
    return COF_OK;
}

static cof_status step(void *state, cof_progress *progress)
{
    climber *self = state;
    self->distance *= 0.4 + 0.2 * cof_random_uniform(&self->random);
    progress->objective = self->plan->peak[self->start] - self->distance;
    progress->converged = self->distance < 1e-6 && !self->plan->never_converges;
    if (++progress->evaluations != self->plan->fails_at[self->start]) return COF_OK;
    cof_set_error(&context, "the matrix of view 'a' is singular");
    return self->plan->failure;
}

static cof_status start(void *state, long number, cof_random *random, cof_progress *progress)
{
    climber *self = state;
    *self = (climber){self->model, self->plan, number, 100, *random};
    progress->limit = LIMIT;
    return step(state, progress);
}

static void keep(void *state, const cof_checkpoint *checkpoint)
{
    climber *self = state;
    cof_keep_count(checkpoint, "start", STARTS - 1, &self->start);
    cof_keep(checkpoint, "distance", 1, &self->distance);
    cof_keep_random(checkpoint, "random", &self->random);
}

static cof_status publish(void *state, bool final, cof_progress *progress, cof_archive *fit)
{
    (void)progress;
    const climber *self = state;
    const cof_folder root = cof_root(fit);
    cof_latents_put(self->model, fit, ROWS, (double[ROWS]){self->distance, 1, -2, 1}, NULL);
    cof_put(&root, "start", COF_SCALAR, (double[]){(double)self->start});
    cof_put(&root, "final", COF_SCALAR, (double[]){final});
    return COF_OK;
}

static cof_model model_of(const script *plan)
{
    static const cof_solver solver = {
        .create = create, .start = start, .step = step, .keep = keep, .publish = publish};
    static const cof_cut cut = {.content = COF_MEASUREMENTS};
    static const cof_slot slot = {.name = "a", .cut_count = 1, .cuts = &cut};
    static const cof_latent latent = {.name = "x", .size = 1, .prior = COF_PRIOR_FLAT};
    return (cof_model){.name = "climb",
                       .objective = COF_ELBO,
                       .slot_count = 1,
                       .slots = &slot,
                       .dimension_count = 1,
                       .latent_count = 1,
                       .latents = &latent,
                       .solver = &solver,
                       .program = plan};
}

/* One column with a standard deviation of 2, so that objectives fall by ROWS log 2. */
static const cof_data *data_of(const cof_model *model)
{
    cof_table *table = COF_NEW(&arena, cof_table, 1);
    cof_coding *coding = COF_NEW(&arena, cof_coding, 1);
    cof_data *data = COF_NEW(&arena, cof_data, 1);
    cof_tables tables;
    ASSERT_OK(cof_table_new(&arena, "a", ROWS, NULL, 1, table));
    table->column_names[0] = "y";
    cof_copy(ROWS, (double[ROWS]){2, -2, 2, -2}, table->values);
    ASSERT_OK(cof_tables_join(&arena, 1, table, &tables));
    ASSERT_OK(cof_coding_learn(&arena, 1, model->slots, &tables, coding));
    ASSERT_OK(cof_data_code(&arena, coding, &tables, false, data));
    return data;
}

static const cof_entry *entry(cof_archive *fit, const char *path)
{
    const cof_folder root = cof_root(fit);
    const cof_entry *found = cof_find(&root, path);
    ck_assert_msg(found != NULL, "the fit has no /%s", path);
    return found;
}

static double number(cof_archive *fit, const char *path) { return entry(fit, path)->numbers[0]; }

static const cof_settings four_starts = {.seed = 7, .restarts = STARTS};

START_TEST(the_best_start_is_kept_and_reported_in_the_units_of_the_data)
{
    const cof_model model = model_of(&(script){.peak = {-5, -3, -1, -2}});
    COF_ARCHIVE(fit, &context);
    cof_facts facts;
    ASSERT_OK(cof_train(&model, data_of(&model), &four_starts, &fit));
    ASSERT_OK(cof_facts_get(&model, &fit, &facts));
    ck_assert(facts.converged && facts.finished);
    ck_assert_int_eq(facts.best_start, 3);
    ck_assert_double_eq(number(&fit, "start"), 2);
    ck_assert_double_eq(number(&fit, "final"), 1);
    ck_assert_double_eq_tol(facts.objective, -1 - ROWS * log(2), 1e-5);
    ck_assert_double_eq_tol(facts.objectives[3], -2 - ROWS * log(2), 1e-5);
}
END_TEST

START_TEST(a_start_that_fails_is_left_out_with_a_warning)
{
    const cof_model model = model_of(
        &(script){.peak = {9, -3, 9, -2}, .fails_at = {1, 0, 12, 0}, .failure = COF_NUMERIC});
    COF_ARCHIVE(fit, &context);
    cof_facts facts;
    ASSERT_OK(cof_train(&model, data_of(&model), &four_starts, &fit));
    ASSERT_OK(cof_facts_get(&model, &fit, &facts));
    ck_assert_int_eq(facts.best_start, 4);
    ck_assert(isnan(facts.objectives[0]) && isnan(facts.objectives[2]));
    const cof_entry *warnings = entry(&fit, "warnings"), *trace = entry(&fit, "trace");
    ck_assert_int_eq(warnings->shape.size[0], 2);
    ck_assert_str_eq(warnings->texts[1],
                     "start 3 of 4 failed and was left out: the matrix of view 'a' is singular");
    ck_assert_double_eq(trace->numbers[cof_shape_count(trace->shape) - 1], facts.objective);
}
END_TEST

START_TEST(training_fails_when_every_start_does_or_on_a_fault)
{
    script plan = {.fails_at = {3, 1, 2, 5}, .failure = COF_NUMERIC};
    const cof_model model = model_of(&plan);
    COF_ARCHIVE(fit, &context);
    ASSERT_FAILS(cof_train(&model, data_of(&model), &four_starts, &fit),
                 "all 4 starts, the last because the matrix of view 'a'");
    plan = (script){.fails_at = {0, 2}, .failure = COF_FAULT};
    ck_assert_int_eq(cof_train(&model, data_of(&model), &four_starts, &fit), COF_FAULT);
    plan = (script){.peak = {NAN, INFINITY, NAN, NAN}};
    ASSERT_FAILS(cof_train(&model, data_of(&model), &four_starts, &fit), "overflowed");
}
END_TEST

START_TEST(a_long_trace_is_thinned_and_never_falls)
{
    const cof_model model = model_of(&(script){.peak = {-1, -2}, .never_converges = true});
    COF_ARCHIVE(fit, &context);
    ASSERT_OK(cof_train(&model, data_of(&model), &(cof_settings){.restarts = 2}, &fit));
    const cof_entry *trace = entry(&fit, "trace");
    const long T = trace->shape.size[0];
    ck_assert(T > 2000 && T < 4100);
    bool rises = true;
    for (long i = 3; i < 3 * T; i++) rises &= trace->numbers[i] >= trace->numbers[i - 3];
    ck_assert(rises);
    ck_assert_double_eq(trace->numbers[3 * T - 2], 2 * (LIMIT + 1));
    ck_assert_ptr_nonnull(strstr(entry(&fit, "warnings")->texts[0], "limit of 10000 iterations"));
}
END_TEST

static cof_status stop(void *closure, cof_run *run)
{
    (void)closure;
    (void)run;
    return COF_INTERRUPTED;
}

static cof_status keep_run(cof_run *run, cof_archive *saved, bool restoring)
{
    cof_status status = COF_OK;
    cof_run_keep(run, &(cof_checkpoint){cof_root(saved), restoring, &status});
    return status;
}

/* Restores `saved` into a new run, takes one step, and saves it again. */
static cof_status take_one_step(const cof_model *model, const cof_data *data, cof_archive *saved,
                                cof_archive *fit)
{
    COF_SCRATCH(scratch, &context);
    COF_RUN(run);
    ASSERT_OK(cof_run_create(&scratch, model, data, &four_starts, &run));
    if (saved->entries) COF_TRY(keep_run(&run, saved, true));
    const cof_status status = cof_run_continue(&run, stop, NULL);
    cof_archive_free(saved);
    cof_archive_free(fit);
    if (status == COF_INTERRUPTED) ASSERT_OK(keep_run(&run, saved, false));
    ASSERT_OK(cof_run_publish(&run, fit));
    return status;
}

START_TEST(a_run_that_is_restored_after_every_step_ends_as_an_unbroken_one)
{
    const cof_model model = model_of(
        &(script){.peak = {-4, 9, -1, -2}, .fails_at = {0, 9, 0, 0}, .failure = COF_NUMERIC});
    const cof_data *data = data_of(&model);
    COF_ARCHIVE(unbroken, &context);
    COF_ARCHIVE(saved, &context);
    COF_ARCHIVE(fit, &context);
    ASSERT_OK(cof_train(&model, data, &four_starts, &unbroken));
    while (take_one_step(&model, data, &saved, &fit) == COF_INTERRUPTED)
        ck_assert_double_eq(number(&fit, "training/finished"), 0);
    const char *paths[] = {"training/objective", "training/evaluations", "training/best_start",
                           "training/finished", "latents/x/mean"};
    for (long i = 0; i < COF_COUNT(paths); i++)
        ck_assert_double_eq(number(&fit, paths[i]), number(&unbroken, paths[i]));
    ck_assert_int_eq(entry(&fit, "warnings")->shape.size[0], 1);
    ck_assert_int_eq(entry(&fit, "trace")->shape.size[0], entry(&unbroken, "trace")->shape.size[0]);
}
END_TEST

START_TEST(a_checkpoint_with_a_count_out_of_range_is_refused)
{
    const cof_model model = model_of(&(script){.peak = {0}});
    const char *names[] = {"start", "best_start", "trace_rows"};
    for (long i = 0; i < COF_COUNT(names); i++) {
        COF_ARCHIVE(saved, &context);
        COF_ARCHIVE(fit, &context);
        ck_assert_int_eq(take_one_step(&model, data_of(&model), &saved, &fit), COF_INTERRUPTED);
        entry(&saved, names[i])->numbers[0] = 5000;
        ASSERT_FAILS(take_one_step(&model, data_of(&model), &saved, &fit), "out of range");
    }
}
END_TEST

TEST_MAIN(the_best_start_is_kept_and_reported_in_the_units_of_the_data,
          a_start_that_fails_is_left_out_with_a_warning,
          training_fails_when_every_start_does_or_on_a_fault,
          a_long_trace_is_thinned_and_never_falls,
          a_run_that_is_restored_after_every_step_ends_as_an_unbroken_one,
          a_checkpoint_with_a_count_out_of_range_is_refused)
