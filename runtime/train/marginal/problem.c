#include "runtime/train/marginal/problem.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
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

void cof_ml_take_diagonal(const cof_band *band, const cof_ml_estimate *estimate)
{
    cof_copy_corner(band->D, 1, estimate->covariance + band->covariance_at, band->D + 1,
                    estimate->noise + band->first, 1);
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
    for (const cof_band *band = problem->bands; band < problem->bands + problem->band_count; band++)
        if (band->noise == COF_NOISE_FULL)
            cof_copy_corner(band->D, band->D, estimate->covariance + band->covariance_at, band->D,
                            Sigma + band->first * (D + 1), D);
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, estimate->Phi, estimate->W, 0, PhiW);
    cof_gemm(COF_T, COF_N, D, D, Q, 1, estimate->W, PhiW, 1, Sigma);
    return COF_OK;
}

/* Each call is charged for too. */
double cof_ml_evaluation_cost(const cof_ml_problem *problem)
{
    const double Q = (double)problem->Q, full = (double)problem->widest_full;
    double for_row = 2 * Q * Q, for_run = (Q * Q + 200) * Q, once = 0;
    for (const cof_band *band = problem->bands; band < problem->bands + problem->band_count;
         band++) {
        const double K = (double)band->K, D = (double)band->D;
        for_row += D * (3 * K + 2 * (double)problem->P + 3 * full + 10);
        for_run += D * (2 * K * K + 10 * full) + 1000;
        once += D * (3 * K * K + 6 * full * full + 300 * (K + 2));
    }
    double cost =
        (double)problem->table.rows * for_row + (double)problem->table.run_count * for_run;
    cof_sum_ranks(problem->context, 1, &cost);
    return cost + once;
}

static cof_status add_band(cof_ml_problem *problem, cof_arena *arena, long s)
{
    const cof_coding *coding = problem->data->coding;
    const cof_statement *statement = &problem->model->statements[s];
    const cof_part part = cof_part_of(problem->model, coding, s);
    long *argument = COF_NEW(arena, long, part.K), k = 0;
    COF_TRY(cof_arena_status(arena));
    problem->bands[s] = (cof_band){.part = part,
                                   .first = problem->D,
                                   .D = part.D,
                                   .K = statement->dimension_count,
                                   .dimensions = statement->dimensions,
                                   .noise = statement->noise,
                                   .argument = argument,
                                   .covariance_at = problem->covariance_size};
    problem->D += part.D;
    if (statement->noise == COF_NOISE_FULL) {
        problem->covariance_size += part.D * part.D;
        problem->widest_full = cof_max(problem->widest_full, part.D);
    }
    for (; k < statement->dimension_count; k++) argument[k] = statement->dimensions[k];
    for (long i = 0; i < statement->input_count; i++) {
        const long slot = statement->inputs[i], width = coding->of[slot].layouts[0].width;
        if (problem->input_at[slot] == 0) {
            problem->input_at[slot] = problem->P;
            problem->P += width;
        }
        for (long j = 0; j < width; j++) argument[k++] = problem->Q + problem->input_at[slot] + j;
    }
    return COF_OK;
}

static void set_floor(const cof_ml_problem *problem, const cof_band *band)
{
    const double *variance = problem->variance + band->first;
    double *floor = problem->floor + band->first, least = INFINITY;
    for (long d = 0; d < band->D; d++) {
        floor[d] = FLOOR * variance[d];
        least = fmin(least, floor[d]);
    }
    if (band->noise == COF_NOISE_ISOTROPIC)
        cof_fill(band->D, fmax(least, FLOOR_RANGE * cof_sum(band->D, floor) / (double)band->D),
                 floor);
}

/* The columns are centred, so their mean squares are their variances. */
static cof_status measure_columns(cof_ml_problem *problem, cof_arena *arena)
{
    const cof_run_table *table = &problem->table;
    const long D = problem->D;
    double *sums = cof_doubles(arena, 2 * D + 1);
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
    cof_sum_ranks(problem->context, 2 * D + 1, sums);
    problem->N = sums[2 * D];
    problem->complete = true;
    for (long d = 0; d < D; d++) {
        problem->variance[d] /= problem->count[d];
        problem->complete &= problem->count[d] == problem->N;
    }
    for (long s = 0; s < problem->band_count; s++) set_floor(problem, &problem->bands[s]);
    return COF_OK;
}

