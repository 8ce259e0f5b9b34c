#include "tests/support/support.h"

#include "runtime/trainer/threads.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

COF_PREPARE_PROCESS;

cof_context context;
cof_arena arena;

void assert_fails(cof_status status, const char *words)
{
    ck_assert_msg(status != COF_OK, "expected a failure that says '%s'", words);
    ck_assert_msg(strstr(context.error, words), "'%s' does not say '%s'", context.error, words);
}

double relative_error(long n, const double *a, const double *b)
{
    if (!cof_all_finite(n, a) || !cof_all_finite(n, b)) return INFINITY;
    double error = 0, size = 0;
    for (long i = 0; i < n; i++) {
        error = fmax(error, fabs(a[i] - b[i]));
        size = fmax(size, fabs(b[i]));
    }
    return error == 0 ? 0 : error / size;
}

double *random_normals(cof_random *random, long count)
{
    double *values = cof_doubles(&arena, count);
    for (long i = 0; i < count; i++) values[i] = cof_random_normal(random);
    return values;
}

static void set_up(void)
{
    context = (cof_context){0};
    arena = (cof_arena){.context = &context};
}

static void tear_down(void) { cof_arena_free(&arena); }

int run_tests(const char *name, const TTest *const *tests)
{
    TCase *cases = tcase_create("all");
    tcase_add_checked_fixture(cases, set_up, tear_down);
    tcase_set_timeout(cases, 0);
    for (; *tests; tests++) tcase_add_test(cases, *tests);
    Suite *suite = suite_create(name);
    suite_add_tcase(suite, cases);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    const int failed = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
