/* The Dirichlet prior of the documents' shares: alpha [C,K], a row for each class, fitted to the
 * documents. With several classes, alpha has a prior of its own,
 *
 *     log p(alpha) = -strength sum_k 4 H_k (1 - H_k),
 *
 * where H_k, from 0 to 1, is the entropy of topic k's mean share over the classes. It is highest
 * for a topic that belongs to one class, or to all alike. */
#ifndef COF_TRAIN_TOPICS_PRIOR_H
#define COF_TRAIN_TOPICS_PRIOR_H

#include "runtime/base/memory.h"

typedef struct {
    long C, K;
    double strength;
    const double *rows;       /* [C] documents in each class */
    const double *log_shares; /* [C,K] sums of E log share over them */
} cof_share_evidence;

/* E log p(shares | alpha) + log p(alpha). Overwrites gradient [C,K] with its derivatives. */
double cof_share_prior_value(const cof_share_evidence *evidence, const double *alpha,
                             double *gradient);

/* Raises that value, in at most `steps` steps. */
cof_status cof_share_prior_improve(cof_context *context, const cof_share_evidence *evidence,
                                   long steps, double *alpha);

/* The class, from 0, that has most of topic k if its entropy is below one half; otherwise -1. */
long cof_topic_owner(long C, long K, const double *alpha, long k);

#endif
