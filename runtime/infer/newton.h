/* A Gaussian q(x) = N(mean, covariance) for one row's posterior, with a full covariance.
 *
 * Gaussian priors and the nodes that give exact evidence are quadratic in x, and alone give the
 * exact posterior. Other nodes, and the priors of sources, are expanded about q again and again.
 * If each expansion is an expectation under q, q maximises a bound; if one is taken at the mean, q
 * is Laplace's approximation at the mode nearest the start. */
#ifndef COF_INFER_NEWTON_H
#define COF_INFER_NEWTON_H

#include "runtime/infer/prior.h"

typedef struct cof_newton cof_newton;

cof_status cof_newton_new(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                          bool for_density, cof_newton **newton);

/* exp(shift' x - x' precision x / 2): the Gaussian part of a row's prior, not normalised. */
typedef struct {
    const double *precision; /* [Q,Q] */
    const double *shift;     /* [Q] */
} cof_row_prior;

/* mean [Q] holds the start, and receives the result, as does covariance [Q,Q]. `log_mass` is the
 * logarithm of the integral of prior times likelihood, or its approximation; it may be NULL. */
cof_status cof_newton_fit(cof_newton *newton, long n, const cof_row_prior *prior, double *mean,
                          double *covariance, double *log_mass);

#endif
