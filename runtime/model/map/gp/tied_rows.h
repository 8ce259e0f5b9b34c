/* The statistics of a block of tied rows (see tied.h). Psi1 and E are then plain rbf covariances,
 * with the weights a = w / (1 + c w S) for c = 1 and 2, so each is the exponential of one product:
 *
 *     log Psi1[n,m] = sum_q x_nq a_q z_mq - |x_n|_a^2 / 2 - |z_m|_a^2 / 2 + log norm. */
#ifndef COF_MODEL_MAP_GP_TIED_ROWS_H
#define COF_MODEL_MAP_GP_TIED_ROWS_H

#include "runtime/kernels/loops.h"
#include "runtime/model/map/gp/bound.h"
#include "runtime/model/map/gp/inducing.h"

/* One thread's scratch, for at most COF_PSI_ROWS rows. */
typedef struct {
    const cof_inducing *inducing;
    long count, P, width;    /* P is M rounded up to whole vectors */
    const double *S;         /* [K] */
    double *X;               /* [count,K + 2] a row's mean, 1, and its own part of the exponent */
    double *weights;         /* [2,K] the a of Psi1, then of E */
    double *Psi1, *E;        /* [count,P] */
    double *right;           /* [.,P] the right operand of a product, or its result */
    double *points, *by_row; /* [M,.] each point and 1; [count,.] their weighted sums */
} cof_tied_rows;

cof_status cof_tied_rows_init(cof_tied_rows *tied, cof_arena *arena, const cof_inducing *inducing,
                              long width);

/* Computes Psi1 and E of the `count` rows that are listed. */
void cof_tied_rows_load(cof_tied_rows *tied, const cof_rows *rows, long count, const long *listed);

/* Adds to psi0, to Y'Psi1, and to the lower triangle of E'E in place of Psi2. */
void cof_tied_rows_accumulate(cof_tied_rows *tied, const double *Y, const cof_gp_statistics *sums);

/* Adds to the rows' gradients, to dZ [M,K] and to d_theta. It overwrites Psi1 and E. */
void cof_tied_rows_backprop(cof_tied_rows *tied, const cof_rows *rows, const long *listed,
                            const double *Y, const cof_gp_statistics *adjoint, double *dZ,
                            double *d_theta);

#endif
