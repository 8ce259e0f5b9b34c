#include "tests/support/support.h"

#include "runtime/base/checkpoint.h"
#include "runtime/base/field.h"

#include <math.h>

START_TEST(reading_checks_shape_type_and_value)
{
    COF_ARCHIVE(archive, &context);
    const cof_folder root = cof_root(&archive), folder = cof_subfolder(&root, "views/a");
    const double *values = NULL;
    cof_put(&folder, "loadings", COF_MATRIX(1, 2), (double[]){1, 2});
    cof_put(&folder, "noise", COF_SCALAR, (double[]){NAN});
    cof_put_texts(&folder, "name", COF_SCALAR, (const char *[]){"a"});
    ASSERT_OK(cof_get(&root, "views/a/loadings", COF_MATRIX(1, 2), &values));
    ck_assert_double_eq(values[1], 2);
    ASSERT_FAILS(cof_get(&folder, "loadings", COF_MATRIX(2, 1), &values), "views/a/loadings");
    ASSERT_FAILS(cof_load(&folder, &(cof_field){.path = "noise"}, &values), "views/a/noise");
    ASSERT_FAILS(cof_get(&folder, "name", COF_SCALAR, &values), "views/a/name");
    cof_remove_folder(&folder);
    ASSERT_FAILS(cof_get(&folder, "loadings", COF_MATRIX(1, 2), &values), "views/a/loadings");
}
END_TEST

START_TEST(a_checkpoint_restores_exactly_and_refuses_a_count_out_of_range)
{
    COF_ARCHIVE(archive, &context);
    cof_status status = COF_OK;
    const cof_checkpoint saving = {cof_root(&archive), false, &status};
    const cof_checkpoint restoring = {cof_root(&archive), true, &status};
    cof_random random = {UINT64_MAX - 5}, restored = {0};
    long count = 9;
    cof_keep_random(&saving, "random", &random);
    cof_keep_count(&saving, "count", 9, &count);
    cof_keep_random(&restoring, "random", &restored);
    ck_assert(status == COF_OK && restored.state == random.state);
    cof_keep_count(&restoring, "count", 8, &count);
    ASSERT_FAILS(status, "/count is out of range");
}
END_TEST

START_TEST(an_impossible_allocation_marks_its_arena)
{
    COF_SCRATCH(scratch, &context);
    ck_assert_ptr_null(cof_doubles(&scratch, 1L << 61));
    ASSERT_FAILS(cof_arena_status(&scratch), "out of memory");
}
END_TEST

TEST_MAIN(reading_checks_shape_type_and_value,
          a_checkpoint_restores_exactly_and_refuses_a_count_out_of_range,
          an_impossible_allocation_marks_its_arena)
