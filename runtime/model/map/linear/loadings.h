/* A linear term's loadings W [D,K] under their prior. The data see only each entry's mean and
 * variance; the prior decides which parameters give those, and what they cost. */
#ifndef COF_MODEL_MAP_LINEAR_LOADINGS_H
#define COF_MODEL_MAP_LINEAR_LOADINGS_H

#include "runtime/model/term.h"

typedef struct {
    cof_loading_prior prior;
    long D, K;
    double *mean, *variance; /* [D,K] of W; `variance` is NULL without a prior */

    /* [D,K] the mean and variance of each loading, given that it is not zero. */
    cof_parameter *slab_mean, *slab_variance;

    /* Under `sparse` alone. */
    cof_parameter *odds; /* [K] what the logits of an argument's inclusions have in common */
    double *inclusion;   /* [D,K] */
    double least_slab;   /* the prior's variance, at least */
} cof_loadings;

/* `unit` is the variance of a typical column. */
cof_status cof_loadings_create(cof_loadings *loadings, const cof_setup *setup, double unit);

/* Completes a start at which slab_mean and slab_variance are set. */
void cof_loadings_start(cof_loadings *loadings);

void cof_loadings_prepare(cof_loadings *loadings); /* the moments, from the parameters */

/* Sets the steps of column d, where the data alone would give `step`. */
void cof_loadings_rescale(const cof_loadings *loadings, long d, double step);

/* Returns -KL(q(W) || p(W)), and adds its gradients. */
double cof_loadings_bound(const cof_loadings *loadings);

/* Adds the gradients that come through the moments [D,K]. */
void cof_loadings_backprop(const cof_loadings *loadings, const double *d_mean,
                           const double *d_variance);

#endif
