#include "runtime/train/marginal/shown.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/orient.h"

#include <math.h>

bool cof_ml_at_floor(const cof_ml_problem *problem, long column, double noise)
{
    return noise < COF_ML_NEAR_FLOOR * problem->floor[column];
}

cof_status cof_ml_shown_new(const cof_ml_problem *problem, cof_arena *arena, cof_ml_shown *shown)
{
    const long P = problem->P, D = problem->D, size = cof_ml_estimate_size(problem);
    const long pairs = cof_ml_is_canonical(problem) ? cof_ml_pair_count(problem) : 0;
    shown->size = size + (problem->Q + P + 1) * D;
    shown->canonical = (cof_canonical){cof_doubles(arena, pairs), cof_doubles(arena, pairs * D)};
    double *all = cof_doubles(arena, shown->size), *moments = cof_doubles(arena, P * P);
    COF_TRY(cof_arena_status(arena));
    shown->estimate = cof_ml_estimate_at(problem, all);
    shown->standardised = all + size;
    shown->input_moments = moments;
    cof_syrk(COF_T, P, problem->table.rows, 1 / problem->N, problem->table.U, 0, moments);
    cof_sum_ranks(problem->context, P * P, moments);
    for (long i = P - 1; i >= 0; i--) /* the first row holds the means, so it goes last */
        for (long j = P - 1; j >= 0; j--) moments[i * P + j] -= moments[i] * moments[j];
    cof_fill(P, 0, moments);
    return COF_OK;
}

static void give_unit_variance(const cof_ml_problem *problem, const cof_ml_estimate *estimate)
{
    const long Q = problem->Q;
    for (long q = 0; q < Q; q++) {
        const double sd = sqrt(estimate->Phi[q * Q + q]);
        cof_scale(problem->D, sd, estimate->W + q * problem->D);
        for (long j = 0; j < Q; j++) {
            estimate->Phi[q * Q + j] /= sd;
            estimate->Phi[j * Q + q] /= sd;
        }
    }
}

static cof_status make_canonical(const cof_ml_problem *problem, const cof_ml_shown *shown)
{
    const long D = problem->D, pairs = cof_ml_pair_count(problem);
    COF_SCRATCH(scratch, problem->context);
    double *Sigma = cof_doubles(&scratch, D * D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_ml_implied(problem, &shown->estimate, Sigma));
    cof_canonical canonical;
    COF_TRY(cof_ml_canonical(problem, &scratch, Sigma, &shown->estimate, &canonical));
    cof_copy(pairs, canonical.correlation, shown->canonical.correlation);
    cof_copy(pairs * D, canonical.directions, shown->canonical.directions);
    return COF_OK;
}

/* Replaces a term's columns of V [Q,D] by V Psi^-1/2. */
static cof_status whiten_term(const cof_ml_problem *problem, const cof_marginal_term *term,
                              const cof_ml_estimate *estimate, double *V)
{
    const long Q = problem->Q, D = term->D;
    V += term->first;
    if (term->noise != COF_NOISE_FULL) {
        for (long d = 0; d < D; d++) {
            const double factor = 1 / sqrt(estimate->noise[term->first + d]);
            for (long q = 0; q < Q; q++) V[q * problem->D + d] *= factor;
        }
        return COF_OK;
    }
    COF_SCRATCH(scratch, problem->context);
    double *L = cof_copy_doubles(&scratch, estimate->covariance + term->covariance_at, D * D);
    COF_TRY(cof_arena_status(&scratch));
    if (!cof_cholesky(D, L))
        return COF_FAIL_NUMERIC(problem->context, "the noise of view '%s' became singular",
                                term->node.view);
    for (long q = 0; q < Q; q++) cof_solve_right(COF_T, 1, D, L, V + q * problem->D);
    return COF_OK;
}

static cof_status orient(const cof_ml_state *state, const cof_ml_shown *shown)
{
    const cof_ml_problem *problem = &state->problem;
    const cof_ml_estimate *estimate = &shown->estimate;
    const long Q = problem->Q, D = problem->D;
    COF_SCRATCH(scratch, problem->context);
    double *information = cof_doubles(&scratch, Q * Q), *whitened = shown->standardised;
    bool *own_noise = COF_NEW(&scratch, bool, D);
    COF_TRY(cof_arena_status(&scratch));
    cof_copy(Q * D, estimate->W, whitened);
    for (const cof_marginal_term *term = problem->terms;
         term < problem->terms + problem->term_count; term++) {
        COF_TRY(whiten_term(problem, term, estimate, whitened));
        for (long d = 0; d < term->D; d++)
            own_noise[term->first + d] = term->noise != COF_NOISE_ISOTROPIC;
    }
    cof_syrk(COF_N, Q, D, 1, whitened, 0, information);
    const cof_factors factors = {D,           estimate->W, estimate->Phi, estimate->noise,
                                 information, own_noise};
    return cof_factors_orient(problem->context, problem->model, state->rotation, &factors, NULL,
                              NULL);
}

static void standardise(const cof_ml_problem *problem, const cof_ml_shown *shown)
{
    const cof_ml_estimate *estimate = &shown->estimate;
    const long Q = problem->Q, P = problem->P, D = problem->D;
    double *out = shown->standardised;
    cof_gemm(COF_N, COF_N, Q, D, Q, 1, estimate->Phi, estimate->W, 0, out);
    cof_gemm(COF_N, COF_N, P, D, P, 1, shown->input_moments, estimate->B, 0, out + Q * D);
    for (long d = 0; d < D; d++) {
        double variance = estimate->noise[d];
        for (long k = 0; k < Q + P; k++) variance += estimate->W[k * D + d] * out[k * D + d];
        out[(Q + P) * D + d] = estimate->noise[d] / variance;
        for (long k = 0; k < Q + P; k++) {
            const double own = k < Q ? 1 : fmax(shown->input_moments[(k - Q) * (P + 1)], 0);
            out[k * D + d] = estimate->W[k * D + d] * sqrt(own / variance);
        }
    }
}

cof_status cof_ml_show(const cof_ml_state *state, const double *x, const cof_ml_shown *shown)
{
    const cof_ml_problem *problem = &state->problem;
    cof_ml_unpack(&state->coordinates, x, &shown->estimate);
    give_unit_variance(problem, &shown->estimate);
    if (cof_ml_is_canonical(problem)) COF_TRY(make_canonical(problem, shown));
    if (problem->Q > 0) COF_TRY(orient(state, shown));
    standardise(problem, shown);
    return COF_OK;
}

cof_status cof_ml_put_weights(const cof_ml_problem *problem, const cof_marginal_term *term,
                              const double *weights, const cof_field *field, cof_archive *fit)
{
    const long K = term->node.K;
    COF_SCRATCH(scratch, problem->context);
    double *own = cof_doubles(&scratch, term->D * K);
    COF_TRY(cof_arena_status(&scratch));
    for (long d = 0; d < term->D; d++)
        for (long k = 0; k < K; k++)
            own[d * K + k] = weights[term->argument[k] * problem->D + term->first + d];
    cof_node_save(&term->node, fit, field, own);
    return COF_OK;
}
