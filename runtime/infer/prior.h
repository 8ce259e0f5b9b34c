/* The prior of one row's latents, without regard to other rows. */
#ifndef COF_INFER_PRIOR_H
#define COF_INFER_PRIOR_H

#include "runtime/model/fit.h"
#include "runtime/model/latent/density.h"

/* A block under a time prior is standard normal here, and a flat prior gives way to the means and
 * variances of the training rows. */
typedef struct cof_static_prior {
    double *mean, *L; /* [Q], [Q,Q]: its covariance is L L' */

    /* Its Gaussian factor, exp(shift' x - x' precision x / 2), which is 1 for a block of
     * sources, and the logarithm of that factor's integral over the other blocks. */
    double *precision, *shift; /* [Q,Q], [Q] */
    double log_mass;
    cof_density *densities; /* [Q] of the sources */

    long by;                           /* the input that gives a row's group, or COF_NONE */
    struct cof_static_prior *in_group; /* [G] */
} cof_static_prior;

cof_status cof_static_prior_of(cof_arena *arena, const cof_fit *fit, cof_static_prior *prior);

/* That of row n of `data`, which may be NULL. */
const cof_static_prior *cof_prior_of_row(const cof_static_prior *prior, const cof_data *data,
                                         long n);

#endif
