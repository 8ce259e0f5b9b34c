/* Two terms of the same latents under full noise are probabilistic CCA (Bach and Jordan 2005). */
#ifndef COF_TRAIN_MARGINAL_CANONICAL_H
#define COF_TRAIN_MARGINAL_CANONICAL_H

#include "runtime/train/marginal/problem.h"

bool cof_ml_is_canonical(const cof_ml_problem *problem);

/* How many pairs of canonical directions the model has. */
long cof_ml_pair_count(const cof_ml_problem *problem);

typedef struct {
    double *correlation; /* [pairs] */
    double *directions;  /* [pairs,D] each term's part gives a variate of unit variance */
} cof_canonical;

/* Sets W, Phi and the noise to keep the two diagonal blocks of Sigma [D,D] and its leading
 * canonical correlations, with the latents midway between the terms. */
cof_status cof_ml_canonical(const cof_ml_problem *problem, cof_arena *arena, const double *Sigma,
                            const cof_ml_estimate *estimate, cof_canonical *canonical);

#endif
