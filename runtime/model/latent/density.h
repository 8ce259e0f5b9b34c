/* The latent priors: a table of what each is, and the densities of the sources, whose dimensions
 * are independent and log-concave, with mean 0 and variance 1. Training and queries share them. */
#ifndef COF_MODEL_LATENT_DENSITY_H
#define COF_MODEL_LATENT_DENSITY_H

#include "runtime/base/random.h"
#include "runtime/model/node.h"

/* A generalised normal is exp(-|rate x|^shape): Laplace at shape 1, normal at 2, and towards
 * uniform beyond. The other priors need only their name. */
typedef struct {
    cof_prior prior;
    double shape, rate, log_peak;
    double d_log_rate, d_log_peak;   /* with respect to the shape */
    double log_moment, d_log_moment; /* of Gamma((shape + 1) / 2) / sqrt(pi) */
} cof_density;

/* The range of shapes. Below it the density is not log-concave. Above it sources part no better,
 * and a normal posterior has too little of the prior's variance: at 6 it has 0.7. */
#define COF_LEAST_SHAPE 1.0
#define COF_MOST_SHAPE 6.0

cof_density cof_density_of(cof_prior prior, double shape);

/* A fitted block's densities [size], with the shapes of latents/NAME/shape. */
cof_status cof_densities_get(const cof_latent *latent, cof_archive *fit, cof_density *densities);

/* E log p(x) for x ~ N(mean, variance), and its slopes. The variance may be 0. */
typedef struct {
    double value, d_mean, d_variance, d_shape;
} cof_expected;

cof_expected cof_density_expect(const cof_density *density, double mean, double variance);

/* How well a density is known, from best to worst. */
typedef enum { COF_EXACT, COF_BOUND, COF_ESTIMATE } cof_accuracy;

typedef struct {
    const char *name;
    cof_accuracy accuracy; /* of a new row's density under it */
    bool is_timed;         /* it couples the rows of a sequence */
    bool is_empirical;     /* new rows take a normal with the training rows' moments in its place */
    bool is_resampled;     /* a draw is a training row's */
    bool has_long_tails;
    const char *draw_note; /* what to say of draws that are not the prior's own, or NULL */

    /* Of a source; NULL for the others. */
    cof_expected (*expect)(const cof_density *density, double mean, double variance);
    double (*draw)(const cof_density *density, cof_random *random);
} cof_prior_kind;

extern const cof_prior_kind cof_priors[]; /* by cof_prior */

static inline bool cof_prior_is_source(cof_prior prior) { return cof_priors[prior].expect; }

#endif
