#include "tests/support/support.h"

#include "runtime/optim/adam.h"
#include "runtime/optim/objective.h"

#include <math.h>

enum { SIZE = 6 };

static const cof_method *const METHODS[] = {&cof_lbfgs, &cof_scg};

/* Rosenbrock's valley, whose minimum is 0 where every x is 1. It cannot be evaluated beyond 1.5. */
static cof_status valley(void *closure, const double *x, double *value, double *gradient)
{
    (void)closure;
    *value = 0;
    cof_fill(SIZE, 0, gradient);
    for (int i = 0; i + 1 < SIZE; i++) {
        if (x[i] > 1.5) return COF_NUMERIC;
        const double wall = x[i + 1] - x[i] * x[i];
        *value += 100 * wall * wall + cof_square(1 - x[i]);
        gradient[i] += -400 * wall * x[i] - 2 * (1 - x[i]);
        gradient[i + 1] += 200 * wall;
    }
    return COF_OK;
}

static cof_minimiser *minimiser_of(const cof_method *method)
{
    cof_minimiser *minimiser = NULL;
    ASSERT_OK(method->create(&arena, &(cof_objective){.n = SIZE, .evaluate = valley}, &minimiser));
    return minimiser;
}

static void take_steps(cof_minimiser *minimiser, int count)
{
    for (int i = 0; i < count && !minimiser->stalled; i++) {
        const double before = minimiser->value;
        ASSERT_OK(minimiser->method->step(minimiser));
        ck_assert_double_le(minimiser->value, before);
    }
}

START_TEST(each_method_reaches_the_minimum_without_rising)
{
    for (long m = 0; m < COF_COUNT(METHODS); m++) {
        cof_minimiser *minimiser = minimiser_of(METHODS[m]);
        ASSERT_OK(cof_minimiser_start(minimiser));
        take_steps(minimiser, 2000);
        ck_assert_double_lt(minimiser->value, 1e-10);
    }
}
END_TEST

/* The valley, with its value rounded down to a tenth and its gradient exact. */
static cof_status rough_valley(void *closure, const double *x, double *value, double *gradient)
{
    COF_TRY(valley(closure, x, value, gradient));
    *value = floor(10 * *value) / 10;
    return COF_OK;
}

START_TEST(slack_carries_lbfgs_past_a_stall_from_rounding)
{
    cof_minimiser *minimiser = minimiser_of(&cof_lbfgs);
    minimiser->objective.evaluate = rough_valley;
    ASSERT_OK(cof_minimiser_start(minimiser));
    take_steps(minimiser, 2000);
    ck_assert(minimiser->stalled && cof_dot(SIZE, minimiser->gradient, minimiser->gradient) > 1e-6);
    minimiser->slack = 0.2;
    for (int i = 0; i < 200; i++) ASSERT_OK(cof_lbfgs.step(minimiser));
    ck_assert_double_lt(cof_dot(SIZE, minimiser->gradient, minimiser->gradient), 1e-12);
}
END_TEST

START_TEST(a_scale_of_zero_fixes_an_entry)
{
    for (long m = 0; m < COF_COUNT(METHODS); m++) {
        cof_minimiser *minimiser = minimiser_of(METHODS[m]);
        minimiser->scale[2] = 0;
        ASSERT_OK(cof_minimiser_start(minimiser));
        take_steps(minimiser, 30);
        ck_assert(minimiser->x[2] == 0 && minimiser->x[0] != 0);
    }
}
END_TEST

START_TEST(a_restored_method_repeats_its_steps)
{
    for (long m = 0; m < COF_COUNT(METHODS); m++) {
        cof_minimiser *first = minimiser_of(METHODS[m]), *second = minimiser_of(METHODS[m]);
        COF_ARCHIVE(archive, &context);
        cof_status status = COF_OK;
        ASSERT_OK(cof_minimiser_start(first));
        take_steps(first, 7);
        cof_minimiser_keep(first, &(cof_checkpoint){cof_root(&archive), false, &status});
        cof_minimiser_keep(second, &(cof_checkpoint){cof_root(&archive), true, &status});
        ASSERT_OK(status);
        take_steps(first, 7);
        take_steps(second, 7);
        ck_assert_double_eq(relative_error(SIZE, first->x, second->x), 0);
    }
}
END_TEST

START_TEST(adam_moves_only_the_entries_that_it_is_given)
{
    cof_adam adam;
    ASSERT_OK(cof_adam_init(&adam, &arena, 2));
    for (int step = 1; step <= 500; step++)
        cof_adam_step(&adam, 1, 1, (double[]){1, adam.x[1] - 3}, 0.05, step);
    ck_assert_double_eq(adam.x[0], 0);
    ck_assert_double_eq_tol(adam.x[1], 3, 1e-3);
}
END_TEST

TEST_MAIN(each_method_reaches_the_minimum_without_rising,
          slack_carries_lbfgs_past_a_stall_from_rounding, a_scale_of_zero_fixes_an_entry,
          a_restored_method_repeats_its_steps, adam_moves_only_the_entries_that_it_is_given)
