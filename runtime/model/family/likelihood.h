/* p(y | f) for the D columns of a node, where f is its map's output. */
#ifndef COF_MODEL_FAMILY_LIKELIHOOD_H
#define COF_MODEL_FAMILY_LIKELIHOOD_H

#include "runtime/base/random.h"
#include "runtime/model/node.h"

/* Links: bernoulli is logistic, poisson is log, and categorical is a softmax over the indicators
 * of each table column. */
typedef struct {
    cof_family family;
    long D;
    const long *column;             /* [D] the layout's, which groups the indicators */
    const double *dispersion;       /* normal: [D], repeated if isotropic */
    const double *noise_covariance; /* normal: [D,D] if the noise is full, otherwise NULL */
} cof_likelihood;

/* Writes the noise of a normal node: `noise` is [1], [D] or [D,D], as its node says. */
void cof_noise_put(const cof_node *node, cof_archive *fit, const double *noise);
cof_status cof_likelihood_open(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               cof_likelihood *likelihood);

/* E log p(y | f) over the observed cells of one row y [D], for independent f_d ~ N(mean_d,
 * variance_d), with every constant; a lower bound for categorical columns. Full noise counts by
 * its diagonal here. `variance` may be NULL, and so may the gradients [D], which are overwritten.
 */
double cof_likelihood_expect(const cof_likelihood *likelihood, const double *y, const double *mean,
                             const double *variance, double *d_mean, double *d_variance);

/* Adds to d_noise [D] the gradient of that value with respect to each noise variance. */
void cof_likelihood_noise_gradient(const cof_likelihood *likelihood, const double *y,
                                   const double *mean, const double *variance, double *d_noise);

/* Replaces one row's moments [D] of f by those of y: probabilities, rates, or with noise added. */
void cof_likelihood_moments(const cof_likelihood *likelihood, double *mean, double *variance);

/* Replaces one row f [D] by a draw of y. */
cof_status cof_likelihood_sample(const cof_likelihood *likelihood, cof_context *context,
                                 cof_random *random, double *f);

#endif
