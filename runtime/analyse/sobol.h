/* How much of a map's output a set of its arguments drives: half the mean squared change in each
 * column's fitted mean when those arguments are shuffled across the training rows. This is the
 * numerator of a total Sobol index. */
#ifndef COF_ANALYSE_SOBOL_H
#define COF_ANALYSE_SOBOL_H

#include "runtime/infer/exemplars/exemplars.h"

/* A node's columns, as shares of variance count them. */
typedef struct {
    double *total, *noise; /* [D] */
    double *weight;        /* [D] 1 / total where each column has a noise of its own, otherwise 1 */
} cof_variances;

typedef struct {
    const cof_map *map;
    cof_context *context;
    double *covariance; /* [K,K] of the arguments: all that a map with a closed form needs */
    long pairs;         /* R, for any other */
    double *X, *other;  /* [R,K] the arguments of two rows */
    double *fitted;     /* [R,D] at X */
    cof_variances columns;
} cof_sobol;

cof_status cof_sobol_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                          const cof_map *map, cof_sobol *spread);

/* Overwrites change [D], for the arguments marked in shuffled [K]. */
cof_status cof_sobol_of(const cof_sobol *spread, const bool *shuffled, double *change);

/* The same for a change of the latents, from some points to as many others. */
cof_status cof_sobol_between(const cof_sobol *spread, const cof_points *from, const cof_points *to,
                             double *change);

/* Each dimension's variance [Q] as relevance counts it; NULL if memory runs out. */
double *cof_sobol_variances(cof_arena *arena, const cof_fit *fit);

/* Counts are taken as log(1 + y), since a few rows hold all the variance of a rate. Converts one
 * row's cells or means [D] and, by the delta method, their variances [D], which may be NULL. */
void cof_stabilise(const cof_node *node, double *mean, double *variance);

#endif
