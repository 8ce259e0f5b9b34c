/* With r = y - B'u over a row's observed cells, M = Phi^-1 + W Psi^-1 W', x = M^-1 W Psi^-1 r and
 * e = r - W'x:
 *
 *     -2 log p(y) = log |2 pi Psi| + log |Phi| + log |M| + e' Psi^-1 e + x' Phi^-1 x.
 *
 * No term cancels another, so the value stays accurate as a noise variance nears zero. */
#include "runtime/train/marginal/pass.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { FEW_ROWS = 6 }; /* up to this many, a call of BLAS costs more than it saves */

struct cof_row_run {
    const cof_ml_pass *pass;
    long rows;
    double count;
    const bool *observed;
    const cof_ml_sums *sums; /* NULL if only the posterior is wanted */
    double deviance;         /* -2 log p of the run, so far */

    double *residual;        /* [rows,D] r, and then Psi^-1 e */
    double *precision;       /* [D] */
    double *scaled, *spread; /* [Q,D] */
    double *M, *C, *x;       /* [Q,Q], [Q,Q], [Q,rows] */
    bool *absent;            /* [term_count] no cell of the term is observed */

    const double **Lambda; /* [term_count] full noise: the precision of the observed cells */
    double *marginal;      /* room for those that have gaps */
    double *product;       /* [max(rows, Q), widest_full] */
    cof_gaps gaps;
};

static long sums_size(const cof_ml_problem *problem)
{
    return 1 + cof_ml_estimate_size(problem) + problem->D + problem->Q * problem->Q;
}

static cof_ml_sums sums_at(const cof_ml_problem *problem, double *all)
{
    double *inverse = all + 1 + cof_ml_estimate_size(problem);
    return (cof_ml_sums){all, cof_ml_estimate_at(problem, all + 1), inverse, inverse + problem->D};
}

cof_status cof_ml_pass_init(cof_ml_pass *pass, cof_arena *arena, const cof_ml_problem *problem)
{
    const long Q = problem->Q, D = problem->D, rows = problem->run_rows;
    *pass = (cof_ml_pass){problem, &problem->table, .log_noise = cof_doubles(arena, D)};
    double *sums = cof_doubles(arena, sums_size(problem));
    pass->workers = COF_NEW(arena, cof_row_run, cof_thread_count());
    COF_TRY(cof_ml_estimate_new(problem, arena, &pass->precision));
    COF_TRY(cof_reducer_init(&pass->reducer, arena, sums_size(problem)));
    pass->sums = sums_at(problem, sums);
    for (int thread = 0; thread < pass->reducer.threads; thread++) {
        cof_row_run *run = &pass->workers[thread];
        *run =
            (cof_row_run){.pass = pass,
                          .residual = cof_doubles(arena, rows * D),
                          .precision = cof_doubles(arena, D),
                          .scaled = cof_doubles(arena, Q * D),
                          .spread = cof_doubles(arena, Q * D),
                          .M = cof_doubles(arena, Q * Q),
                          .C = cof_doubles(arena, Q * Q),
                          .x = cof_doubles(arena, Q * rows),
                          .absent = COF_NEW(arena, bool, problem->term_count),
                          .Lambda = COF_NEW(arena, const double *, problem->term_count),
                          .marginal = cof_doubles(arena, problem->covariance_size),
                          .product = cof_doubles(arena, cof_max(rows, Q) * problem->widest_full)};
        cof_gaps_allocate(&run->gaps, arena, problem->widest_full);
    }
    return cof_arena_status(arena);
}

static cof_term_work term_work(const cof_row_run *run, const cof_marginal_term *term,
                               bool has_loops)
{
    const bool is_full = term->noise == COF_NOISE_FULL;
    const long first = term->first;
    return (cof_term_work){.D = term->D,
                           .stride = run->pass->problem->D,
                           .Q = run->pass->problem->Q,
                           .slice = term->dimensions,
                           .rows = has_loops && !is_full ? run->rows : 0,
                           .count = run->count,
                           .W = run->pass->estimate->W + first,
                           .precision = is_full ? NULL : run->precision + first,
                           .scaled = run->scaled + first,
                           .residual = run->residual + first,
                           .M = run->M,
                           .x = run->x,
                           .C = run->C};
}

