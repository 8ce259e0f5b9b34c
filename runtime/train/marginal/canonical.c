#include "runtime/train/marginal/canonical.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/factors/orient.h"

#include <math.h>

bool cof_ml_is_canonical(const cof_ml_problem *problem)
{
    const cof_marginal_term *terms = problem->terms;
    if (problem->term_count != 2 || terms[0].K == 0 || terms[0].K != terms[1].K) return false;
    for (long k = 0; k < terms[0].K; k++)
        if (!cof_node_takes(terms[1].node.spec, terms[0].dimensions[k])) return false;
    return terms[0].noise == COF_NOISE_FULL && terms[1].noise == COF_NOISE_FULL;
}

long cof_ml_pair_count(const cof_ml_problem *problem)
{
    return cof_min(problem->terms[0].K, cof_min(problem->terms[0].D, problem->terms[1].D));
}

/* With L L' a term's covariance and axes [pairs,D] its singular vectors, the directions are
 * axes L^-1, and the loadings sqrt(correlation) axes L'. */
static void place_term(const cof_ml_problem *problem, const cof_marginal_term *term,
                       const double *L, double *axes, const cof_canonical *canonical,
                       double *loadings)
{
    const long pairs = cof_ml_pair_count(problem), D = term->D;
    cof_gemm_strided(COF_N, COF_T, pairs, D, D, 1, axes, D, L, D, 0, loadings + term->first,
                     problem->D);
    cof_solve_right(COF_N, pairs, D, L, axes);
    cof_copy_corner(pairs, D, axes, D, canonical->directions + term->first, problem->D);
}

static void set_estimate(const cof_ml_problem *problem, const double *Sigma, double *loadings,
                         const cof_canonical *canonical, const cof_ml_estimate *estimate)
{
    const long D = problem->D, pairs = cof_ml_pair_count(problem);
    cof_fill(problem->Q * D, 0, estimate->W);
    cof_identity(problem->Q, estimate->Phi);
    double *sd = estimate->noise; /* until the noise is set */
    for (long d = 0; d < D; d++) sd[d] = sqrt(Sigma[d * D + d]);
    for (long k = 0; k < pairs; k++) {
        const double sign = cof_factor_sign(D, loadings + k * D, sd);
        cof_scale(D, sign, canonical->directions + k * D);
        cof_scale(D, sign * sqrt(canonical->correlation[k]), loadings + k * D);
        cof_copy(D, loadings + k * D, estimate->W + problem->terms[0].dimensions[k] * D);
    }
    for (const cof_marginal_term *term = problem->terms; term < problem->terms + 2; term++) {
        double *Psi = estimate->covariance + term->covariance_at;
        const double *own = loadings + term->first;
        cof_copy_corner(term->D, term->D, Sigma + term->first * (D + 1), D, Psi, term->D);
        cof_gemm_strided(COF_T, COF_N, term->D, term->D, pairs, -1, own, D, own, D, 1, Psi,
                         term->D);
        cof_mirror_lower(term->D, Psi);
        cof_ml_take_diagonal(term, estimate);
    }
}

cof_status cof_ml_canonical(const cof_ml_problem *problem, cof_arena *arena, const double *Sigma,
                            const cof_ml_estimate *estimate, cof_canonical *canonical)
{
    const long D = problem->D, m = problem->terms[0].D, n = problem->terms[1].D, r = cof_min(m, n);
    const long pairs = cof_ml_pair_count(problem);
    COF_SCRATCH(scratch, problem->context);
    double *L1 = cof_doubles(&scratch, m * m), *L2 = cof_doubles(&scratch, n * n);
    double *cross = cof_doubles(&scratch, m * n), *loadings = cof_doubles(&scratch, pairs * D);
    double *U = cof_doubles(&scratch, m * r), *Vt = cof_doubles(&scratch, r * n);
    *canonical = (cof_canonical){cof_doubles(arena, r), cof_doubles(arena, pairs * D)};
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(arena));
    cof_copy_corner(m, m, Sigma, D, L1, m);
    cof_copy_corner(n, n, Sigma + m * (D + 1), D, L2, n);
    cof_copy_corner(m, n, Sigma + m, D, cross, n);
    bool found = cof_cholesky(m, L1) && cof_cholesky(n, L2);
    if (found) {
        cof_solve_left(COF_N, m, n, L1, cross);
        cof_solve_right(COF_T, m, n, L2, cross);
        found = cof_svd(m, n, cross, U, canonical->correlation, Vt);
    }
    if (!found)
        return COF_FAIL_NUMERIC(problem->context,
                                "the canonical correlations of '%s' and '%s' could not be found",
                                problem->terms[0].node.view, problem->terms[1].node.view);
    cof_transpose(m, r, U, cross);
    place_term(problem, &problem->terms[0], L1, cross, canonical, loadings);
    place_term(problem, &problem->terms[1], L2, Vt, canonical, loadings);
    set_estimate(problem, Sigma, loadings, canonical, estimate);
    return COF_OK;
}
