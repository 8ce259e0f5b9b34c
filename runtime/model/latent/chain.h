/* Linear algebra on C = K + diag(noise), where K is a time kernel over one sequence. Sums of
 * Matern, bias and white kernels have a state-space form, and cost time linear in the sequence's
 * length. */
#ifndef COF_MODEL_LATENT_CHAIN_H
#define COF_MODEL_LATENT_CHAIN_H

#include "runtime/kernels/kernel.h"

#define COF_TIME_JITTER 1e-6 /* part of K's diagonal */

/* The gradients of  F = logdet_weight log|C| - y'C^-1 y / 2 + sum_t w_t (C^-1)_tt. */
typedef struct {
    long T;
    const double *time;  /* [T,K] in order */
    const double *noise; /* [T], or NULL for none */
    const double *y, *w; /* [T]; at least one is NULL, which stands for zeros */
    double logdet_weight;

    double logdet;   /* log|C| */
    double *solved;  /* [T] C^-1 y; needed only with y */
    double *d_noise; /* [T] overwritten, or NULL. For log|C| alone it is the diagonal of C^-1. */
    double *d_theta; /* added to, or NULL */
} cof_chain_job;

/* For one thread at a time. It reads the kernel's theta at each call. */
typedef struct {
    cof_covariance covariance;
    long order;      /* of the state, or -1 if the kernel has no state-space form */
    double *scratch; /* for the longest sequence */
} cof_chain;

/* `name` is the latent's, for the message that refuses a sequence too long for its kernel. */
cof_status cof_chain_init(cof_chain *chain, cof_arena *arena, const char *name,
                          const cof_kernel *kernel, long K, const double *theta, long longest);

/* False if C is not positive definite. */
bool cof_chain_run(const cof_chain *chain, cof_chain_job *job);

/* The two forms of cof_chain_run, which tests compare. */
bool cof_chain_dense(const cof_chain *chain, cof_chain_job *job);
bool cof_chain_filter(const cof_chain *chain, cof_chain_job *job);

/* The size of the kernel's state, or -1; and the doubles of scratch that a filter needs a time. */
long cof_filter_order(const cof_kernel *kernel, long K);
long cof_filter_scratch(long order);

#endif