/* How many of the term's dimensions, from its k-th on, are consecutive. */
static long stretch(const cof_marginal_term *term, long k)
{
    long length = 1;
    while (k + length < term->K && term->dimensions[k + length] == term->dimensions[k] + length)
        length++;
    return length;
}

static void mask_noise(cof_row_run *run, const cof_marginal_term *term)
{
    const double *precision = run->pass->precision.noise, *log_noise = run->pass->log_noise;
    double logdet = 0;
    for (long d = term->first; d < term->first + term->D; d++) {
        const double observed = run->observed[d];
        run->precision[d] = observed * precision[d];
        logdet += observed * log_noise[d];
    }
    run->deviance += run->count * logdet;
}

static bool marginalise_noise(cof_row_run *run, long node_index, const cof_term_work *work)
{
    const cof_marginal_term *term = &run->pass->problem->terms[node_index];
    const long D = term->D;
    const double *Lambda = run->pass->precision.covariance + term->covariance_at;
    if (!cof_gaps_factor(&run->gaps, D, Lambda, run->observed + term->first)) return false;
    if (run->gaps.m > 0) {
        double *own = run->marginal + term->covariance_at;
        cof_copy(D * D, Lambda, own);
        cof_gemm(COF_T, COF_N, D, D, run->gaps.m, -1, run->gaps.F, run->gaps.F, 1, own);
        for (long i = 0; i < run->gaps.m; i++)
            for (long d = 0, gap = run->gaps.missing[i]; d < D; d++)
                own[gap * D + d] = own[d * D + gap] = 0;
        Lambda = own;
    }
    run->Lambda[node_index] = Lambda;
    run->deviance += run->count * (run->pass->log_noise[term->first] + run->gaps.logdet);
    cof_gemm_strided(COF_N, COF_N, work->Q, D, D, 1, work->W, work->stride, Lambda, D, 0,
                     work->scaled, work->stride);
    return true;
}

/* M += W Psi^-1 W'. */
static void inform_by_blas(const cof_marginal_term *term, const cof_term_work *work)
{
    const long stride = work->stride, *slice = work->slice;
    for (long k = 0; work->precision && k < term->K; k++)
        for (long d = 0, at = slice[k] * stride; d < term->D; d++)
            work->scaled[at + d] = work->W[at + d] * work->precision[d];
    for (long k = 0; k < term->K; k += stretch(term, k))
        for (long j = 0; j < term->K; j += stretch(term, j))
            cof_gemm_strided(COF_N, COF_T, stretch(term, k), stretch(term, j), term->D, 1,
                             work->scaled + slice[k] * stride, stride, work->W + slice[j] * stride,
                             stride, 1, work->M + slice[k] * work->Q + slice[j], work->Q);
}

/* As cof_small_posterior. */
static bool posterior_by_lapack(long Q, const cof_row_run *run, double *logdet)
{
    if (!cof_cholesky(Q, run->M)) return false;
    *logdet = cof_cholesky_logdet(Q, run->M);
    cof_cholesky_solve(Q, run->rows, run->M, run->x);
    cof_copy(Q * Q, run->M, run->C);
    cof_cholesky_inverse(Q, run->C);
    return true;
}

cof_status cof_marginal_inform(cof_row_run *run, long node_index, cof_inform_loop *loop)
{
    const cof_marginal_term *term = &run->pass->problem->terms[node_index];
    const cof_term_work work = term_work(run, term, loop != NULL);
    const long cells = cof_count_observed(term->D, run->observed + term->first);
    run->deviance += run->count * (double)cells * COF_LOG_2PI;
    run->absent[node_index] = cells == 0;
    if (cells == 0) {
        for (long n = 0; n < run->rows; n++) cof_fill(term->D, 0, work.residual + n * work.stride);
        return COF_OK;
    }
    if (term->noise != COF_NOISE_FULL)
        mask_noise(run, term);
    else if (!marginalise_noise(run, node_index, &work))
        return COF_NUMERIC;
    if (loop)
        loop(&work);
    else
        inform_by_blas(term, &work);
    for (long k = 0; work.rows == 0 && k < term->K; k += stretch(term, k)) {
        const long q = term->dimensions[k];
        cof_gemm_strided(COF_N, COF_T, stretch(term, k), run->rows, term->D, 1,
                         work.scaled + q * work.stride, work.stride, work.residual, work.stride, 1,
                         run->x + q * run->rows, run->rows);
    }
    return COF_OK;
}

