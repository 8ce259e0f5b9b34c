/* A fixed read-out of features: logistic regression for labels, least squares for numbers. Each
 * weight has a standard normal prior. */
#ifndef COF_TRAIN_REGRESSION_H
#define COF_TRAIN_REGRESSION_H

#include "runtime/base/status.h"

typedef struct {
    long N, K;
    long L;          /* levels; 0 for numbers */
    const double *X; /* [N,K] this rank's rows; the last column holds ones */
    const double *y; /* [N] a level or a number; NaN for a gap */
} cof_glm;

/* The most probable weights W [max(L,1), K]. */
cof_status cof_regress(cof_context *context, const cof_glm *problem, double *W);

#endif
