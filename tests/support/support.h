/* What the Check suites share. */
#ifndef TESTS_SUPPORT_H
#define TESTS_SUPPORT_H

#include "runtime/base/memory.h"
#include "runtime/base/random.h"
#include "runtime/base/vector.h"

#include <check.h>

/* A context and an arena that are fresh for each test. */
extern cof_context context;
extern cof_arena arena;

#define ASSERT_OK(call) ck_assert_msg((call) == COF_OK, "%s: %s", #call, context.error)

/* The call must fail with a message that holds `words`. */
#define ASSERT_FAILS(call, words) assert_fails((call), (words))
void assert_fails(cof_status status, const char *words);

/* The largest |a - b|, as a share of the largest |b|. */
double relative_error(long n, const double *a, const double *b);

/* `count` standard normal numbers, in the test's arena. */
double *random_normals(cof_random *random, long count);

int run_tests(const char *name, const TTest *const *tests);

#define TEST_MAIN(...)                                                                             \
    int main(void)                                                                                 \
    {                                                                                              \
        const TTest *const tests[] = {__VA_ARGS__, NULL};                                          \
        return run_tests(__FILE__, tests);                                                         \
    }

#endif