cof_status cof_marginal_infer(cof_row_run *run, cof_posterior_loop *loop)
{
    const long Q = run->pass->problem->Q, rows = run->rows;
    double logdet = 0;
    if (loop ? !loop(rows, run->M, run->x, run->C, &logdet) : !posterior_by_lapack(Q, run, &logdet))
        return COF_NUMERIC;
    run->deviance += run->count * (logdet + run->pass->log_Phi);
    if (!run->sums) return COF_OK;
    cof_axpy(Q * Q, run->count, run->C, run->sums->gradient.Phi);
    if (rows > FEW_ROWS) cof_syrk(COF_N, Q, rows, 1, run->x, 1, run->sums->means);
    for (long i = 0; rows <= FEW_ROWS && i < Q; i++)
        for (long j = 0; j <= i; j++)
            run->sums->means[i * Q + j] += cof_term_dot(rows, run->x + i * rows, run->x + j * rows);
    return COF_OK;
}

/* Replaces the errors e by g = Psi^-1 e, and returns the sum of e'g. */
static double weigh_independent(const cof_row_run *run, const cof_term_work *work)
{
    double misfit = 0, *square = work->square;
    const double *precision = work->precision;
    for (long n = 0; n < run->rows; n++) {
        double *e = work->residual + n * work->stride, own = 0;
#pragma omp simd reduction(+ : own)
        for (long d = 0; d < work->D; d++) {
            const double g = precision[d] * e[d];
            own += g * e[d];
            square[d] += g * g;
            e[d] = g;
        }
        misfit += own;
    }
    return misfit;
}

/* The same, with the terms that cof_term_explain adds for independent noise. The covariance's sum
 * receives g g' - Sigma^-1. */
static double weigh_full(const cof_row_run *run, long node_index, const cof_term_work *work)
{
    const long D = work->D, Q = work->Q, stride = work->stride;
    const double *Lambda = run->Lambda[node_index];
    double *product = run->product, misfit = 0;
    double *dPsi =
        run->sums->gradient.covariance + run->pass->problem->terms[node_index].covariance_at;
    cof_gemm_strided(COF_N, COF_N, run->rows, D, D, 1, work->residual, stride, Lambda, D, 0,
                     product, D);
    for (long n = 0; n < run->rows; n++)
        misfit += cof_dot(D, work->residual + n * stride, product + n * D);
    cof_copy_corner(run->rows, D, product, D, work->residual, stride);
    cof_gemm(COF_T, COF_N, D, D, run->rows, 1, product, product, 1, dPsi);

    cof_gemm_strided(COF_N, COF_N, Q, D, Q, run->count, run->C, Q, work->scaled, stride, 0, product,
                     D);
    for (long q = 0; q < Q; q++) cof_axpy(D, -1, product + q * D, work->dW + q * stride);
    cof_gemm_strided(COF_T, COF_N, D, D, Q, 1, work->scaled, stride, product, D, 1, dPsi, D);
    cof_axpy(D * D, -run->count, Lambda, dPsi);
    return misfit;
}

static double explain_by_blas(const cof_row_run *run, long node_index, const cof_term_work *work)
{
    const cof_marginal_term *term = &run->pass->problem->terms[node_index];
    const long rows = run->rows, stride = work->stride;
    for (long k = 0; k < term->K; k += stretch(term, k)) /* e = r - W'x */
        cof_gemm_strided(COF_T, COF_N, rows, term->D, stretch(term, k), -1,
                         run->x + term->dimensions[k] * rows, rows,
                         work->W + term->dimensions[k] * stride, stride, 1, work->residual, stride);
    const double misfit =
        work->precision ? weigh_independent(run, work) : weigh_full(run, node_index, work);
    for (long k = 0; k < term->K; k += stretch(term, k)) /* dW += x g' */
        cof_gemm_strided(COF_N, COF_N, stretch(term, k), term->D, rows, 1,
                         run->x + term->dimensions[k] * rows, rows, work->residual, stride, 1,
                         work->dW + term->dimensions[k] * stride, stride);
    return misfit;
}

