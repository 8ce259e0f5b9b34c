#include "runtime/train/marginal/plain.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Of full noise, as shares of the columns' variances. The first leaves six digits in an inverse. */
static const double LEAST_VARIANCE = 1e-10, RELATION_VARIANCE = 1e-6;

double *cof_ml_new_residuals(const cof_ml_problem *problem, cof_arena *arena, const double *B)
{
    double *residual = cof_doubles(arena, problem->table.rows * problem->D);
    if (residual) cof_ml_residuals(problem, B, residual);
    return residual;
}

/* B = design' design U'Y, over each column's count. */
static cof_status least_squares(const cof_ml_problem *problem, double *B)
{
    const cof_run_table *table = &problem->table;
    const long P = problem->P, D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    double *slopes = cof_doubles(&scratch, P * D);
    COF_TRY(cof_arena_status(&scratch));
    cof_gemm(COF_T, COF_N, P, D, table->rows, 1, table->U, table->Y, 0, B);
    cof_sum_ranks(problem->context, P * D, B);
    for (long i = 0; i < P * D; i++) B[i] /= problem->count[i % D];
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        cof_gemm_strided(COF_N, COF_N, term->rank, term->D, P, 1, term->design, P, B + term->first,
                         D, 0, slopes, D);
        cof_gemm_strided(COF_T, COF_N, P, term->D, term->rank, 1, term->design, P, slopes, D, 0,
                         B + term->first, D);
    }
    return COF_OK;
}

void cof_ml_covariance(const cof_ml_problem *problem, const double *residual, long first, long D,
                       double *S)
{
    const double *count = problem->count + first;
    cof_gemm_strided(COF_T, COF_N, D, D, problem->table.rows, 1, residual + first, problem->D,
                     residual + first, problem->D, 0, S, D);
    cof_sum_ranks(problem->context, D * D, S);
    for (long i = 0; i < D; i++)
        for (long j = 0; j < D; j++) S[i * D + j] /= sqrt(count[i] * count[j]);
}

/* S [D,D] of a term's columns given its inputs, over the rows that have them all. Unlike one from
 * pairs of cells, it keeps any exact relation among them. */
static cof_status whole_rows_covariance(const cof_ml_problem *problem,
                                        const cof_marginal_term *term, const double *residual,
                                        double *S)
{
    const cof_run_table *table = &problem->table;
    const long D = term->D, rank = term->rank, P = problem->P, width = rank + D;
    COF_SCRATCH(scratch, problem->context);
    double *Z = cof_doubles(&scratch, table->rows * width),
           *gram = cof_doubles(&scratch, width * width + 1);
    double *L = cof_doubles(&scratch, rank * rank), *cross = cof_doubles(&scratch, rank * D);
    COF_TRY(cof_arena_status(&scratch));
    for (const cof_run_span *run = table->runs; run < table->runs + table->run_count; run++) {
        if (cof_count_observed(D, run->observed + term->first) < D) continue;
        gram[width * width] += run->count;
        cof_gemm_strided(COF_N, COF_T, run->rows, rank, P, 1, table->U + run->first * P, P,
                         term->design, P, 0, Z + run->first * width, width);
        cof_copy_corner(run->rows, D, residual + run->first * problem->D + term->first, problem->D,
                        Z + run->first * width + rank, width);
    }
    cof_syrk(COF_T, width, table->rows, 1, Z, 0, gram);
    cof_sum_ranks(problem->context, width * width + 1, gram);
    cof_scale(width * width, 1 / fmax(gram[width * width], 1), gram);
    cof_copy_corner(rank, rank, gram, width, L, rank);
    cof_copy_corner(rank, D, gram + rank, width, cross, D);
    cof_copy_corner(D, D, gram + rank * (width + 1), width, S, D);
    cof_add_diagonal(rank, 1e-12, L); /* an input may be constant over these rows */
    if (!cof_cholesky(rank, L)) return COF_FAIL_NUMERIC(problem->context, "the start overflowed");
    cof_solve_left(COF_N, rank, D, L, cross);
    cof_syrk(COF_T, D, rank, -1, cross, 1, S);
    return COF_OK;
}

/* In the axes of the columns' correlation matrix, the floor is LEAST_VARIANCE. An axis with less
 * than that is an exact relation among the columns, blurred by rounding: it is given
 * RELATION_VARIANCE, in the floor and in S, so that the rounding cannot correlate with anything. */
static cof_status set_floor_and_frame(const cof_ml_problem *problem, cof_marginal_term *term,
                                      const double *residual, double *S)
{
    const long D = term->D;
    const double *variance = problem->variance + term->first;
    COF_SCRATCH(scratch, problem->context);
    double *axes = cof_doubles(&scratch, D * D), *values = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(whole_rows_covariance(problem, term, residual, axes));
    for (long i = 0; i < D * D; i++) axes[i] /= sqrt(variance[i / D] * variance[i % D]);
    if (cof_eigen(D, axes, values)) {
        long rank = D;
        while (rank > 0 && values[rank - 1] < LEAST_VARIANCE) rank--;
        for (long i = 0; i < D * D; i++) axes[i] *= sqrt(variance[i % D]);
        cof_syrk(COF_T, D, D - rank, RELATION_VARIANCE, axes + rank * D, 0, term->floor);
        cof_axpy(D * D, 1, term->floor, S);
        cof_syrk(COF_T, D, rank, LEAST_VARIANCE, axes, 1, term->floor);
        cof_copy(D * D, S, term->frame);
        if (cof_cholesky(D, term->frame)) return COF_OK;
    }
    return COF_FAIL(problem->context,
                    "the columns of view '%s' have no covariance matrix; use noise = diagonal",
                    term->node.view);
}

void cof_ml_pool_noise(const cof_marginal_term *term, double *noise)
{
    if (term->noise != COF_NOISE_ISOTROPIC) return;
    cof_fill(term->D, cof_sum(term->D, noise + term->first) / (double)term->D, noise + term->first);
}

cof_status cof_ml_plain(cof_ml_problem *problem, cof_arena *arena, const cof_ml_estimate *plain)
{
    const long D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    COF_TRY(least_squares(problem, plain->B));
    const double *residual = cof_ml_new_residuals(problem, &scratch, plain->B);
    COF_TRY(cof_arena_status(&scratch));
    cof_identity(problem->Q, plain->Phi);
    for (long n = 0; n < problem->table.rows; n++)
        for (long d = 0; d < D; d++) plain->noise[d] += cof_square(residual[n * D + d]);
    cof_sum_ranks(problem->context, D, plain->noise);
    for (long d = 0; d < D; d++) plain->noise[d] /= problem->count[d];
    for (cof_marginal_term *term = problem->terms; term < problem->terms + problem->term_count;
         term++) {
        cof_ml_pool_noise(term, plain->noise);
        if (term->noise != COF_NOISE_FULL) continue;
        double *S = plain->covariance + term->covariance_at;
        term->frame = cof_doubles(arena, term->D * term->D);
        term->floor = cof_doubles(arena, term->D * term->D);
        COF_TRY(cof_arena_status(arena));
        cof_ml_covariance(problem, residual, term->first, term->D, S);
        COF_TRY(set_floor_and_frame(problem, term, residual, S));
    }
    for (long d = 0; d < D; d++) plain->noise[d] = fmax(plain->noise[d], problem->floor[d]);
    return COF_OK;
}
