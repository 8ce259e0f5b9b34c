/* New rows under a time prior, by expectation propagation. Each row sends every dimension's
 * smoother a Gaussian site, and takes as its prior the cavity: what all other rows say of it.
 * New rows of a training sequence continue it, and replace training rows at the same times. */
#ifndef COF_INFER_EXPECTATION_PROPAGATION_H
#define COF_INFER_EXPECTATION_PROPAGATION_H

#include "runtime/model/fit.h"
#include "runtime/model/latent/time.h"

/* order [N] lists the training rows by sequence, then by time. */
cof_status cof_training_order(cof_arena *arena, const cof_time_fit *prior, long **order);

/* The median time between neighbouring training rows of a sequence; 1 if there are none. */
cof_status cof_usual_interval(cof_arena *arena, const cof_time_fit *prior, double *interval);

typedef struct cof_ep cof_ep;

/* Every site starts empty. */
cof_status cof_ep_open(cof_arena *arena, const cof_fit *fit, const cof_latent *latent,
                       const cof_data *data, cof_ep **ep);

/* Brings the cavities up to date with the sites. */
cof_status cof_ep_smooth(cof_ep *ep);

/* Writes row n's cavity over the block's entries of precision [Q,Q] and shift [Q]. */
void cof_ep_cavity(const cof_ep *ep, long n, double *precision, double *shift);

/* Moves row n's sites a `step` of the way to those that give it the marginals of N(mean [Q],
 * covariance [Q,Q]). Returns how far the marginals were from those, in standard deviations. */
double cof_ep_update(cof_ep *ep, long n, const double *mean, const double *covariance, double step);

/* Added to the log integral of a row's likelihood times its cavity, over 2 pi to the half for each
 * dimension, this gives the row's share of the log density of its sequence. */
double cof_ep_log_share(const cof_ep *ep, long n);

#endif
