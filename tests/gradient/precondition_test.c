#include "tests/gradient/parts.h"

#include "runtime/train/gradient/coarse.h"
#include "runtime/train/gradient/schedule.h"

#include <math.h>

extern const cof_model cof_model_curved;

enum { N = 90, D = 6, Q = 3 };

typedef struct {
    cof_pass *pass;
    cof_packing packing;
    double *x;
} problem;

/* Every third row lacks view b, and x has a time prior, so the rows' variances differ. */
static problem after(long iterations)
{
    cof_tables tables = simulated_tables(&cof_model_curved, N, D, 0, 1);
    for (long n = 0; n < N; n += 3) cof_fill(D, NAN, tables.tables[1].values + n * D);
    problem self = {.pass = started_pass(&cof_model_curved, coded(&cof_model_curved, &tables), 0)};
    void *schedule = NULL;
    cof_progress progress = {0};
    ASSERT_OK(cof_packing_init(&self.packing, &self.pass->parameters));
    ASSERT_OK(
        cof_exact_schedule.create(&arena, self.pass, &self.packing, &(cof_settings){0}, &schedule));
    ASSERT_OK(cof_exact_schedule.start(schedule, NULL, &progress));
    for (long i = 0; i < iterations; i++) ASSERT_OK(cof_exact_schedule.step(schedule, &progress));
    cof_exact_schedule.settle(schedule);
    self.x = cof_doubles(&arena, self.packing.n);
    cof_pack(&self.packing, self.x);
    return self;
}

/* The loss at x + t direction, and its slope along the direction. */
static double loss(const problem *self, const double *direction, double t, double *slope)
{
    const long n = self->packing.n;
    double *moved = cof_copy_doubles(&arena, self->x, n);
    cof_axpy(n, t, direction, moved);
    ck_assert(cof_unpack(&self->packing, moved));
    ASSERT_OK(cof_pass_run(self->pass, self->pass->data, NULL, 0, true));
    cof_pack_gradient(&self->packing, moved);
    *slope = cof_dot(n, moved, direction);
    return -self->pass->value;
}

static double curvature(const problem *self, const double *direction)
{
    const double t = 1e-3;
    double ahead = 0, behind = 0;
    loss(self, direction, t, &ahead);
    loss(self, direction, -t, &behind);
    return (ahead - behind) / (2 * t);
}

static void check_slopes(const problem *self, double t)
{
    cof_random random = cof_random_seeded(5, 0);
    const cof_packing *packing = &self->packing;
    for (const cof_span *s = packing->whole; s < packing->whole + packing->count; s++) {
        double *direction = cof_doubles(&arena, packing->n), slope = 0, unused = 0;
        cof_copy(s->count, random_normals(&random, s->count), direction + s->offset);
        loss(self, direction, 0, &slope);
        const double rise = loss(self, direction, t, &unused) - loss(self, direction, -t, &unused);
        ck_assert_double_eq_tol(rise / (2 * t), slope, 1e-4 * (1 + fabs(slope)));
    }
}

START_TEST(a_tied_pass_has_the_gradient_of_its_value)
{
    const problem self = after(0);
    ck_assert(self.pass->moments.tied);
    check_slopes(&self, 1e-5);
}
END_TEST

/* Iteration 160 is an anchor. */
START_TEST(a_corrected_pass_touches_the_bound)
{
    const problem self = after(160);
    const long n = self.packing.n;
    ck_assert_ptr_nonnull(self.pass->correction);
    cof_random random = cof_random_seeded(7, 0);
    double *direction = random_normals(&random, n), *scale = cof_doubles(&arena, n);
    cof_pack_steps(&self.packing, false, scale);
    for (long i = 0; i < n; i++) direction[i] *= fmin(scale[i], 0.3);
    double gap[3] = {0}, slope[2][3]; /* at the anchor, and 0.05 and 0.1 from it */
    for (int tied = 0; tied < 2; tied++) {
        self.pass->moments.tied = tied;
        for (int i = 0; i < 3; i++)
            gap[i] = loss(&self, direction, 0.05 * i, &slope[tied][i]) - gap[i];
    }
    ck_assert_double_eq_tol(gap[0], 0, 1e-6);
    ck_assert_double_eq_tol(slope[0][0], slope[1][0], 1e-5);
    ck_assert_double_eq_tol(gap[2] / gap[1], 4, 0.5); /* of the second order */
    cof_axpy(n, 0.1, direction, self.x);
    check_slopes(&self, 3e-4); /* by now Kuu is ill-conditioned, and values are good to 1e-8 */
}
END_TEST

/* A step is 1 / sqrt(curvature). A row's step, given to the points, is out by 10 to 100 times. */
START_TEST(the_steps_of_inducing_points_suit_their_curvature)
{
    const problem self = after(150);
    double *direction = cof_doubles(&arena, self.packing.n), slope = 0, total = 0;
    loss(&self, direction, 0, &slope);
    ASSERT_OK(cof_pass_rescale(self.pass));
    const cof_span *span = self.packing.whole;
    while (span->parameter != parameter_named(self.pass, "inducing", 0)) span++;
    for (long i = 0; i < span->count; i++) {
        direction[span->offset + i] = span->parameter->step[i];
        total += curvature(&self, direction) / (double)span->count;
        direction[span->offset + i] = 0;
    }
    ck_assert_double_gt(total, 0.3);
    ck_assert_double_lt(total, 3);
}
END_TEST

/* With P the preconditioner and H the Hessian, v'PHPv / v'Pv is about 1 if P suits H. The warps
 * lengthen the step from a smooth v, and must keep that ratio from growing as much. */
START_TEST(warps_are_symmetric_and_soft)
{
    const problem self = after(150);
    const long n = self.packing.n;
    cof_random random = cof_random_seeded(6, 0);
    const double *u = random_normals(&random, n);
    double *v = cof_doubles(&arena, n), *Bu = cof_doubles(&arena, n), *Bv = cof_doubles(&arena, n);
    double *scale = cof_doubles(&arena, n), slope = 0, diagonal = 0;
    cof_coarse coarse;
    loss(&self, v, 0, &slope);
    ASSERT_OK(cof_pass_rescale(self.pass));
    ASSERT_OK(cof_coarse_init(&coarse, &arena, self.pass, &self.packing));
    ASSERT_OK(cof_coarse_refresh(&coarse));
    cof_pack_steps(&self.packing, false, scale);
    for (long i = 0; i < N * Q; i++) v[i] = 1 / scale[i]; /* a shift of the means */
    cof_coarse_apply(&coarse, u, Bu);
    const double added = cof_coarse_apply(&coarse, v, Bv);
    ck_assert_double_eq_tol(cof_dot(n, v, Bv), added, 1e-9 * added);
    for (long i = 0; i < n; i++) diagonal += cof_square(scale[i] * v[i]);
    ck_assert_double_eq_tol(cof_dot(n, u, Bv), cof_dot(n, v, Bu), 1e-9 * added);
    ck_assert_double_gt(cof_dot(n, u, Bu), 0);
    ck_assert_double_gt(added, 2 * diagonal);
    ck_assert_double_lt(curvature(&self, Bv) / added, added / diagonal / 2);
}
END_TEST

TEST_MAIN(a_tied_pass_has_the_gradient_of_its_value, a_corrected_pass_touches_the_bound,
          the_steps_of_inducing_points_suit_their_curvature, warps_are_symmetric_and_soft)