/* The terms of the posterior's spread, as in cof_term_explain. */
static void spread_by_blas(const cof_row_run *run, const cof_marginal_term *term,
                           const cof_term_work *work)
{
    const long D = term->D, stride = work->stride, *slice = work->slice;
    if (work->count == 0) return;
    cof_axpy(D, work->count, work->precision, work->inverse);
    for (long k = 0; k < term->K; k += stretch(term, k))
        for (long j = 0; j < term->K; j += stretch(term, j))
            cof_gemm_strided(COF_N, COF_N, stretch(term, k), D, stretch(term, j), work->count,
                             work->C + slice[k] * work->Q + slice[j], work->Q,
                             work->scaled + slice[j] * stride, stride, j > 0, run->spread + k * D,
                             D);
    for (long k = 0; k < term->K; k++) {
        const double *spread = run->spread + k * D, *scaled = work->scaled + slice[k] * stride;
        cof_axpy(D, -1, spread, work->dW + slice[k] * stride);
#pragma omp simd
        for (long d = 0; d < D; d++) work->inverse[d] -= spread[d] * scaled[d];
    }
}

void cof_marginal_explain(cof_row_run *run, long node_index, cof_explain_loop *loop)
{
    if (!run->sums || run->absent[node_index]) return;
    const cof_marginal_term *term = &run->pass->problem->terms[node_index];
    cof_term_work work = term_work(run, term, loop != NULL);
    work.dW = run->sums->gradient.W + term->first;
    work.square = run->sums->gradient.noise + term->first;
    work.inverse = run->sums->inverse + term->first;
    if (work.rows == 0) run->deviance += explain_by_blas(run, node_index, &work);
    if (term->noise == COF_NOISE_FULL) return;
    if (loop)
        run->deviance += loop(&work);
    else
        spread_by_blas(run, term, &work);
}

/* Runs the model's objective on the rows that are in run->residual, whose inputs are U. */
static bool run_rows(cof_row_run *run, const cof_run_span *span, const double *U)
{
    const cof_ml_pass *pass = run->pass;
    const long Q = pass->problem->Q, P = pass->problem->P, D = pass->problem->D, rows = span->rows;
    run->rows = rows;
    run->count = span->count;
    run->observed = span->observed;
    run->deviance = 0;
    cof_copy(Q * Q, pass->precision.Phi, run->M);
    cof_fill(Q * rows, 0, run->x);
    if (P > 1) cof_gemm(COF_N, COF_N, rows, D, P, -1, U, pass->estimate->B, 1, run->residual);
    for (long n = 0; P == 1 && n < rows; n++) /* most of a square root's rows have no constant */
        if (U[n] != 0) cof_axpy(D, -U[n], pass->estimate->B, run->residual + n * D);

    const cof_marginal_program *program = pass->problem->model->program;
    if (program->objective(run) != COF_OK) return false;
    if (!run->sums) return true;
    if (P > 1) cof_gemm(COF_T, COF_N, P, D, rows, 1, U, run->residual, 1, run->sums->gradient.B);
    for (long n = 0; P == 1 && n < rows; n++)
        if (U[n] != 0) cof_axpy(D, U[n], run->residual + n * D, run->sums->gradient.B);
    return true;
}

static void add_runs(void *closure, int thread, long first, long count, double *all)
{
    const cof_ml_pass *pass = closure;
    const long P = pass->problem->P, D = pass->problem->D;
    const cof_ml_sums sums = sums_at(pass->problem, all);
    cof_row_run *run = &pass->workers[thread];
    run->sums = &sums;
    for (long r = first; r < first + count; r++) {
        const cof_run_span *span = &pass->table->runs[r];
        cof_copy(span->rows * D, pass->table->Y + span->first * D, run->residual);
        const bool done = run_rows(run, span, pass->table->U + span->first * P);
        *sums.value += done ? -0.5 * run->deviance : NAN;
    }
    run->sums = NULL;
}

