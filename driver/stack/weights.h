/* A stack's weights: on the simplex, with the least squared error of held-out predictions. */
#ifndef DRIVER_STACK_WEIGHTS_H
#define DRIVER_STACK_WEIGHTS_H

#include "driver/stack/forecast.h"

typedef struct {
    const matrix *truth;  /* [N,W] with gaps */
    const double *factor; /* [W] of each output's errors */
    long count;
    const forecast *members; /* [count] of the N rows, each made without that row */
    const long *cluster;     /* [N] below N: rows that may depend on each other */
    uint64_t seed;
} stacking_problem;

/* weights [count], from the listed rows alone. */
cof_status stacking_weights(cof_context *context, const stacking_problem *problem, row_list rows,
                            double *weights);

/* The w [M] on the simplex with the least w'G w, for a positive semidefinite G [M,M]. */
enum { MOST_MEMBERS = 16 };
void least_on_simplex(long M, const double *G, double *w);

#endif
