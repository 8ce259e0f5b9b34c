/* How many factors a fit ends with: growth, shedding and folding. */
#include "runtime/train/gradient/start.h"
#include "runtime/train/variational/rows.h"
#include "tests/variational/world.h"

enum { TRUE_FACTORS = 7, MOST_STEPS = 2000 };

/* Views of each kind that a change of size must carry over. */
static const view_plan kinds[] = {
    {.noise = COF_NOISE_ISOTROPIC, .prior = COF_LOADINGS_ARD},
    {.noise = COF_NOISE_POOLED, .prior = COF_LOADINGS_ARD, .covariates = true},
    {.noise = COF_NOISE_DIAGONAL, .prior = COF_LOADINGS_ARD, .gaps = 0.02},
    {.noise = COF_NOISE_FULL, .prior = COF_LOADINGS_ARD},
    {.noise = COF_NOISE_POOLED, .prior = COF_LOADINGS_SPARSE, .zeros = 0.5},
    {.noise = COF_NOISE_POOLED, .prior = COF_LOADINGS_ARD, .by = true},
    {.family = BERNOULLI, .prior = COF_LOADINGS_ARD},
};
enum { KINDS = sizeof kinds / sizeof *kinds };

static world *world_of(long kind, long first_size)
{
    world_plan plan = {.rows = 150, .dimensions = first_size, .view_count = 2};
    plan.most_dimensions = MOST_DIMENSIONS;
    plan.views[0] = (view_plan){.columns = 30, .prior = COF_LOADINGS_ARD};
    plan.views[1] = kinds[kind];
    plan.by = kinds[kind].by;
    plan.views[1].columns = 12;
    plan.views[0].truth = plan.views[1].truth = (1U << TRUE_FACTORS) - 1;
    return simulate(&plan, 3);
}

static double finish(cof_vb_fit *fit)
{
    for (int i = 0; i < MOST_STEPS && !cof_vb_fit_converged(fit); i++)
        ASSERT_OK(cof_vb_fit_step(fit));
    ck_assert(cof_vb_fit_converged(fit));
    return cof_vb_live_bound(fit->q, fit->q->bound);
}

static long live_count(const cof_variational *q)
{
    long count = 0;
    for (long k = 0; k < q->Q; k++) count += !cof_vb_is_dead(q, k);
    return count;
}

START_TEST(growing_and_shedding_end_at_the_true_size)
{
    for (long kind = 0; kind < KINDS; kind++) {
        cof_vb_fit grown = started(world_of(kind, 2), 0), shed = started(world_of(kind, 16), 0);
        const double bound = finish(&grown), other = finish(&shed);
        /* Full noise takes up the factors that a small fit lacks, and may then keep a spare one. */
        const long spare = live_count(grown.q) - TRUE_FACTORS;
        ck_assert(spare == 0 || (spare == 1 && kinds[kind].noise == COF_NOISE_FULL));
        ck_assert_int_eq(live_count(shed.q), TRUE_FACTORS);
        ck_assert_int_le(shed.q->Q, TRUE_FACTORS + 2);
        if (spare == 0) ck_assert_double_eq_tol(bound, other, 0.1);
    }
}
END_TEST

/* As under --resume, from each size on the way. */
START_TEST(a_resized_fit_resumes_bit_for_bit)
{
    for (long kind = 0; kind < KINDS; kind++) {
        const world *simulated = world_of(kind, kind % 2 ? 3 : 16);
        cof_vb_fit whole = started(simulated, 1), fit = started(simulated, 1);
        for (long Q = simulated->model.dimension_count; !cof_vb_fit_converged(&fit);) {
            if (fit.q->Q != Q) {
                COF_ARCHIVE(saved, &context);
                cof_status status = COF_OK;
                const cof_solver *solver = &cof_variational_solver;
                Q = fit.q->Q;
                solver->keep(&fit, &(cof_checkpoint){cof_root(&saved), false, &status});
                ASSERT_OK(cof_vb_fit_create(&arena, &simulated->model, &simulated->data, 0, &fit));
                solver->keep(&fit, &(cof_checkpoint){cof_root(&saved), true, &status});
                ASSERT_OK(status);
            }
            ASSERT_OK(cof_vb_fit_step(&fit));
        }
        ck_assert(fit.q != fit.first);
        ck_assert(finish(&whole) == finish(&fit));
        ck_assert_int_eq(whole.q->sweeps, fit.q->sweeps);
    }
}
END_TEST

