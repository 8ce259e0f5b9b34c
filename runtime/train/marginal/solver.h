/* Maximum likelihood for linear maps of normal latents under normal noise:
 *
 *     y = W'x + B'u + noise,    x ~ N(0, Phi),    noise ~ N(0, Psi),
 *
 * where the nodes give W its zeros and Psi its blocks. Rows with the same gaps share one
 * posterior covariance, so the generated objective is called on a run of such rows at a time.
 * docs/mathematics/likelihood.md derives it. */
#ifndef COF_TRAIN_MARGINAL_SOLVER_H
#define COF_TRAIN_MARGINAL_SOLVER_H

#include "runtime/train/marginal/loops.h"
#include "runtime/train/marginal/posterior.h"
#include "runtime/train/solver.h"

typedef struct cof_row_run cof_row_run;

/* Instances of loops.h and posterior.h. NULL leaves the work to BLAS and LAPACK.
 */
typedef void cof_inform_loop(const cof_term_work *term);
typedef bool cof_posterior_loop(long rows, double *M, double *x, double *C, double *logdet);
typedef double cof_explain_loop(const cof_term_work *term);

/* Each node tells the posterior what its columns say of the latents; the posterior is solved;
 * then each node adds its term of log p(y), with the gradient. */
cof_status cof_marginal_inform(cof_row_run *run, long node_index, cof_inform_loop *loop);
cof_status cof_marginal_infer(cof_row_run *run, cof_posterior_loop *loop);
void cof_marginal_explain(cof_row_run *run, long node_index, cof_explain_loop *loop);

typedef struct {
    cof_status (*objective)(cof_row_run *run);
} cof_marginal_program;

extern const cof_solver cof_marginal_solver;

cof_status cof_ml_refuse_batches(cof_context *context, const cof_model *model,
                                 const cof_settings *settings);

#endif
