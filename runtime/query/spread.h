/* How much of a map's output a set of its arguments drives: half the mean squared change in each
 * column's fitted mean when those arguments are shuffled across the training rows. This is the
 * numerator of a total Sobol index. */
#ifndef COF_QUERY_SPREAD_H
#define COF_QUERY_SPREAD_H

#include "runtime/query/exemplars.h"

typedef struct {
    const cof_map *map;
    cof_context *context;
    double *covariance; /* [K,K] of the arguments: all that a linear normal map needs */
    long pairs;         /* R, for any other */
    double *X, *other;  /* [R,K] the arguments of two rows */
    double *fitted;     /* [R,D] at X */
} cof_spread;

/* `variance` [Q] is each latent dimension's, over the training rows. */
cof_status cof_spread_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                           const cof_map *map, const double *variance, cof_spread *spread);

/* Overwrites change [D], for the arguments marked in shuffled [K]. */
cof_status cof_spread_of(const cof_spread *spread, const bool *shuffled, double *change);

/* Each dimension's variance [Q] as relevance counts it; NULL if memory runs out. */
double *cof_spread_variances(cof_arena *arena, const cof_fit *fit);

#endif
