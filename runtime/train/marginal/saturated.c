/* The unrestricted normal model, by EM from the fitted one. Without gaps one step reaches it. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

enum { MOST_STEPS = 2000, USUAL_STEPS = 40 };

static const double BUDGET = 1e10;    /* multiply-adds */
static const double TOLERANCE = 1e-9; /* of the log-likelihood, for each row */
static const double SINGULAR = 1e-10; /* a column's unexplained share of its variance */

typedef struct {
    const cof_ml_problem *problem;
    cof_marginal_term all;   /* every column, on every input */
    double *B, *Sigma;       /* [P,D], [D,D] */
    double *Lambda;          /* [D,D] */
    double *residual;        /* [rows,D] with the gaps' expected values */
    double *filled;          /* [run_rows,D] */
    double *slopes;          /* [rank,D] */
    double *S, *UR, *spread; /* sums, in a row: residual' residual, U' residual, gaps' covariance */
    double *logdet;          /* and the gaps' share of the log determinants */
    cof_gaps gaps;
} saturator;

static bool fill_run(saturator *self, const cof_run_span *run)
{
    const long D = self->problem->D, rows = run->rows;
    cof_gaps *gaps = &self->gaps;
    if (!cof_gaps_factor(gaps, D, self->Lambda, run->observed)) return false;
    const long m = gaps->m;
    if (m == 0) return true;
    double *residual = self->residual + run->first * D;
    cof_gemm(COF_N, COF_T, rows, m, D, -1, residual, gaps->F, 0, self->filled);
    cof_solve_right(COF_N, rows, m, gaps->L, self->filled);
    cof_cholesky_inverse(m, gaps->L);
    for (long i = 0; i < m; i++) {
        for (long n = 0; n < rows; n++)
            residual[n * D + gaps->missing[i]] = self->filled[n * m + i];
        for (long j = 0; j < m; j++)
            self->spread[gaps->missing[i] * D + gaps->missing[j]] +=
                run->count * gaps->L[i * m + j];
    }
    *self->logdet += run->count * gaps->logdet;
    return true;
}

/* The log-likelihood, or NaN if Sigma is singular; leaves the sums for `maximise`. */
static double expect(saturator *self)
{
    const cof_ml_problem *problem = self->problem;
    const cof_run_table *table = &problem->table;
    const long P = problem->P, D = problem->D, size = (2 * D + P) * D + 1;
    double logdet = 0;
    cof_copy(D * D, self->Sigma, self->Lambda);
    if (!cof_invert_spd(D, self->Lambda, &logdet)) return NAN;
    for (long d = 0; d < D; d++)
        if (self->Lambda[d * D + d] * problem->variance[d] * SINGULAR > 1) return NAN;
    cof_fill(size, 0, self->S);
    cof_ml_residuals(problem, self->B, self->residual);
    for (long r = 0; r < table->run_count; r++)
        if (!fill_run(self, &table->runs[r])) *self->logdet = NAN;
    cof_syrk(COF_T, D, table->rows, 1, self->residual, 0, self->S);
    cof_gemm(COF_T, COF_N, P, D, table->rows, 1, table->U, self->residual, 0, self->UR);
    cof_sum_ranks(problem->context, size, self->S);
    return -0.5 * (cof_sum(D, problem->count) * COF_LOG_2PI + problem->N * logdet + *self->logdet +
                   cof_dot(D * D, self->Lambda, self->S));
}

static void maximise(const saturator *self)
{
    const long P = self->problem->P, D = self->problem->D, rank = self->all.rank;
    const double N = self->problem->N;
    cof_gemm(COF_N, COF_N, rank, D, P, 1 / N, self->all.design, self->UR, 0, self->slopes);
    cof_gemm(COF_T, COF_N, P, D, rank, 1, self->all.design, self->slopes, 1, self->B);
    for (long i = 0; i < D * D; i++) self->Sigma[i] = (self->S[i] + self->spread[i]) / N;
    cof_syrk(COF_T, D, rank, -1, self->slopes, 1, self->Sigma);
}

static cof_status set_up(saturator *self, cof_arena *arena, const cof_ml_fitted *fitted)
{
    const cof_ml_problem *problem = self->problem;
    const long P = problem->P, D = problem->D;
    long *columns = COF_NEW(arena, long, P);
    self->B = cof_copy_doubles(arena, fitted->B, P * D);
    self->Sigma = cof_doubles(arena, D * D);
    self->Lambda = cof_doubles(arena, D * D);
    self->residual = cof_doubles(arena, problem->table.rows * D);
    self->filled = cof_doubles(arena, problem->run_rows * D);
    self->slopes = cof_doubles(arena, P * D);
    self->S = cof_doubles(arena, (2 * D + P) * D + 1);
    cof_gaps_allocate(&self->gaps, arena, D);
    COF_TRY(cof_arena_status(arena));
    self->UR = self->S + D * D;
    self->spread = self->UR + P * D;
    self->logdet = self->spread + D * D;
    for (long j = 1; j < P; j++) columns[j - 1] = problem->Q + j;
    self->all.D = D;
    COF_TRY(cof_ml_design(problem, arena, P - 1, columns, &self->all));
    if (!fitted->Sigma) return cof_ml_implied(problem, fitted->estimate, self->Sigma);
    cof_copy(D * D, fitted->Sigma, self->Sigma);
    return COF_OK;
}

