/* Posteriors with parameters for each row, and the terms of latent priors. */
#ifndef COF_TERMS_LATENT_LATENT_H
#define COF_TERMS_LATENT_LATENT_H

#include "runtime/terms/posterior.h"

extern const cof_posterior_kind cof_gaussian_posterior; /* `variational`: independent normals */
extern const cof_posterior_kind cof_point_posterior;    /* `point` */
extern const cof_posterior_kind
    cof_time_posterior; /* `variational` under a gp prior, with its KL */

/* Each is E log p(x) for one block. */
extern const cof_term_kind cof_normal_prior;
extern const cof_term_kind cof_correlated_prior; /* publishes latents/NAME/correlation */
extern const cof_term_kind cof_laplace_prior;    /* of unit variance */
extern const cof_term_kind cof_logistic_prior;   /* of unit variance */
extern const cof_term_kind cof_time_prior;       /* a gp prior, for points */

#endif
