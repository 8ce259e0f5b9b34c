/* E log p(y | W x + b) for a block of rows, and its gradients: shared by the fitted map and by
 * the term that trains it. x and W's entries are independent normals. */
#ifndef COF_MODEL_MAP_LINEAR_EXPECT_H
#define COF_MODEL_MAP_LINEAR_EXPECT_H

#include "runtime/model/map/linear/map.h"

/* Scratch for one thread, and for blocks of up to `block` rows. */
typedef struct {
    long K, D;
    double *W2;                              /* [D,K] the squares of W's means */
    double *x2, *d_x2;                       /* [block,K] E x^2 */
    double *f_mean, *f_variance;             /* [block,D] */
    double *d_f_mean, *d_f_variance;         /* [block,D] */
    double *d_W2;                            /* [D,K] */
    double *precision, *packed, *PW, *total; /* full noise: [D,D], [D,D], [D,K], [K + D] */
} cof_linear_work;

cof_status cof_linear_work_init(cof_linear_work *work, cof_arena *arena, const cof_node *node,
                                long block);

/* Gradients that add up over rows. */
typedef struct {
    double *loadings, *intercept, *variance; /* shaped as the weights */
    double *noise;                           /* [D], or [D,D] if the noise is full */
} cof_linear_gradient;

/* f_mean and f_variance [count,D]; the latter may be NULL. */
void cof_linear_moments(const cof_linear_weights *weights, const cof_rows *rows,
                        cof_linear_work *work, double *f_mean, double *f_variance);

/* Sets value [count]. If rows->d_mean is set, overwrites the rows' gradients, and adds to `sums`
 * unless that is NULL. False if the full noise of some row's observed cells is singular. */
bool cof_linear_expect(const cof_linear_weights *weights, const cof_likelihood *likelihood,
                       const cof_rows *rows, cof_linear_work *work, double *value,
                       const cof_linear_gradient *sums);

#endif
