#include "runtime/train/marginal/start.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/gradient/start.h"
#include "runtime/train/marginal/canonical.h"

#include <math.h>

enum { EXACT_AXES_UP_TO = 2000 }; /* beyond this, iterating is quicker than the closed form */

static const double EXPLAINED = 0.9; /* of what the guessed scores explain; the rest is noise */

/* Tipping and Bishop (1999): the noise is the mean of the eigenvalues that are left out. */
static cof_status principal_maximum(const cof_ml_problem *problem, const double *residual,
                                    const cof_ml_estimate *start)
{
    const cof_marginal_term *term = problem->terms;
    const long D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    cof_axes axes;
    COF_TRY(cof_leading_axes(&scratch, problem->table.rows, D, residual, cof_min(term->K, D - 1),
                             &axes));
    const double left = cof_sum(D, start->noise) - cof_sum(axes.count, axes.values) / problem->N;
    const double noise = fmax(left / (double)(D - axes.count), problem->floor[0]);
    cof_fill(D, noise, start->noise);
    for (long k = 0; k < axes.count; k++)
        cof_axpy(D, sqrt(fmax(axes.values[k] / problem->N - noise, 0)), axes.vectors + k * D,
                 start->W + term->dimensions[k] * D);
    return COF_OK;
}

static cof_status canonical_maximum(const cof_ml_problem *problem, const double *residual,
                                    const cof_ml_estimate *start)
{
    const long D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    double *S = cof_doubles(&scratch, D * D);
    COF_TRY(cof_arena_status(&scratch));
    cof_ml_covariance(problem, residual, 0, D, S);
    for (const cof_marginal_term *term = problem->terms; term < problem->terms + 2; term++)
        cof_copy_corner(term->D, term->D, start->covariance + term->covariance_at, term->D,
                        S + term->first * (D + 1), D);
    cof_canonical canonical;
    return cof_ml_canonical(problem, &scratch, S, start, &canonical);
}

/* Regresses a term on its scores, given G [Q,Q] = X'X / N and cross [Q,D] = X' residual / N. A
 * dimension with no scores gets small random loadings, as zero ones would never move. */
static cof_status regress_term(const cof_ml_problem *problem, const cof_marginal_term *term,
                               const double *G, const double *cross, const cof_ml_estimate *start)
{
    const long K = term->K, D = term->D, Q = problem->Q, first = term->first;
    COF_SCRATCH(scratch, problem->context);
    double *L = cof_doubles(&scratch, K * K), *V = cof_doubles(&scratch, K * D);
    COF_TRY(cof_arena_status(&scratch));
    for (long k = 0; k < K; k++) {
        const long q = term->dimensions[k];
        for (long j = 0; j < K; j++) L[k * K + j] = G[q * Q + term->dimensions[j]];
        for (long d = 0; d < D; d++)
            V[k * D + d] = cross[q * problem->D + first + d] *
                           sqrt(EXPLAINED * problem->N / problem->count[first + d]);
    }
    cof_add_diagonal(K, 0.01, L);
    if (!cof_cholesky(K, L)) return COF_FAIL_NUMERIC(problem->context, "the start overflowed");
    cof_solve_left(COF_N, K, D, L, V); /* V'V is now the covariance explained */
    if (term->frame) cof_syrk(COF_T, D, K, -1, V, 1, start->covariance + term->covariance_at);
    for (long i = 0; i < K * D; i++) start->noise[first + i % D] -= V[i] * V[i];
    cof_ml_pool_noise(term, start->noise);
    cof_solve_left(COF_T, K, D, L, V);
    cof_random random = cof_random_seeded(0, (uint64_t)first);
    for (long k = 0; k < K; k++) {
        const long q = term->dimensions[k];
        for (long d = 0; G[q * Q + q] == 0 && !term->frame && d < D; d++)
            V[k * D + d] = 0.1 * sqrt(start->noise[first + d]) * cof_random_normal(&random);
        cof_copy(D, V + k * D, start->W + q * problem->D + first);
    }
    return COF_OK;
}

/* A term's leading components, in units of its noise. Under full noise no direction is stronger
 * than another, so it offers them all, each with a share that is not too faint to be matched. */