static cof_status prepare(cof_ml_pass *pass, const cof_ml_estimate *estimate, bool is_oblique)
{
    const cof_ml_problem *problem = pass->problem;
    const long Q = problem->Q;
    pass->estimate = estimate;
    cof_copy(Q * Q + problem->covariance_size, estimate->Phi, pass->precision.Phi);
    pass->log_Phi = 0;
    if (is_oblique && !cof_invert_spd(Q, pass->precision.Phi, &pass->log_Phi))
        return COF_FAIL_NUMERIC(problem->context, "the latents' correlations became singular");
    for (long d = 0; d < problem->D; d++) {
        const bool repeats = d > 0 && estimate->noise[d] == estimate->noise[d - 1];
        pass->precision.noise[d] = 1 / estimate->noise[d];
        pass->log_noise[d] = repeats ? pass->log_noise[d - 1] : log(estimate->noise[d]);
    }
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++)
        if (term->noise == COF_NOISE_FULL &&
            !cof_invert_spd(term->D, pass->precision.covariance + term->covariance_at,
                            &pass->log_noise[term->first]))
            return COF_FAIL_NUMERIC(problem->context, "the noise of view '%s' became singular",
                                    term->node.view);
    return COF_OK;
}

cof_status cof_ml_evaluate(cof_ml_pass *pass, const cof_ml_estimate *estimate)
{
    const cof_ml_problem *problem = pass->problem;
    const cof_ml_sums *sums = &pass->sums;
    const long Q = problem->Q;
    COF_TRY(prepare(pass, estimate, problem->fits_Phi));
    cof_reduce(&pass->reducer, pass->table->run_count, pass->table->run_count, add_runs, pass,
               sums->value);
    cof_mirror_lower(Q, sums->means);
    *sums->value -= 0.5 * cof_dot(Q * Q, sums->means, pass->precision.Phi);
    if (!isfinite(*sums->value))
        return COF_FAIL_NUMERIC(problem->context, "the likelihood overflowed");

    for (long d = 0; d < problem->D; d++)
        sums->gradient.noise[d] = 0.5 * (sums->gradient.noise[d] - sums->inverse[d]);
    cof_scale(problem->covariance_size, 0.5, sums->gradient.covariance);
    if (!problem->fits_Phi) return COF_OK;
    /* dPhi = Phi^-1 (sum of E x x' - N Phi) Phi^-1 / 2. */
    double *dPhi = sums->gradient.Phi, *half = pass->workers[0].M;
    cof_axpy(Q * Q, 1, sums->means, dPhi);
    cof_axpy(Q * Q, -problem->N, estimate->Phi, dPhi);
    cof_gemm(COF_N, COF_N, Q, Q, Q, 1, pass->precision.Phi, dPhi, 0, half);
    cof_gemm(COF_N, COF_N, Q, Q, Q, 0.5, half, pass->precision.Phi, 0, dPhi);
    return COF_OK;
}

cof_status cof_ml_posterior(cof_ml_pass *pass, const cof_ml_estimate *estimate, double *mean,
                            double *variance)
{
    const cof_ml_problem *problem = pass->problem;
    const long Q = problem->Q;
    cof_row_run *run = &pass->workers[0];
    COF_SCRATCH(scratch, problem->context);
    double *U = cof_doubles(&scratch, problem->run_rows * problem->P);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(prepare(pass, estimate, true)); /* it may have been rotated */
    for (long g = 0; Q > 0 && g < problem->pattern_count; g++) {
        const cof_run_span *pattern = &problem->patterns[g];
        for (long done = 0; done < pattern->rows; done += problem->run_rows) {
            const cof_run_span span = {.rows = cof_min(problem->run_rows, pattern->rows - done),
                                       .observed = pattern->observed};
            const long *rows = problem->order + pattern->first + done;
            cof_ml_gather(problem, span.rows, rows, U, problem->P, run->residual, problem->D);
            if (!run_rows(run, &span, U))
                return COF_FAIL_NUMERIC(problem->context, "the latents' posterior overflowed");
            for (long n = 0; n < span.rows; n++)
                for (long q = 0; q < Q; q++) {
                    mean[rows[n] * Q + q] = run->x[q * span.rows + n];
                    variance[rows[n] * Q + q] = run->C[q * Q + q];
                }
        }
    }
    return COF_OK;
}
