#include "runtime/train/marginal/problem.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/ram.h"
#include "runtime/train/factors/kinds.h"

#include <math.h>

/* Noise stays above this share of its column's variance. Isotropic noise takes the least of its
 * columns' floors, within a range that double precision can resolve. */
static const double FLOOR = 1e-6, FLOOR_RANGE = 1e-4;

enum { ESTIMATE_COPIES = 40 }; /* most of them are the optimiser's history */

long cof_ml_estimate_size(const cof_ml_problem *problem)
{
    return (problem->Q + problem->P + 1) * problem->D + problem->Q * problem->Q +
           problem->covariance_size;
}

cof_ml_estimate cof_ml_estimate_at(const cof_ml_problem *problem, double *all)
{
    cof_ml_estimate estimate = {.all = all, .W = all, .B = all + problem->Q * problem->D};
    estimate.noise = estimate.B + problem->P * problem->D;
    estimate.Phi = estimate.noise + problem->D;
    estimate.covariance = estimate.Phi + problem->Q * problem->Q;
    return estimate;
}

cof_status cof_ml_estimate_new(const cof_ml_problem *problem, cof_arena *arena,
                               cof_ml_estimate *estimate)
{
    double *all = cof_doubles(arena, cof_ml_estimate_size(problem));
    COF_TRY(cof_arena_status(arena));
    *estimate = cof_ml_estimate_at(problem, all);
    return COF_OK;
}

void cof_ml_take_diagonal(const cof_marginal_term *term, const cof_ml_estimate *estimate)
{
    cof_copy_corner(term->D, 1, estimate->covariance + term->covariance_at, term->D + 1,
                    estimate->noise + term->first, 1);
}

cof_status cof_ml_implied(const cof_ml_problem *problem, const cof_ml_estimate *estimate,
                          double *Sigma)
{
    const long Q = problem->Q, D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    double *PhiW = cof_doubles(&scratch, Q * D);
    COF_TRY(cof_arena_status(&scratch));
    cof_fill(D * D, 0, Sigma);
    cof_copy_corner(D, 1, estimate->noise, 1, Sigma, D + 1);
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++)
        if (term->noise == COF_NOISE_FULL)
            cof_copy_corner(term->D, term->D, estimate->covariance + term->covariance_at, term->D,
                            Sigma + term->first * (D + 1), D);
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, estimate->Phi, estimate->W, 0, PhiW);
    cof_gemm(COF_T, COF_N, D, D, Q, 1, estimate->W, PhiW, 1, Sigma);
    return COF_OK;
}

/* Each call is charged for too. */
double cof_ml_evaluation_cost(const cof_ml_problem *problem)
{
    const double Q = (double)problem->Q, full = (double)problem->widest_full;
    double for_row = 2 * Q * Q, for_run = (Q * Q + 200) * Q, once = 0;
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        const double K = (double)term->K, D = (double)term->D;
        for_row += D * (3 * K + 2 * (double)problem->P + 3 * full + 10);
        for_run += D * (2 * K * K + 10 * full) + 1000;
        once += D * (3 * K * K + 6 * full * full + 300 * (K + 2));
    }
    double cost =
        (double)problem->table.rows * for_row + (double)problem->table.run_count * for_run;
    cof_sum_ranks(problem->context, 1, &cost);
    return cost + once;
}

static cof_status add_term(cof_ml_problem *problem, cof_arena *arena, const cof_ram *ram, long s)
{
    const cof_coding *coding = problem->data->coding;
    const cof_node_spec *spec = &problem->model->nodes[s];
    const cof_node node = cof_node_of(problem->model, coding, s);
    long *argument = COF_NEW(arena, long, node.K);
    COF_TRY(cof_arena_status(arena));
    problem->terms[s] = (cof_marginal_term){.node = node,
                                            .first = problem->D,
                                            .D = node.D,
                                            .K = spec->dimension_count,
                                            .dimensions = spec->dimensions,
                                            .noise = spec->noise,
                                            .argument = argument,
                                            .covariance_at = problem->covariance_size};
    problem->D += node.D;
    if (spec->noise == COF_NOISE_FULL) {
        problem->covariance_size += node.D * node.D;
        problem->widest_full = cof_max(problem->widest_full, node.D);
    }
    cof_ram_parents(ram, spec, argument);
    return COF_OK;
}

static void set_floor(const cof_ml_problem *problem, const cof_marginal_term *term)
{
    const double *variance = problem->variance + term->first;
    double *floor = problem->floor + term->first, least = INFINITY;
    for (long d = 0; d < term->D; d++) {
        floor[d] = FLOOR * variance[d];
        least = fmin(least, floor[d]);
    }
    if (term->noise == COF_NOISE_ISOTROPIC)
        cof_fill(term->D, fmax(least, FLOOR_RANGE * cof_sum(term->D, floor) / (double)term->D),
                 floor);
}