static cof_status find_components(cof_arena *arena, const cof_ml_problem *problem,
                                  const cof_marginal_term *term, const double *noise,
                                  const double *residual, double unit, cof_components *own)
{
    const long rows = problem->table.rows, D = term->D;
    COF_SCRATCH(scratch, arena->context);
    double *Z = cof_doubles(term->frame ? arena : &scratch, rows * D),
           *factor = cof_doubles(arena, D);
    if (!Z || !factor) return COF_FAULT;
    for (long d = 0; d < D; d++) factor[d] = term->frame ? unit : 1 / sqrt(noise[term->first + d]);
    for (long n = 0; n < rows; n++)
        for (long d = 0; d < D; d++)
            Z[n * D + d] = factor[d] * residual[n * problem->D + term->first + d];
    if (!term->frame) return cof_principal(arena, rows, D, Z, term->K, own);
    cof_solve_right(COF_T, rows, D, term->frame, Z);
    *own = (cof_components){D, Z, factor, (double)cof_min(D, 50)};
    cof_fill(D, 1, own->variance);
    return COF_OK;
}

/* The common start, X [rows,Q], for the rows of the table. A column has mean square 1 over the rows
 * that they stand for, or is zero if nothing is left. */
static cof_status guess_scores(const cof_ml_problem *problem, const double *noise,
                               const double *residual, double *X)
{
    COF_SCRATCH(scratch, problem->context);
    cof_data table = {.rows = problem->table.rows};
    cof_before_rank(problem->context, table.rows, &table.total_rows);
    const double unit = sqrt((double)table.total_rows / problem->N);
    const cof_starter starter = {problem->model, &table,
                                 COF_NEW(&scratch, cof_components, problem->term_count),
                                 .takes_weak = true};
    const cof_moments moments = {.mean = X,
                                 .variance = cof_doubles(&scratch, table.rows * problem->Q)};
    COF_TRY(cof_arena_status(&scratch));
    for (long s = 0; s < problem->term_count; s++)
        if (problem->terms[s].K > 0)
            COF_TRY(find_components(&scratch, problem, &problem->terms[s], noise, residual, unit,
                                    &starter.components[s]));
    COF_TRY(cof_starter_fill(&starter, problem->context, 0, NULL, &moments));
    cof_scale(table.rows * problem->Q, 1 / unit, X);
    return COF_OK;
}

/* Each dimension's scores are one of the columns that load on it, drawn at random. */
static void draw_scores(const cof_ml_problem *problem, const double *residual, cof_random *random,
                        double *X)
{
    const long Q = problem->Q, D = problem->D, rows = problem->table.rows;
    for (long q = 0; q < Q; q++) {
        long column = COF_NONE, seen = 0;
        for (const cof_marginal_term *term = problem->terms;
             term < problem->terms + problem->term_count; term++) {
            if (!cof_node_takes(term->node.spec, q)) continue;
            const long d = cof_random_below(random, seen += term->D);
            if (d < term->D) column = term->first + d;
        }
        if (column == COF_NONE) continue;
        double square = 0;
        for (long n = 0; n < rows; n++) square += cof_square(residual[n * D + column]);
        cof_sum_ranks(problem->context, 1, &square);
        for (long n = 0; square > 0 && n < rows; n++)
            X[n * Q + q] = residual[n * D + column] * sqrt(problem->N / square);
    }
}

/* `start` is the plain estimate at first. The scores are drawn, or guessed if `random` is NULL. */
static cof_status from_scores(const cof_ml_problem *problem, const double *residual,
                              cof_random *random, const cof_ml_estimate *start)
{
    const long Q = problem->Q, D = problem->D, rows = problem->table.rows;
    COF_SCRATCH(scratch, problem->context);
    double *X = cof_doubles(&scratch, rows * Q), *G = cof_doubles(&scratch, Q * (Q + D));
    COF_TRY(cof_arena_status(&scratch));
    double *cross = G + Q * Q;
    if (random)
        draw_scores(problem, residual, random, X);
    else
        COF_TRY(guess_scores(problem, start->noise, residual, X));
    cof_syrk(COF_T, Q, rows, 1 / problem->N, X, 0, G);
    cof_gemm(COF_T, COF_N, Q, D, rows, 1 / problem->N, X, residual, 0, cross);
    cof_sum_ranks(problem->context, Q * (Q + D), G);
    for (long s = 0; s < problem->term_count; s++)
        COF_TRY(regress_term(problem, &problem->terms[s], G, cross, start));
    for (long i = 0; i < Q; i++) {
        const cof_latent *latent = cof_latent_of(problem->model, i);
        for (long j = latent->offset; latent->prior == COF_PRIOR_CORRELATED && j < i; j++)
            start->Phi[i * Q + j] = start->Phi[j * Q + i] = EXPLAINED * G[i * Q + j];
    }
    return COF_OK;
}

