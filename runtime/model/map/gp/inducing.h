/* The inducing points of a sparse GP, and their covariance Kuu. */
#ifndef COF_MODEL_MAP_GP_INDUCING_H
#define COF_MODEL_MAP_GP_INDUCING_H

#include "runtime/model/map/gp/hyper.h"

typedef struct {
    cof_hyper *hyper;
    long M;
    cof_parameter *Z;                          /* [M,K] */
    double jitter_share;                       /* of Kuu's mean diagonal */
    double jitter;                             /* what was last added to the diagonal */
    double *d_theta;                           /* scratch */
    double *curvature, *pair, *cross, *slopes; /* [K], [2,K], [2,M] and [K,M + 1] scratch */
} cof_inducing;

/* There are never more points than rows. */
cof_status cof_inducing_create(cof_inducing *inducing, cof_hyper *hyper, const cof_setup *setup);

/* Spreads the points over the rows that the view has. */
cof_status cof_inducing_start(cof_inducing *inducing, const cof_rows *all, cof_random *random);

/* Refuses a map whose statistics, their adjoints and each thread's sums would not fit in memory. */
cof_status cof_gp_check_memory(const cof_inducing *inducing);

/* A term's `rescale`, for the points and the kernel; see cof_hyper_rescale. */
void cof_inducing_rescale(cof_inducing *inducing, double rows, double freedom, double *curvature);

/* After that, sets the points' steps from the collapsed bound's own curvature. */
void cof_inducing_precondition(const cof_inducing *inducing, const double *inverse,
                               const double *dKuu);

/* inverse [M,M] = L^-1, where L L' is Kuu with its jitter. */
cof_status cof_inducing_factor(cof_inducing *inducing, double *inverse);

/* Adds to the gradients of the points and the kernel. Overwrites dKuu [M,M]. */
void cof_inducing_backprop(const cof_inducing *inducing, double *dKuu);

/* The same for an objective that depends on Kuu through whitened vectors a = L^-1 b alone.
 * Overwrites pull [M,M], the sum of (d objective / da) a'. */
void cof_whitened_backprop(const cof_inducing *inducing, const double *inverse, double *pull);

/* Adds sums over rows, dZ [M,K] and then d_theta, to the gradients. */
void cof_inducing_collect(const cof_inducing *inducing, const double *sums);

#endif