/* Adds B' Cov(u) B to Sigma [D,D], and sets cross [P,D] to the means of y, and then to its
 * covariances with the inputs. Z [P,P] holds the means of u in its first row, and then Cov(u). */
static void join_inputs(long P, long D, const double *Z, const double *B, double *Sigma,
                        double *cross)
{
    cof_gemm(COF_N, COF_N, P, D, P, 1, Z, B, 0, cross);
    cof_gemm(COF_T, COF_N, D, D, P - 1, 1, B + D, cross + D, 1, Sigma);
}

/* Bentler's SRMR, over the moments of the columns and of the inputs that vary. Overwrites the
 * fitted Sigma, and the saturated one. */
static cof_status find_srmr(const saturator *self, const double *B, double *Sigma, bool with_means,
                            double *srmr)
{
    const cof_ml_problem *problem = self->problem;
    const long P = problem->P, D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    double *Z = cof_doubles(&scratch, P * P), *S = self->Sigma, sum = 0, count = (double)D;
    double *seen = cof_doubles(&scratch, P * D), *cross = cof_doubles(&scratch, P * D);
    COF_TRY(cof_arena_status(&scratch));
    cof_syrk(COF_T, P, problem->table.rows, 1 / problem->N, problem->table.U, 0, Z);
    cof_sum_ranks(problem->context, P * P, Z);
    for (long i = P; i < P * P; i++) Z[i] -= Z[i / P] * Z[i % P];
    join_inputs(P, D, Z, self->B, S, seen);
    join_inputs(P, D, Z, B, Sigma, cross);
    for (long i = 0; i < D; i++)
        for (long j = 0; j <= i; j++)
            sum += cof_square(S[i * D + j] - Sigma[i * D + j]) / (S[i * D + i] * S[j * D + j]);
    for (long j = !with_means; j < P; j++) {
        if (Z[j * P + j] < SINGULAR) continue;
        count += j > 0;
        for (long d = 0; d < D; d++)
            sum += cof_square(seen[j * D + d] - cross[j * D + d]) / (Z[j * P + j] * S[d * D + d]);
    }
    *srmr = sqrt(sum / (count * (count + 1) / 2 + with_means * count));
    return COF_OK;
}

/* Multiply-adds in a step. Small factorisations count for more, as they run slower. */
static double step_cost(const cof_ml_problem *problem)
{
    const double D = (double)problem->D;
    double cost = (double)problem->table.rows * D * D;
    for (long r = 0; r < problem->table.run_count; r++) {
        const bool *observed = problem->table.runs[r].observed;
        const double m = D - (double)cof_count_observed(problem->D, observed);
        cost += 1e4 + 5 * m * m * (m + D);
    }
    cof_sum_ranks(problem->context, 1, &cost);
    return cost + D * D * D;
}

cof_status cof_ml_saturate(const cof_ml_fitted *fitted, bool with_means, cof_saturated *saturated)
{
    const cof_ml_problem *problem = fitted->rows;
    const long D = problem->D;
    const double affordable = fmin(BUDGET / step_cost(problem), MOST_STEPS);
    *saturated = (cof_saturated){"it needs more rows than columns", -INFINITY, 0, NAN};
    for (long d = 0; d < D; d++)
        if (problem->count[d] <= (double)D) return COF_OK;
    saturated->absent = "the unrestricted model is too large to fit quickly";
    if (affordable < (problem->complete ? 2 : USUAL_STEPS)) return COF_OK;

    COF_SCRATCH(scratch, problem->context);
    saturator self = {.problem = problem};
    COF_TRY(set_up(&self, &scratch, fitted));
    double *Sigma = cof_copy_doubles(&scratch, self.Sigma, D * D);
    COF_TRY(cof_arena_status(&scratch));
    saturated->parameters = D * (D + 1) / 2 + self.all.rank * D;
    saturated->absent = "the gaps leave the unrestricted model too uncertain to converge";
    for (long step = 0; step < (long)affordable; step++) {
        const double before = saturated->loglik;
        saturated->loglik = expect(&self);
        if (isnan(saturated->loglik)) {
            if (problem->complete) saturated->absent = "some columns are combinations of others";
            break;
        }
        if (problem->complete ? step == 1 : saturated->loglik - before < TOLERANCE * problem->N) {
            saturated->absent = NULL;
            return find_srmr(&self, fitted->B, Sigma, with_means, &saturated->srmr);
        }
        maximise(&self);
    }
    return COF_OK;
}
