/* A sequence as a hidden Markov chain over the exemplars, whose state moves as the
 * training rows did. Neighbouring frames then settle which mode each frame is in. */
#ifndef COF_INFER_EXEMPLARS_HMM_H
#define COF_INFER_EXEMPLARS_HMM_H

#include "runtime/infer/exemplars/exemplars.h"

/* The block whose time orders the chain, or NULL: the fit must be curved, and time one column. */
const cof_latent *cof_hmm_latent(const cof_fit *fit);

/* Writes the exemplars' velocities and the usual interval between training rows to the fit. */
cof_status cof_hmm_prepare(const cof_fit *fit);

/* One step takes the usual interval. Exemplar a leads to those that are nearest to it after it has
 * moved half a step on and they half a step back. */
typedef struct {
    long A, near;
    double interval;
    int *next;           /* [A,near] */
    double *gap;         /* [A,near] squared distances, in units of a usual step */
    double *probability; /* [A,near] */
} cof_hmm;

/* It leads to no exemplar that is marked in barred [A], which may be NULL. */
cof_status cof_hmm_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                        const bool *barred, cof_hmm *hmm);

/* Sets the probabilities: a step strays with this variance, in the units of `gap`. */
void cof_hmm_tune(cof_hmm *hmm, double straying);

/* Replaces the log weights [T,A] of T rows, at times [T] in order, by their weights given all. */
cof_status cof_hmm_smooth(const cof_hmm *hmm, cof_context *context, long T, const double *time,
                          double *weight);

#endif
