/* What the posterior and the term of a gp prior share: its sequences, its kernel's parameters,
 * and a loop over every dimension of every sequence. */
#ifndef COF_MODEL_LATENT_DYNAMICS_H
#define COF_MODEL_LATENT_DYNAMICS_H

#include "runtime/model/latent/chain.h"
#include "runtime/model/latent/sequences.h"
#include "runtime/model/term.h"

enum { COF_SERIES_VECTORS = 4 };

typedef struct {
    cof_context *context;
    const cof_latent *latent;
    long N;
    cof_sequences sequences;
    /* The kernel is `raw` with its variances scaled to sum to 1, jitter included: the maps set
     * the latents' scale, and a white kernel is then the standard normal prior. */
    cof_parameter *raw;
    double *theta;
    cof_chain *chains; /* one a thread */
    double *vectors;   /* [threads, COF_SERIES_VECTORS, longest] */
    double *results;   /* [size, 1 + theta's size] each dimension's value and gradient */
} cof_dynamics;

/* One dimension of one sequence. */
typedef struct {
    long q;
    const long *row; /* [T] */
    const cof_chain *chain;
    cof_chain_job job;                  /* with its times, and nothing else, filled in */
    double *vector[COF_SERIES_VECTORS]; /* [T] scratch */
    double *value, *d_theta;            /* to add to */
} cof_series;

typedef bool cof_series_job(void *closure, const cof_series *series);

cof_status cof_dynamics_init(cof_dynamics *dynamics, const cof_setup *setup);

/* Starting values that suit the means [N,size]. A later start is given `random`. */
cof_status cof_dynamics_start(cof_dynamics *dynamics, const double *mean, cof_random *random);

/* Runs `job` on every series, at the present parameters. Sets `value`, and overwrites d_raw, the
 * gradient with respect to `raw`. Both cover this rank's sequences. */
cof_status cof_dynamics_each(cof_dynamics *dynamics, cof_series_job *job, void *closure,
                             double *value, double *d_raw);

/* Writes the kernel, and what the training rows say of each latent value: a factor
 * exp(shift x - precision x^2 / 2), both [N,size]. */
void cof_dynamics_publish(const cof_dynamics *dynamics, const double *precision,
                          const double *shift, cof_archive *fit);

#endif
