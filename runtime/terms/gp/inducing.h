/* The inducing points of a sparse GP, and their covariance Kuu. */
#ifndef COF_TERMS_GP_INDUCING_H
#define COF_TERMS_GP_INDUCING_H

#include "runtime/terms/gp/hyper.h"

typedef struct {
    const cof_hyper *hyper;
    long M;
    cof_parameter *Z;    /* [M,K] */
    double jitter_share; /* of Kuu's mean diagonal */
    double jitter;       /* what was last added to the diagonal */
    double *d_theta;     /* scratch */
} cof_inducing;

/* There are never more points than rows. */
cof_status cof_inducing_create(cof_inducing *inducing, const cof_hyper *hyper,
                               const cof_setup *setup);

/* Spreads the points over the rows that the view has. */
cof_status cof_inducing_start(cof_inducing *inducing, const cof_rows *all, cof_random *random);

void cof_inducing_covariance(cof_inducing *inducing, double *Kuu);

/* Adds to the gradients of the points and the kernel. Overwrites dKuu [M,M]. */
void cof_inducing_backprop(const cof_inducing *inducing, double *dKuu);

#endif
