/* A node's likelihood: its family at the node's columns, in use and in a fit. */
#ifndef COF_MODEL_FAMILY_LIKELIHOOD_H
#define COF_MODEL_FAMILY_LIKELIHOOD_H

#include "runtime/model/node.h"

/* With no parameters yet. */
cof_likelihood cof_likelihood_of(const cof_node *node);

/* How many numbers the node's dispersion has: 0, 1, D, D x P or D x D. */
long cof_dispersion_size(const cof_node *node);

/* The offsets [rows] of the node's rows in `data`. NULL if it has no exposure, or if `data` is NULL
 * or lacks it: rows then have the mean exposure. */
const double *cof_node_offsets(const cof_node *node, const cof_data *data);

/* The likelihood of row n, given such offsets. */
static inline cof_likelihood cof_likelihood_at(const cof_likelihood *likelihood,
                                               const double *offsets, long n)
{
    cof_likelihood own = *likelihood;
    own.offset = offsets ? offsets[n] : 0;
    return own;
}

/* That of row n of `data`, which may be NULL: with its offset, and its group's noise. */
cof_likelihood cof_likelihood_in(const cof_likelihood *likelihood, const cof_node *node,
                                 const cof_data *data, long n);

/* The same for the gaps of row n, given the node's cells there. */
cof_likelihood cof_likelihood_given(const cof_likelihood *likelihood, const cof_node *node,
                                    const cof_data *data, long n);

/* The log prior of the dispersion, or 0 if the family has none. Sets centre [D,P], and adds to
 * gradient [D,P] unless that is NULL. */
double cof_likelihood_prior(const cof_likelihood *likelihood, double *centre, double *gradient);

/* Sets dispersion [D,P] to where a family with a prior starts. */
void cof_likelihood_start(const cof_likelihood *likelihood, double *centre, double *dispersion);

/* Writes them; and reads them back. */
void cof_dispersion_put(const cof_node *node, cof_archive *fit, const double *dispersion);
cof_status cof_likelihood_open(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               cof_likelihood *likelihood);

/* The family's `expect` of one row y [D]. The gradients [D] are overwritten, unless NULL. */
double cof_likelihood_expect(const cof_likelihood *likelihood, const double *y, const double *mean,
                             const double *variance, double *d_mean, double *d_variance);
double cof_likelihood_expect_cells(const cof_likelihood *likelihood, const cof_cells *cells);

/* log E p(y | f), or the lower bound of `expect` where the family has no better. */
double cof_likelihood_marginal(const cof_likelihood *likelihood, const double *y,
                               const double *mean, const double *variance);

/* Replaces one row's moments [D] of f by those of y: probabilities, rates, or with noise added. */
static inline void cof_likelihood_moments(const cof_likelihood *likelihood, double *mean,
                                          double *variance)
{
    likelihood->family->moments(likelihood, mean, variance);
}

/* The least y at which the family's `cdf` reaches p. One that has none is taken as normal. */
double cof_likelihood_quantile(const cof_likelihood *likelihood, long d, double mean,
                               double variance, double p);

/* Replaces one row f [D] by a draw of y. */
cof_status cof_likelihood_sample(const cof_likelihood *likelihood, cof_context *context,
                                 cof_random *random, double *f);

/* Whether E y = f, so that the mean needs no variance, and a density has the data's units. */
static inline bool cof_likelihood_is_additive(const cof_likelihood *likelihood)
{
    return likelihood->family->support == COF_NUMBERS;
}

#endif
