/* Properties that hold for every combination of parts. */
#include "tests/variational/world.h"

enum { COMBINATIONS = 150, SWEEPS = 6, STEPS = 12 };

static bool sometimes(cof_random *random, double chance)
{
    return cof_random_uniform(random) < chance;
}

static view_plan random_view(cof_random *random, long dimensions)
{
    view_plan view = {.columns = 1 + cof_random_below(random, 7)};
    view.family =
        sometimes(random, 0.7) ? NORMAL : (planned_family)(1 + cof_random_below(random, 3));
    if (view.family == NORMAL) view.noise = (cof_noise)cof_random_below(random, 4);
    view.prior = (cof_loading_prior)cof_random_below(random, 3);
    view.truth = (unsigned)cof_random_below(random, 8);
    if (sometimes(random, 0.4)) view.reads = (unsigned)cof_random_below(random, 2L << dimensions);
    view.covariates = dimensions == 0 || sometimes(random, 0.3);
    view.gaps = sometimes(random, 0.2) ? 0.2 : 0;
    view.absent = sometimes(random, 0.2) ? 0.2 : 0;
    view.zeros = 0.3;
    return view;
}

static world *random_world(uint64_t seed)
{
    cof_random random = cof_random_seeded(seed, 0);
    world_plan plan = {.rows = 25 + cof_random_below(&random, 60)};
    plan.dimensions = cof_random_below(&random, 6);
    plan.view_count = 1 + cof_random_below(&random, MOST_VIEWS);
    plan.correlated = plan.dimensions > 1 && sometimes(&random, 0.3);
    for (long i = 0; i < plan.view_count; i++)
        plan.views[i] = random_view(&random, plan.dimensions);
    if (seed % 3 == 0) {
        plan.by = !plan.correlated && sometimes(&random, 0.7);
        for (view_plan *view = plan.views; view < plan.views + plan.view_count; view++)
            view->by =
                view->family == NORMAL && view->noise != COF_NOISE_FULL && sometimes(&random, 0.7);
    }
    return simulate(&plan, seed);
}

/* Rounding alone stays far below this, even with a noise at its floor. */
static void assert_no_fall(uint64_t seed, double before, double after)
{
    ck_assert_msg(after >= before - 1e-9 * fabs(before), "combination %d fell from %.12g to %.12g",
                  (int)seed, before, after);
}

START_TEST(the_bound_never_falls)
{
    for (uint64_t seed = 0; seed < COMBINATIONS; seed++) {
        cof_variational *q = started(random_world(seed), (long)seed % 2).q;
        for (int i = 0; i < 2 * SWEEPS + STEPS; i++) {
            const double before = q->bound;
            ASSERT_OK(i < SWEEPS || i >= SWEEPS + STEPS ? cof_vb_sweep(q) : cof_vb_step(q));
            assert_no_fall(seed, before, q->bound);
        }
        cof_arena_free(&arena);
    }
}
END_TEST

START_TEST(a_restored_state_repeats_bit_for_bit)
{
    for (uint64_t seed = 0; seed < COMBINATIONS / 5; seed++) {
        const world *simulated = random_world(seed);
        cof_variational *q = started(simulated, 0).q, *copy = NULL;
        for (int i = 0; i < 3; i++) ASSERT_OK(cof_vb_step(q));
        COF_ARCHIVE(saved, &context);
        COF_ARCHIVE(fit, &context);
        cof_status status = COF_OK;
        cof_vb_keep(q, &(cof_checkpoint){cof_root(&saved), false, &status});
        ASSERT_OK(cof_vb_publish(q, &fit));
        ASSERT_OK(cof_vb_create(&arena, &simulated->model, &simulated->data, 0, &copy));
        cof_vb_keep(copy, &(cof_checkpoint){cof_root(&saved), true, &status});
        ASSERT_OK(status);
        for (int i = 0; i < 6; i++) {
            ASSERT_OK(cof_vb_step(q));
            ASSERT_OK(cof_vb_step(copy));
        }
        ck_assert_mem_eq(q->state, copy->state, (size_t)q->state_size * sizeof(double));
        ck_assert(q->bound == copy->bound);
    }
}
END_TEST

START_TEST(a_start_does_not_depend_on_earlier_ones)
{
    for (uint64_t seed = 0; seed < COMBINATIONS / 5; seed++) {
        const world *simulated = random_world(seed);
        cof_vb_fit used = started(simulated, 0);
        for (int i = 0; i < 3; i++) ASSERT_OK(cof_vb_fit_step(&used));
        const cof_random random = cof_random_seeded(1, 1);
        ASSERT_OK(cof_vb_fit_start(&used, 1, &random));
        ck_assert(used.q->bound == started(simulated, 1).q->bound);
    }
}
END_TEST

TEST_MAIN(the_bound_never_falls, a_restored_state_repeats_bit_for_bit,
          a_start_does_not_depend_on_earlier_ones)
