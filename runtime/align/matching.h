/* The posterior over partial matchings of A rows to B >= A others.
 *
 * A matching's weight is the product, over its pairs, of an activity z times the pair's likelihood
 * ratio p(a, b) / p(a) p(b). The marginals are approximated by Sinkhorn's scaling, with slack for
 * rows that stay alone: P_ij = z LR_ij r_i c_j, where r_i and c_j are the probabilities of that. */
#ifndef COF_ALIGN_MATCHING_H
#define COF_ALIGN_MATCHING_H

#include "runtime/model/model.h"

#define COF_USUAL_SHARE 0.9 /* of the rows in no known pair that have a partner */
#define COF_HOPELESS 0.25   /* below this sharpness, rows cannot be told from their neighbours */

typedef struct {
    long A, B;
    const long *known; /* [A] the column with the same id, or COF_NONE */
    long *owner;       /* [B] the reverse */
    long known_count;
    double doubt; /* the prior probability that a known pair is wrong */

    double *P;     /* [A,B] log likelihood ratios before a solution, and probabilities after */
    double *alone; /* [A] r */
    double *c;     /* [B] kept from one solution to start the next */
    double *work;  /* [A + B] */
} cof_matching;

cof_status cof_matching_open(cof_arena *arena, long A, long B, const long *known, double doubt,
                             cof_matching *matching);

/* Forgets the last solution. */
void cof_matching_reset(cof_matching *matching);

/* Sets P_ij = x_i' y_j, for x [A,W] and y [B,W], in the rows whose group [A] is `chosen`. */
cof_status cof_matching_score(cof_context *context, const cof_matching *matching, long W,
                              const double *x, const double *y, const long *group, long chosen);

/* The z at which ratios of 1 give this share of the rows in question a partner. */
double cof_matching_activity(const cof_matching *matching, double share);

/* Under doubt, two rows that have each other's partners are as likely as one stray row. So
 * Sinkhorn's scaling, which sees no such thing, makes every stray likelier by this, and sampling
 * takes it back from those that are neither a swap nor a pair whose rows both stay alone. */
double cof_matching_swap_bonus(const cof_matching *matching);

/* From log ratios to probabilities, at the usual share. */
void cof_matching_solve(cof_matching *matching, long iterations);

/* The mean, over the rows in question that have a partner, of their largest probability. */
double cof_matching_sharpness(const cof_matching *matching);

#endif
