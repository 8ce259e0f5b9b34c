/* A node's cells on the scale of its link, where least squares gives any map its start. */
#ifndef COF_MODEL_FAMILY_RESPONSE_H
#define COF_MODEL_FAMILY_RESPONSE_H

#include "runtime/model/family/likelihood.h"

/* Sums are over all ranks. */
typedef struct {
    const double *Y;     /* [N,D] the working responses, NaN for a gap; the cells, if normal */
    double *intercept;   /* [D] the f that suits each column's mean */
    double *mean_square; /* [D] of the responses, for numbers; otherwise 1 */
    double *weight;      /* [D] a typical cell's -d2 log p / df^2, at a dispersion of 1 */
    double unit;         /* the mean square of all of them */
} cof_response;

cof_status cof_response_of(cof_arena *arena, const cof_node *node, long N, const double *y,
                           cof_response *response);

#endif
