/* Maximum likelihood for linear maps of normal latents under normal noise:
 *
 *     y = W x + B u + noise,    x ~ N(0, Phi),    noise ~ N(0, Psi),
 *
 * where the statements give W its zeros and Psi its blocks. Rows with the same gaps share one
 * posterior covariance, so the generated objective is called on a run of such rows at a time. */
#ifndef COF_TRAIN_LIKELIHOOD_ENGINE_H
#define COF_TRAIN_LIKELIHOOD_ENGINE_H

#include "runtime/train/engine.h"

typedef struct cof_row_run cof_row_run;

/* The loops that a compiled model has for each statement with K latent dimensions and independent
 * noise. W is [K,D], and precision [D] is 1 / noise variance, or 0 at a gap. */

/* Writes scaled [K,D] = W diag(precision), and adds scaled W' to the statement's dimensions of the
 * posterior precision M [Q,Q]. */
typedef void cof_inform_loop(long D, const double *W, const double *precision, double *scaled,
                             double *M);

/* With C [Q,Q] the posterior covariance summed over the run, and c = C scaled on the statement's
 * dimensions: dW [K,D] -= c, and spread [D] += the sum over k of scaled c. */
typedef void cof_spread_loop(long D, const double *scaled, const double *C, double *dW,
                             double *spread);

/* cof_small_posterior (posterior.h), with Q fixed. */
typedef bool cof_posterior_loop(long rows, double *M, double *x, double *C, double *logdet);

/* Each statement tells the posterior what its columns say of the latents; the posterior is solved;
 * then each statement adds its term of log p(y), with the gradient. A statement with full noise or
 * with no latents has NULL for its loops, and so has the posterior of a model without latents. */
cof_status cof_likelihood_inform(cof_row_run *run, long statement, cof_inform_loop *loop);
cof_status cof_likelihood_infer(cof_row_run *run, cof_posterior_loop *loop);
void cof_likelihood_explain(cof_row_run *run, long statement, cof_spread_loop *loop);

typedef struct {
    cof_status (*objective)(cof_row_run *run);
} cof_likelihood_program;

extern const cof_engine cof_likelihood_engine;

#endif
