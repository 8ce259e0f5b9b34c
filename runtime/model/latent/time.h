/* A fitted gp prior, for queries. Evidence about a latent value x is a factor
 * exp(shift x - precision x^2 / 2). All dimensions of the block share the kernel. */
#ifndef COF_MODEL_LATENT_TIME_H
#define COF_MODEL_LATENT_TIME_H

#include "runtime/base/random.h"
#include "runtime/model/latent/chain.h"
#include "runtime/model/latent/sequences.h"
#include "runtime/model/node.h"

typedef struct {
    const cof_latent *latent;
    long K;              /* columns of the time input */
    const double *theta; /* the kernel's; k(t, t) + COF_TIME_JITTER is 1 if it is stationary */

    /* The N training rows. Smoothing their evidence gives their posterior again. */
    long N;
    const double *time;              /* [N,K] */
    const double *sequence;          /* [N] the group of the `by` input, plus 1 */
    const double *precision, *shift; /* [N,size] */
} cof_time_fit;

cof_status cof_time_open(cof_arena *arena, const cof_latent *latent, const cof_coding *coding,
                         cof_archive *fit, cof_time_fit *prior);

/* One dimension of one sequence, at T times in order; they may tie. */
typedef struct {
    long T;
    const double *time;              /* [T,K] */
    const double *precision, *shift; /* [T]; a precision may be 0 */
    double *mean, *variance;         /* [T] the marginals of prior times evidence */
    double log_normaliser;           /* log of its integral */
} cof_smoothing;

/* Scratch for one thread, for sequences of up to `longest` times. */
typedef struct {
    cof_chain chain;
    double *vectors;
} cof_smoother;

cof_status cof_smoother_init(cof_smoother *smoother, cof_arena *arena, const cof_time_fit *prior,
                             long longest);

/* Each is false if the kernel is not positive definite, as only a damaged fit's can be. */
bool cof_smooth(const cof_smoother *smoother, cof_smoothing *series);
/* x [T,size]: a draw from the prior at times [T,K]. Its cost is cubic in T. */
cof_status cof_time_draw(const cof_time_fit *prior, cof_context *context, cof_random *random,
                         long T, const double *time, double *x);

#endif
