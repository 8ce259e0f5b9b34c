/* The posterior of a GP map, as a fit keeps it. Given the M points Z, and k = k(Z, x), column d of
 * group g has
 *
 *     E f_d(x) = weights_d' k,
 *     Var f_d(x) = k(x, x) - sum_i (basis_gi' k)^2 / (eigenvalues_gi + noise_d).
 *
 * Every GP term takes this form. A view that is not normal adds an intercept, and has noise_d = 1.
 */
#ifndef COF_MODEL_MAP_GP_FITTED_H
#define COF_MODEL_MAP_GP_FITTED_H

#include "runtime/model/map/gp/hyper.h"

typedef struct {
    long M;
    const double *Z; /* [M,K] */
    double jitter;
    double *weights;     /* [D,M] in the order of columns.order */
    double *basis;       /* [groups,M,M] */
    double *eigenvalues; /* [groups,M] */
} cof_gp_posterior;

/* Allocates the last three, as zeros. */
cof_status cof_gp_posterior_init(cof_gp_posterior *posterior, cof_arena *arena,
                                 const cof_hyper *hyper, long M, const double *Z);

/* Sets a group's basis from the eigenvectors U [M,M], in rows, and eigenvalues e [M] of its
 * whitened Psi2, and from `inverse`, L^-1. The variance that the data remove is then
 * k' L^-T U' diag(e / (e + noise)) U L^-1 k. */
void cof_gp_posterior_set(cof_gp_posterior *posterior, long group, const double *vectors,
                          const double *values, const double *inverse);

/* Writes all that cof_gp_map reads. */
cof_status cof_gp_publish(const cof_hyper *hyper, const cof_gp_posterior *posterior,
                          cof_archive *fit);

#endif