static bool is_principal(const cof_ml_problem *problem)
{
    return problem->term_count == 1 && problem->terms->noise == COF_NOISE_ISOTROPIC;
}

bool cof_ml_has_one_maximum(const cof_ml_problem *problem)
{
    return problem->Q == 0 ||
           (problem->complete && (cof_ml_is_canonical(problem) || is_principal(problem)));
}

cof_status cof_ml_first_start(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                              const cof_ml_estimate *start)
{
    cof_copy(cof_ml_estimate_size(problem), plain->all, start->all);
    if (problem->Q == 0) return COF_OK;
    COF_SCRATCH(scratch, problem->context);
    const double *residual = cof_ml_new_residuals(problem, &scratch, plain->B);
    COF_TRY(cof_arena_status(&scratch));
    if (problem->complete && cof_ml_is_canonical(problem))
        return canonical_maximum(problem, residual, start);
    if (problem->complete && is_principal(problem) &&
        cof_min((long)problem->N, problem->D) <= EXACT_AXES_UP_TO)
        return principal_maximum(problem, residual, start);
    return from_scores(problem, residual, NULL, start);
}

cof_status cof_ml_column_start(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                               cof_random *random, const cof_ml_estimate *start)
{
    cof_copy(cof_ml_estimate_size(problem), plain->all, start->all);
    COF_SCRATCH(scratch, problem->context);
    const double *residual = cof_ml_new_residuals(problem, &scratch, plain->B);
    COF_TRY(cof_arena_status(&scratch));
    return from_scores(problem, residual, random, start);
}

/* Random loadings take about half of each column's variance, or of each direction's. */
void cof_ml_random_start(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                         cof_random *random, const cof_ml_estimate *start)
{
    cof_copy(cof_ml_estimate_size(problem), plain->all, start->all);
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        const long D = term->D;
        double *noise = start->noise + term->first;
        for (long k = 0; k < term->K; k++) {
            double *w = start->W + term->dimensions[k] * problem->D + term->first;
            for (long d = 0; d < D; d++)
                w[d] = cof_random_normal(random) *
                       sqrt(term->frame ? 0.5 / (double)D : 0.5 * noise[d] / (double)term->K);
            for (long d = D - 1; term->frame && d >= 0; d--)
                w[d] = cof_dot(d + 1, term->frame + d * D, w);
        }
        for (long d = 0; term->K > 0 && d < D; d++)
            noise[d] *= 0.2 + 0.6 * cof_random_uniform(random);
        cof_ml_pool_noise(term, start->noise);
    }
}

/* The factor's variance returns to the noise, which also leaves its floor. Small random loadings
 * let it grow again, and where each column has a noise it takes most of one column's. */
void cof_ml_move_factor(const cof_ml_problem *problem, const cof_ml_estimate *plain,
                        cof_random *random, const cof_ml_estimate *estimate)
{
    const long D = problem->D, q = cof_random_below(random, problem->Q);
    double *w = estimate->W + q * D;
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        if (!cof_node_takes(term->node.spec, q) || term->frame) continue;
        for (long d = term->first; d < term->first + term->D; d++) {
            estimate->noise[d] = fmax(estimate->noise[d] + w[d] * w[d], 0.05 * plain->noise[d]);
            w[d] = 0.1 * sqrt(estimate->noise[d]) * cof_random_normal(random);
        }
        cof_ml_pool_noise(term, estimate->noise);
        if (term->noise != COF_NOISE_DIAGONAL) continue;
        const long d = term->first + cof_random_below(random, term->D);
        w[d] = sqrt(0.95 * estimate->noise[d]);
        estimate->noise[d] *= 0.05;
    }
}
