/* The variational solver: variational Bayes for linear maps under any pattern of loadings.
 * docs/mathematics/updates.md derives it. No update lowers the bound. */
#ifndef COF_TRAIN_VARIATIONAL_SOLVER_H
#define COF_TRAIN_VARIATIONAL_SOLVER_H

#include "runtime/train/solver.h"
#include "runtime/train/variational/loops.h"

/* The posterior being improved. `node` indexes the model's list. */
typedef struct cof_variational cof_variational;

/* q(z) of every row given the rest, and from it each node's statistics. */
cof_status cof_update_latents(cof_variational *q);

/* Each node's loadings, their prior's parameters and its noise, given those statistics. */
cof_status cof_update_views(cof_variational *q);

/* W <- W R and z <- R^-1 z, for an R that raises the bound and keeps the pattern of zeros. */
cof_status cof_update_rotation(cof_variational *q);

/* After a sweep, the bound is the sum of these. */
double cof_latents_bound(const cof_variational *q); /* -KL(q(z) || p(z)) */
double cof_view_bound(const cof_variational *q,
                      long node_index); /* E log p(y | ...), less its KLs */

/* Instances of loops.h for one node. */
typedef struct {
    void (*send)(const cof_arguments *x, const cof_gaussians *rows);
    void (*take)(const cof_arguments *x, const cof_gaussians *rows);
    void (*solve_columns)(const cof_gaussians *columns); /* the weights, with the intercept last */
} cof_view_loops;

typedef struct {
    cof_status (*sweep)(cof_variational *q);
    double (*bound)(const cof_variational *q);
    void (*solve_rows)(const cof_gaussians *rows);
    const cof_view_loops *loops; /* [node_count] */
} cof_variational_program;

extern const cof_solver cof_variational_solver;

#endif