cof_status cof_ml_design(const cof_ml_problem *problem, cof_arena *arena, long count,
                         const long *columns, cof_band *band)
{
    const cof_run_table *table = &problem->table;
    const long P = problem->P, width = count + 1;
    COF_SCRATCH(scratch, problem->context);
    double *own = cof_doubles(&scratch, table->rows * width), stood_for = 0;
    COF_TRY(cof_arena_status(&scratch));
    long rows = 0;
    for (const cof_run_span *run = table->runs; run < table->runs + table->run_count; run++) {
        if (cof_count_observed(band->D, run->observed + band->first) == 0) continue;
        stood_for += run->count;
        for (long n = run->first; n < run->first + run->rows; n++, rows++)
            for (long j = 0; j < width; j++)
                own[rows * width + j] = table->U[n * P + (j ? columns[j - 1] - problem->Q : 0)];
    }
    cof_sum_ranks(problem->context, 1, &stood_for);
    cof_axes axes;
    COF_TRY(cof_leading_axes(&scratch, rows, width, own, width, &axes));
    band->rank = axes.count;
    band->design = cof_doubles(arena, axes.count * P);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < axes.count; i++)
        for (long j = 0; j < width; j++)
            band->design[i * P + (j ? columns[j - 1] - problem->Q : 0)] +=
                axes.vectors[i * width + j] * sqrt(stood_for / axes.values[i]);
    return COF_OK;
}

/* The rows that a band has, as those of its best observed column. */
static long band_rows(const cof_ml_problem *problem, const cof_band *band)
{
    double most = 0;
    for (long d = 0; d < band->D; d++) most = fmax(most, problem->count[band->first + d]);
    return (long)most;
}

static bool share_a_latent(const cof_band *a, const cof_band *b)
{
    for (long k = 0; k < a->K; k++)
        if (cof_statement_takes(b->part.statement, a->dimensions[k])) return true;
    return false;
}

/* With too few rows some combination of columns is fitted exactly, and no maximum exists. */
static cof_status check_rows(const cof_ml_problem *problem, const cof_band *band)
{
    static const char *const instead =
        "use noise = diagonal, with private latents for what each view does not share, or keep "
        "full noise and give the loadings a prior, linear(..., prior = ard)";
    const long rows = band_rows(problem, band), spare = rows - band->rank;
    if (band->noise != COF_NOISE_FULL) return COF_OK;
    if (spare < band->D)
        return COF_FAIL(problem->context,
                        "view '%s' has %ld columns and only %ld rows, too few for maximum "
                        "likelihood with full noise; %s",
                        band->part.view, band->D, rows, instead);
    for (const cof_band *other = problem->bands; other < band; other++)
        if (other->noise == COF_NOISE_FULL && spare < band->D + other->D &&
            share_a_latent(band, other))
            return COF_FAIL(problem->context,
                            "views '%s' and '%s' have %ld columns together and only %ld rows, so "
                            "under full noise they would correlate perfectly by chance; %s",
                            other->part.view, band->part.view, band->D + other->D, rows, instead);
    return COF_OK;
}

cof_status cof_ml_problem_init(cof_ml_problem *problem, cof_arena *arena, const cof_model *model,
                               const cof_data *data)
{
    *problem = (cof_ml_problem){.context = arena->context,
                                .model = model,
                                .data = data,
                                .Q = model->dimension_count,
                                .P = 1,
                                .input_at = COF_NEW(arena, long, model->slot_count),
                                .band_count = model->statement_count,
                                .bands = COF_NEW(arena, cof_band, model->statement_count)};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < model->statement_count; s++) COF_TRY(add_band(problem, arena, s));
    for (long i = 0; i < model->latent_count; i++)
        problem->fits_Phi |= model->latents[i].prior == COF_PRIOR_CORRELATED;
    COF_TRY(cof_ml_group_rows(problem, arena));
    COF_TRY(measure_columns(problem, arena));
    for (cof_band *band = problem->bands; band < problem->bands + problem->band_count; band++) {
        COF_TRY(
            cof_ml_design(problem, arena, band->part.K - band->K, band->argument + band->K, band));
        COF_TRY(check_rows(problem, band));
    }
    const double doubles = (double)cof_ml_estimate_size(problem) * ESTIMATE_COPIES +
                           3 * (double)problem->table.rows * (double)problem->D;
    return cof_memory_check(problem->context, doubles * sizeof(double),
                            "maximum likelihood for %ld columns", problem->D);
}
