/* The log-likelihood of the parameters x, with its gradient and Fisher's information; and a barrier
 * that keeps every group's S positive definite. */
#ifndef COF_TRAIN_STRUCTURAL_LIKELIHOOD_H
#define COF_TRAIN_STRUCTURAL_LIKELIHOOD_H

#include "runtime/train/marginal/problem.h"
#include "runtime/train/structural/layout.h"

typedef struct {
    cof_context *context;
    cof_sem_layout layout;
    cof_ml_problem all;     /* every row */
    cof_ml_problem *groups; /* the rows of each */
    bool by_pattern;        /* the information can afford to heed the gaps */
    double cost;            /* multiply-adds in an evaluation */

    /* One group's, at the last x. */
    double *A, *S;
    double *T, *C, *M; /* [n,n] (I - A)^-1;  [n,n] the covariance of v;  [n,P] its mean is M u */
    double *Sigma, *B; /* [D,D] and [P,D]: those of y */
    double *Lambda;    /* [D,D] Sigma^-1 */

    /* Scratch. */
    double *G, *H;        /* [D,D] and [P,D]: the gradients in Sigma and B */
    double *residual, *g; /* [rows,D] */
    double *square, *dS;  /* [n,n] */
    double *product, *dA; /* [max(rows, n + K), n] and [n,K] */
    double *vectors, *dots, *means, *mean_dots;
    cof_gaps gaps;
} cof_sem;

cof_status cof_sem_init(cof_sem *sem, cof_arena *arena, const cof_model *model,
                        const cof_data *data);

/* Sets a group's matrices up to Sigma and B: from x, or from A and S as they are if x is NULL. */
void cof_sem_imply(cof_sem *sem, const double *x, long group);

/* `gradient` is overwritten, unless it is NULL. COF_NUMERIC if some Sigma is singular. */
cof_status cof_sem_evaluate(cof_sem *sem, const double *x, double *value, double *gradient);

/* Overwrites information [p,p]. Unless `by_pattern`, it is that of rows without gaps. */
cof_status cof_sem_information(cof_sem *sem, const double *x, double *information);

/* Adds weight (log |S - floor| - tr S / variance) / 2 over the groups to `value`, and its
 * derivatives to those that are not NULL. False if some S is not above the floor. */
bool cof_sem_add_barrier(cof_sem *sem, const double *x, double weight, double *value,
                         double *gradient, double *information);

#endif