/* The first column of U is of ones, so its products with Y are their sums. */
static cof_status measure_columns(cof_ml_problem *problem, cof_arena *arena)
{
    const cof_run_table *table = &problem->table;
    const long D = problem->D;
    double *sums = cof_doubles(arena, 3 * D + 1);
    problem->floor = cof_doubles(arena, D);
    COF_TRY(cof_arena_status(arena));
    problem->count = sums;
    problem->variance = sums + D;
    for (const cof_run_span *run = table->runs; run < table->runs + table->run_count; run++) {
        sums[2 * D] += run->count;
        for (long d = 0; d < D; d++) problem->count[d] += run->count * run->observed[d];
    }
    for (long n = 0; n < table->rows; n++)
        for (long d = 0; d < D; d++) problem->variance[d] += cof_square(table->Y[n * D + d]);
    double *total = sums + 2 * D + 1;
    cof_gemm_strided(COF_T, COF_N, 1, D, table->rows, 1, table->U, problem->P, table->Y, D, 0,
                     total, D);
    cof_sum_ranks(problem->context, 3 * D + 1, sums);
    problem->N = sums[2 * D];
    problem->complete = true;
    for (long d = 0; d < D; d++) {
        problem->variance[d] =
            (problem->variance[d] - cof_square(total[d]) / problem->count[d]) / problem->count[d];
        problem->complete &= problem->count[d] == problem->N;
    }
    for (long s = 0; s < problem->term_count; s++) set_floor(problem, &problem->terms[s]);
    return COF_OK;
}

cof_status cof_ml_design(const cof_ml_problem *problem, cof_arena *arena, long count,
                         const long *columns, cof_marginal_term *term)
{
    const cof_run_table *table = &problem->table;
    const long P = problem->P, width = count + 1;
    COF_SCRATCH(scratch, problem->context);
    double *own = cof_doubles(&scratch, table->rows * width), stood_for = 0;
    COF_TRY(cof_arena_status(&scratch));
    long rows = 0;
    for (const cof_run_span *run = table->runs; run < table->runs + table->run_count; run++) {
        if (cof_count_observed(term->D, run->observed + term->first) == 0) continue;
        stood_for += run->count;
        for (long n = run->first; n < run->first + run->rows; n++, rows++)
            for (long j = 0; j < width; j++)
                own[rows * width + j] = table->U[n * P + (j ? columns[j - 1] - problem->Q : 0)];
    }
    cof_sum_ranks(problem->context, 1, &stood_for);
    cof_axes axes;
    COF_TRY(cof_leading_axes(&scratch, rows, width, own, width, &axes));
    term->rank = axes.count;
    term->design = cof_doubles(arena, axes.count * P);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < axes.count; i++)
        for (long j = 0; j < width; j++)
            term->design[i * P + (j ? columns[j - 1] - problem->Q : 0)] +=
                axes.vectors[i * width + j] * sqrt(stood_for / axes.values[i]);
    return COF_OK;
}

/* The rows that a term has, as those of its best observed column. */
static long term_rows(const cof_ml_problem *problem, const cof_marginal_term *term)
{
    double most = 0;
    for (long d = 0; d < term->D; d++) most = fmax(most, problem->count[term->first + d]);
    return (long)most;
}

static bool share_a_latent(const cof_marginal_term *a, const cof_marginal_term *b)
{
    for (long k = 0; k < a->K; k++)
        if (cof_node_takes(b->node.spec, a->dimensions[k])) return true;
    return false;
}

/* With too few rows some combination of columns is fitted exactly, and no maximum exists. */
static cof_status check_rows(const cof_ml_problem *problem, const cof_marginal_term *term)
{
    static const char *const instead =
        "use noise = diagonal, with private latents for what each view does not share, or keep "
        "full noise and give the loadings a prior, linear(..., prior = ard)";
    const long rows = term_rows(problem, term), spare = rows - term->rank;
    if (term->noise != COF_NOISE_FULL) return COF_OK;
    if (spare < term->D)
        return COF_FAIL(problem->context,
                        "view '%s' has %ld columns and only %ld rows, too few for maximum "
                        "likelihood with full noise; %s",
                        term->node.view, term->D, rows, instead);
    for (const cof_marginal_term *other = problem->terms; other < term; other++)
        if (other->noise == COF_NOISE_FULL && spare < term->D + other->D &&
            share_a_latent(term, other))
            return COF_FAIL(problem->context,
                            "views '%s' and '%s' have %ld columns together and only %ld rows, so "
                            "under full noise they would correlate perfectly by chance; %s",
                            other->node.view, term->node.view, term->D + other->D, rows, instead);
    return COF_OK;
}

cof_status cof_ml_problem_rows(cof_ml_problem *problem, cof_arena *arena, const cof_model *model,
                               const cof_data *data)
{
    cof_ram ram;
    COF_TRY(cof_ram_of(arena, model, data->coding, &ram));
    *problem = (cof_ml_problem){.context = arena->context,
                                .model = model,
                                .data = data,
                                .Q = model->dimension_count,
                                .P = ram.P,
                                .input_at = ram.input_at,
                                .term_count = model->node_count,
                                .terms = COF_NEW(arena, cof_marginal_term, model->node_count)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < model->node_count; s++) COF_TRY(add_term(problem, arena, &ram, s));
    for (long i = 0; i < model->latent_count; i++)
        problem->fits_Phi |= model->latents[i].prior == COF_PRIOR_CORRELATED;
    COF_TRY(cof_ml_group_rows(problem, arena));
    return measure_columns(problem, arena);
}

cof_status cof_ml_problem_init(cof_ml_problem *problem, cof_arena *arena, const cof_model *model,
                               const cof_data *data)
{
    COF_TRY(cof_ml_problem_rows(problem, arena, model, data));
    for (cof_marginal_term *term = problem->terms; term < problem->terms + problem->term_count;
         term++) {
        COF_TRY(
            cof_ml_design(problem, arena, term->node.K - term->K, term->argument + term->K, term));
        COF_TRY(check_rows(problem, term));
    }
    const double doubles = (double)cof_ml_estimate_size(problem) * ESTIMATE_COPIES +
                           3 * (double)problem->table.rows * (double)problem->D;
    return cof_memory_check(problem->context, doubles * sizeof(double),
                            "maximum likelihood for %ld columns", problem->D);
}