/* Two true factors, and spare ones that are made to hold half of a column's noise each. */
START_TEST(folding_sheds_factors_that_stand_in_for_noise)
{
    const world_plan plan = {
        .rows = 5000,
        .dimensions = 5,
        .most_dimensions = 5,
        .view_count = 1,
        .views = {
            {.columns = 10, .noise = COF_NOISE_DIAGONAL, .prior = COF_LOADINGS_ARD, .truth = 3}}};
    cof_variational *q = started(simulate(&plan, 1), 0).q;
    cof_vb_term *v = q->terms;
    for (int i = 0; i < MOST_STEPS && !cof_vb_converged(q); i++) ASSERT_OK(cof_vb_step(q));
    ck_assert_int_eq(live_count(q), 2);

    const double best = q->bound, *before = cof_copy_doubles(&arena, q->state, q->state_size);
    ASSERT_OK(cof_vb_try_folding(q, v));
    ck_assert_mem_eq(q->state, before, (size_t)q->state_size * sizeof(double));

    for (long k = 0; k < q->Q; k++) {
        if (!cof_vb_is_dead(q, k)) continue;
        v->tau[k] *= 2;
        v->w.mean[k * v->D + k] = sqrt(1 / v->tau[k]);
        v->alpha[k] = v->tau[k];
    }
    ASSERT_OK(cof_vb_widen_krylov(q));
    for (int i = 0; i < 3; i++) ASSERT_OK(cof_vb_sweep(q));
    const double stuck = q->bound;
    ck_assert_int_eq(live_count(q), 5);
    ck_assert_double_lt(stuck, best - 20);
    ASSERT_OK(cof_vb_try_folding(q, v));
    ck_assert_double_gt(q->bound, stuck + 1);
    for (int i = 0; i < 10; i++) ASSERT_OK(cof_vb_sweep(q));
    ck_assert_int_eq(live_count(q), 2);
}
END_TEST

START_TEST(sums_past_few_gaps_equal_the_plain_products)
{
    world_plan plan = {.rows = 50, .dimensions = 3, .view_count = 1};
    plan.views[0] = (view_plan){
        .columns = 20, .prior = COF_LOADINGS_ARD, .truth = 7, .gaps = 0.04, .covariates = true};
    plan.views[0].absent = 0.1;
    cof_variational *q = started(simulate(&plan, 1), 0).q;
    cof_vb_term *v = q->terms;
    cof_vb_block *block = cof_vb_block_at(q, 0, 0, q->data->rows);
    const long N = block->count, D = v->D, P = cof_packed(v->size);
    const cof_vb_cells cells = cof_vb_normal_cells(block, v);
    double *plain = cof_doubles(&arena, P * N), *gram = cof_doubles(&arena, P * D);
    cof_random random = cof_random_seeded(1, 0);
    double *fast = cof_doubles(&arena, P * D);
    block->x.second = random_normals(&random, P * N);
    ck_assert(cof_vb_list_few_gaps(block, v, &cells));
    cof_vb_inform_past_gaps(block, v);
    cof_gemm(COF_N, COF_T, P, N, D, 1, v->information, cells.precision, 0, plain);
    for (long i = 0; i < P * N; i++) ck_assert_double_eq_tol(block->x.precision[i], plain[i], 1e-9);
    cof_vb_add_grams_past_gaps(block, v, fast);
    cof_gemm(COF_N, COF_N, P, D, N, 1, block->x.second, cells.precision, 0, gram);
    for (long i = 0; i < P * D; i++) ck_assert_double_eq_tol(fast[i], gram[i], 1e-9);
}
END_TEST

/* The two weigh the views differently, so they agree only as far as both find the signal. */
START_TEST(the_krylov_start_places_each_signal_where_the_common_start_does)
{
    enum { N = 400, Q = 4 };
    const world *w = simulate(&(world_plan){N, Q, 3,
                                            .views = {{30, .truth = 0x7, .reads = 0x7},
                                                      {20, .truth = 0xb, .reads = 0xb, .gaps = 0.1},
                                                      {25, .truth = 0x1, .reads = 0x1}}},
                              3);
    cof_starter starter;
    cof_vb_fit fit;
    cof_random random = cof_random_seeded(1, 0);
    const cof_moments common = {.mean = cof_doubles(&arena, (long)N * Q),
                                .variance = cof_doubles(&arena, (long)N * Q)};
    ASSERT_OK(cof_starter_init(&starter, &arena, &w->model, &w->data));
    ASSERT_OK(cof_starter_fill(&starter, &context, 0, &random, &common));
    ASSERT_OK(cof_vb_fit_create(&arena, &w->model, &w->data, 0, &fit));
    const cof_variational *q = fit.first;
    ASSERT_OK(cof_vb_seed(fit.first, 0, &random, NULL));
    double *map = cof_doubles(&arena, Q * q->width), *X = cof_doubles(&arena, (long)N * Q),
           r[Q * Q];
    cof_gemm(COF_N, COF_N, Q, q->width, q->krylov.rank, 1, q->krylov.coordinates,
             q->krylov.directions, 0, map);
    for (const cof_vb_term *v = q->terms; v < q->end; v++)
        cof_gemm_strided(COF_N, COF_T, N, Q, v->D, 1, cof_centred_copy(&arena, N, v->D, v->y), v->D,
                         map + v->offset, q->width, 1, X, Q);
    ASSERT_OK(cof_centre(&context, N, Q, true, X));
    cof_gemm(COF_T, COF_N, Q, Q, N, 1.0 / N, X, common.mean, 0, r);
    for (long k = 0; k < Q; k++) ck_assert_double_gt(fabs(r[k * Q + k]), 0.97);
}
END_TEST

TEST_MAIN(the_krylov_start_places_each_signal_where_the_common_start_does,
          growing_and_shedding_end_at_the_true_size, a_resized_fit_resumes_bit_for_bit,
          folding_sheds_factors_that_stand_in_for_noise,
          sums_past_few_gaps_equal_the_plain_products)
