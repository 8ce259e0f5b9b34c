/* A pass over runs of rows: the log-likelihood and its gradient, or the latents' posterior. */
#ifndef COF_TRAIN_MARGINAL_PASS_H
#define COF_TRAIN_MARGINAL_PASS_H

#include "runtime/base/reducer.h"
#include "runtime/train/marginal/problem.h"
#include "runtime/train/marginal/solver.h"

/* What adds up over rows. */
typedef struct {
    double *value;
    cof_ml_estimate gradient;
    double *inverse; /* [D] the diagonal of Sigma^-1, for independent noise */
    double *means;   /* [Q,Q] the products of the posterior means */
} cof_ml_sums;

typedef struct {
    const cof_ml_problem *problem;
    const cof_run_table *table; /* the problem's own, unless the caller changes it */
    cof_reducer reducer;
    cof_row_run *workers; /* one a thread */
    cof_ml_sums sums;     /* of the last pass */

    const cof_ml_estimate *estimate;
    cof_ml_estimate precision; /* the inverses of its noise, Phi and covariance */
    double *log_noise;         /* [D]; for full noise, the term's first entry has log |Psi| */
    double log_Phi;
} cof_ml_pass;

cof_status cof_ml_pass_init(cof_ml_pass *pass, cof_arena *arena, const cof_ml_problem *problem);

/* Sets pass->sums. */
cof_status cof_ml_evaluate(cof_ml_pass *pass, const cof_ml_estimate *estimate);

/* The posterior marginals [N,Q] of the data's rows. */
cof_status cof_ml_posterior(cof_ml_pass *pass, const cof_ml_estimate *estimate, double *mean,
                            double *variance);

#endif
