/* A posterior maps its parameters to the means and variances of one latent block. */
#ifndef COF_MODEL_LATENT_POSTERIOR_H
#define COF_MODEL_LATENT_POSTERIOR_H

#include "runtime/model/term.h"

/* The rows of one pass, with the moments of all blocks. Each posterior has its own columns. */
typedef struct {
    const cof_data *data; /* the N rows of this pass */
    const long *index;    /* [N] where each stands in the training rows; NULL if in order */
    long Q;
    uint64_t draw; /* seeds any sampling; 0 asks for none that can be left out, as corruption can */
    double *mean, *variance;     /* [N,Q]; a point's variance stays 0 */
    double *d_mean, *d_variance; /* [N,Q] gradients of the objective */
    bool tied;     /* each term that gains from ties sees the mean of its rows' variances */
    double *noise; /* of a start: [node_count] as in cof_rows; or NULL */
    long start;    /* of a start: as in cof_rows */
} cof_moments;

typedef struct cof_posterior_kind {
    cof_status (*create)(const cof_setup *setup, void **posterior);

    /* Sets the parameters so that they give these moments, or nearly. */
    cof_status (*start)(void *posterior, const cof_moments *moments, cof_random *random);

    /* Refreshes the steps of its parameters; curvature [Q] is summed over the terms. */
    void (*rescale)(void *posterior, const cof_moments *moments, const double *curvature);

    /* Writes the moments. `value` is its own share of the objective over these rows: the entropy,
     * or -KL(q || p) if it accounts for the prior too. */
    cof_status (*forward)(void *posterior, const cof_moments *moments, double *value);

    /* Adds the parameters' gradients, from the moments' and from `weight` times its own value.
     * The solver sums the value, and the gradients of global parameters, over ranks. */
    void (*backward)(void *posterior, const cof_moments *moments, double weight);

    /* Optional. Writes what queries need beyond the moments. */
    cof_status (*publish)(void *posterior, cof_archive *fit);
} cof_posterior_kind;

#endif
