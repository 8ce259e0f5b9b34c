#include "tests/support/support.h"

#include "runtime/base/field.h"

#include <math.h>

COF_FIELD(WEIGHTS, "weights", {COF_BY_COLUMN, COF_BY_ARGUMENT}, COF_ABOVE_0);
COF_FIELD(POINTS, "points", {COF_BY_INDUCING, COF_BY_ARGUMENT});
COF_FIELD(STEPS, "steps", .range = COF_COUNTING, .optional = true);
COF_FIELD(ERROR, "error", .range = COF_MAY_BE_NAN);

/* Three columns, of which the second is not modelled, and two arguments. */
static cof_folder node_folder(cof_archive *archive)
{
    static const long stored[] = {0, 2};
    const cof_folder root = {archive, .size = {[COF_BY_COLUMN] = 3, [COF_BY_ARGUMENT] = 2},
                             .modelled = 2, .stored = stored};
    return cof_subfolder(&root, "views/a");
}

START_TEST(columns_that_are_not_modelled_are_zeros_in_the_file_alone)
{
    COF_ARCHIVE(archive, &context);
    const cof_folder folder = node_folder(&archive);
    const double *values = NULL;
    cof_save_modelled(&folder, &WEIGHTS, (double[]){1, 2, 3, 4});
    ASSERT_OK(cof_get(&folder, "weights", COF_MATRIX(3, 2), &values));
    ck_assert(relative_error(6, values, (double[]){1, 2, 0, 0, 3, 4}) == 0);
    ASSERT_OK(cof_load_modelled(&arena, &folder, &WEIGHTS, &values));
    ck_assert(relative_error(4, values, (double[]){1, 2, 3, 4}) == 0);
    cof_save_modelled(&folder, &WEIGHTS, (double[]){1, 2, 0, 4});
    ASSERT_FAILS(cof_load_modelled(&arena, &folder, &WEIGHTS, &values), "views/a/weights");
}
END_TEST

START_TEST(a_free_axis_is_measured_and_the_others_are_checked)
{
    COF_ARCHIVE(archive, &context);
    cof_folder folder = node_folder(&archive);
    const double *values = NULL;
    cof_put_zeros(&folder, "points", COF_MATRIX(5, 2));
    ASSERT_FAILS(cof_load(&folder, &POINTS, &values), "wrong shape");
    ck_assert_int_eq(cof_measure(&folder, &POINTS), 5);
    ASSERT_OK(cof_load(&folder, &POINTS, &values));
    cof_put_zeros(&folder, "points", COF_MATRIX(5, 3));
    ASSERT_FAILS(cof_load(&folder, &POINTS, &values), "wrong shape");
}
END_TEST

START_TEST(only_an_optional_field_may_be_absent_and_ranges_hold)
{
    COF_ARCHIVE(archive, &context);
    const cof_folder folder = node_folder(&archive);
    long steps = 7;
    double error = 0;
    ASSERT_OK(cof_load_count(&folder, &STEPS, &steps));
    ck_assert_int_eq(steps, 7);
    ASSERT_FAILS(cof_load_number(&folder, &ERROR, &error), "views/a/error is missing");
    cof_save_number(&folder, &ERROR, NAN);
    ASSERT_OK(cof_load_number(&folder, &ERROR, &error));
    ck_assert_double_nan(error);
    const double bad[] = {-1, 0.5, 1e300, NAN};
    for (int i = 0; i < 4; i++) {
        cof_save_number(&folder, &STEPS, bad[i]);
        ASSERT_FAILS(cof_load_count(&folder, &STEPS, &steps), "views/a/steps");
    }
}
END_TEST

typedef struct {
    double error;
    long steps, M;
    bool done;
    const double *points;
    const char *note;
} sample;

static const cof_binding record[] = {COF_BIND(sample, error, ERROR),
                                     COF_BIND(sample, steps, STEPS),
                                     COF_KEEP(sample, done, "done"),
                                     COF_EXTENT(sample, M),
                                     COF_BIND(sample, points, POINTS),
                                     COF_KEEP(sample, note, "note", .optional = true),
                                     {0}};

START_TEST(a_record_comes_back_as_it_was_saved)
{
    const sample saved[] = {{0.5, 3, 2, true, (double[]){1, 2, 3, 4}, "a note"}, {.error = -1}};
    for (int i = 0; i < 2; i++) {
        COF_ARCHIVE(archive, &context);
        const cof_folder folder = node_folder(&archive);
        sample back = {0};
        cof_save_record(folder, record, &saved[i]);
        ASSERT_OK(cof_load_record(folder, record, &back));
        ck_assert(back.error == saved[i].error && back.done == saved[i].done);
        ck_assert(back.steps == saved[i].steps && back.M == saved[i].M);
        ck_assert_pstr_eq(back.note, saved[i].note);
        ck_assert(back.M ? relative_error(4, back.points, saved->points) == 0 : !back.points);
        cof_put_zeros(&folder, "points", COF_MATRIX(2, 3));
        ASSERT_FAILS(cof_load_record(folder, record, &back), "points has the wrong shape");
    }
}
END_TEST

TEST_MAIN(a_record_comes_back_as_it_was_saved,
          columns_that_are_not_modelled_are_zeros_in_the_file_alone,
          a_free_axis_is_measured_and_the_others_are_checked,
          only_an_optional_field_may_be_absent_and_ranges_hold)
