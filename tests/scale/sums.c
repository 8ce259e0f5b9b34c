/* Run under mpirun with a model linked in as cof_model_spread. Each rank evaluates the model on all
 * rows by itself, and on its own share with the others, from the same parameters. The shares are
 * uneven and the rows have gaps. It needs CK_FORK=no. */
#include "runtime/data/subset.h"
#include "runtime/io/stored.h"
#include "runtime/train/marginal/state.h"
#include "runtime/train/variational/state.h"
#include "tests/support/gradient.h"

#include <mpi.h>
#include <stdio.h>

extern const cof_model cof_model_spread;

enum { N = 203 };

static void sum(const cof_ranks *ranks, long n, double *values)
{
    (void)ranks;
    MPI_Allreduce(MPI_IN_PLACE, values, (int)n, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

typedef struct {
    const cof_data *all;
    cof_data own;
    cof_arena *shared; /* its context has the ranks */
    double statistics, gradient;
} trial;

static void compare_passes(trial *self)
{
    const cof_ranks *ranks = self->shared->context->ranks;
    cof_pass *alone = started_pass(&cof_model_spread, self->all, 0), spread;
    ASSERT_OK(
        cof_pass_create(self->shared, &cof_model_spread, &self->own, (cof_pass_plan){0}, &spread));
    for (cof_parameter *p = alone->parameters.first, *q = spread.parameters.first; p;
         p = p->next, q = q->next)
        cof_copy(q->spec.count,
                 p->value + (p->spec.per_row ? ranks->row[0] * p->spec.count / N : 0), q->value);
    ASSERT_OK(cof_pass_run(alone, self->all, NULL, 0, true));
    ASSERT_OK(cof_pass_run(&spread, &self->own, NULL, 0, true));
    self->statistics = relative_error(1, &spread.value, &alone->value);
    for (long i = 0; i < spread.added_count; i++) {
        const long size = spread.added[i]->term->statistics;
        double *sorted[2]; /* groups of columns may stand in another order */
        long *order = COF_NEW(&arena, long, size);
        for (long j = 0; j < 2; j++) {
            const double *values = (j ? alone : &spread)->added[i]->statistics;
            sorted[j] = cof_doubles(&arena, size);
            cof_sort_order(size, values, order);
            for (long k = 0; k < size; k++) sorted[j][k] = values[order[k]];
        }
        self->statistics = fmax(self->statistics, relative_error(size, sorted[0], sorted[1]));
    }
    for (cof_parameter *p = alone->parameters.first, *q = spread.parameters.first; p;
         p = p->next, q = q->next) {
        const double *expected =
            p->gradient + (p->spec.per_row ? ranks->row[0] * p->spec.count / N : 0);
        self->gradient = fmax(self->gradient, relative_error(q->spec.count, q->gradient, expected));
    }
}

/* Starts the solver on all rows, and creates it on this rank's. */
static void create_both(const trial *self, void **alone, void **spread)
{
    const cof_solver *solver = cof_model_spread.solver;
    cof_random random = cof_random_seeded(1, 0);
    cof_progress progress = {0};
    ASSERT_OK(solver->create(&arena, &cof_model_spread, self->all, &(cof_settings){0}, alone));
    ASSERT_OK(
        solver->create(self->shared, &cof_model_spread, &self->own, &(cof_settings){0}, spread));
    ASSERT_OK(solver->start(*alone, 0, &random, &progress));
}

static void compare_sweeps(trial *self)
{
    cof_variational *alone = NULL, *spread = NULL;
    cof_random random = cof_random_seeded(1, 0);
    ASSERT_OK(cof_vb_create(&arena, &cof_model_spread, self->all, 0, &alone));
    ASSERT_OK(cof_vb_create(self->shared, &cof_model_spread, &self->own, 0, &spread));
    ASSERT_OK(cof_vb_seed(alone, 0, &random, NULL));
    ASSERT_OK(cof_vb_begin_sweeps(alone));
    cof_copy(alone->state_size, alone->state, spread->state);
    ASSERT_OK(cof_update_latents(alone));
    ASSERT_OK(cof_update_latents(spread));
    self->statistics = relative_error(alone->sums_size, spread->sums, alone->sums);
    ASSERT_OK(cof_update_views(alone));
    ASSERT_OK(cof_update_views(spread));
    self->gradient = relative_error(alone->terms->size * alone->terms->D, spread->terms->w.mean,
                                    alone->terms->w.mean);
}

static void compare_likelihoods(trial *self)
{
    void *states[2];
    create_both(self, &states[0], &states[1]);
    const cof_minimiser *start = ((cof_ml_state *)states[0])->minimiser;
    const long n = start->objective.n;
    double value[2] = {0}, *gradient = cof_doubles(&arena, 2 * n);
    double *x = cof_copy_doubles(&arena, start->x, n);
    cof_scale(n, 0.9, x); /* the start ends at a maximum, where the gradient is only rounding */
    for (long i = 0; i < 2; i++)
        ASSERT_OK(cof_ml_objective(states[i], x, &value[i], gradient + i * n));
    self->statistics = relative_error(1, &value[1], &value[0]);
    self->gradient = relative_error(n, gradient + n, gradient);
}

START_TEST(ranks_sum_to_the_whole)
{
    cof_ranks ranks = {.sum = sum, .total_rows = N};
    MPI_Comm_rank(MPI_COMM_WORLD, &ranks.rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks.count);
    const long rank = ranks.rank, squared = (long)ranks.count * ranks.count;
    const long first = N * rank * rank / squared;
    ranks.rows = N * (rank + 1) * (rank + 1) / squared - first;
    ranks.row = cof_row_range(&arena, first, ranks.rows);
    cof_context together = {.ranks = &ranks};
    COF_SCRATCH(shared, &together);
    trial self = {.all = simulated_data(&cof_model_spread, N, 5, 0.1), .shared = &shared};
    ASSERT_OK(cof_data_share(&shared, self.all, ranks.rows, ranks.row, false, &self.own));
    if (cof_model_spread.objective == COF_LOGLIK)
        compare_likelihoods(&self);
    else
        (cof_model_spread.solver == &cof_variational_solver ? compare_sweeps
                                                            : compare_passes)(&self);
    printf("rank %ld: statistics %.1e, gradient %.1e\n", rank, self.statistics, self.gradient);
    ck_assert_double_lt(self.statistics, 1e-12);
    ck_assert_double_lt(self.gradient, 1e-8);
}
END_TEST

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    const int status = run_tests(__FILE__, (const TTest *const[]){ranks_sum_to_the_whole, NULL});
    MPI_Finalize();
    return status;
}
