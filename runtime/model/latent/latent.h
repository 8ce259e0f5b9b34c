/* Posteriors with parameters for each row, and the terms of latent priors. */
#ifndef COF_MODEL_LATENT_LATENT_H
#define COF_MODEL_LATENT_LATENT_H

#include "runtime/model/latent/posterior.h"

extern const cof_posterior_kind cof_gaussian_posterior; /* `variational`: independent normals */
extern const cof_posterior_kind cof_point_posterior;    /* `point` */
extern const cof_posterior_kind cof_time_posterior;     /* under a gp prior, with its KL */

/* Each is E log p(x) for one block. */
extern const cof_term_kind cof_independent_prior; /* any of density.h */
extern const cof_term_kind cof_correlated_prior;  /* publishes latents/NAME/correlation */
extern const cof_term_kind cof_time_prior;        /* a gp prior, for points */

/* N log(root mean square) for each dimension. Maps can absorb the scale of points, which a proper
 * prior would then shrink without end. This holds them where the prior expects them. */
extern const cof_term_kind cof_scale_pin;

/* Whether a block of sources is trained as x = R z, where the posterior and the views see z.
 * Independent normals over x would bias the loadings towards orthogonal ones; over z they give x
 * any covariance. It needs maps that can absorb R: linear, with free loadings, of the whole
 * block. The prior then publishes R as latents/NAME/unmixing/matrix, for the solver to apply. */
bool cof_latent_is_unmixed(const cof_model *model, const cof_latent *latent);

#endif
