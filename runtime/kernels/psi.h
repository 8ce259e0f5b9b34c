/* The Psi statistics of a block of rows x_n against M inducing points:
 *
 *     psi0[n] = E k(x_n, x_n),   Psi1[m,n] = E k(x_n, z_m),
 *     Psi2[g,m,m'] = sum_n member[g,n] E k(x_n, z_m) k(x_n, z_m').
 *
 * Rows are points, under any kernel, or N(mean_n, diag variance_n), under a sum of rbf, linear,
 * bias and white. */
#ifndef COF_KERNELS_PSI_H
#define COF_KERNELS_PSI_H

#include "runtime/kernels/loops.h"

/* The linear and bias summands together: l(x, z) = sum_q weights_q x_q z_q + bias. */
typedef struct {
    bool present;
    double bias, d_bias;
    double *weights, *d_weights; /* [K] */
    double *Psi1, *dPsi1;        /* [M,COF_PSI_ROWS] */
    double *H, *U;               /* [M,K] scratch */
} cof_affine;

/* One rbf summand. */
typedef struct {
    cof_kernel_place place;
    double *weights, *d_weights; /* [K], even if they are all one hyperparameter */
    double *Psi1, *dPsi1;        /* [M,COF_PSI_ROWS] */
} cof_bump;

/* For one thread at a time. It reads theta and Z at each load. */
typedef struct {
    cof_covariance covariance;
    long K, M;
    const double *Z;
    bool uncertain;

    /* The loaded rows. */
    long count, stride; /* the rows of Psi1 and dPsi1 are `stride` apart */
    double *psi0;       /* [count] */
    double *Psi1;       /* [M,stride] */

    /* The caller fills these after loading. */
    double *member; /* [groups,COF_PSI_ROWS] */
    double *d_psi0; /* [count] */
    double *dPsi1;  /* [M,stride]; backprop overwrites it */

    const double *points;  /* [count,K] the loaded means */
    double *wide, *square; /* [M,COF_PSI_ROWS] and [M,M] scratch */
    cof_psi_job job;
    double *lanes; /* [4,K,COF_PSI_ROWS] the job's means and variances, and their gradients */
    double *padded_Z, *zeros;
    long bump_count;
    cof_bump *bumps;
    cof_affine affine;
} cof_psi;

/* Backprop adds to these. Any may be NULL. */
typedef struct {
    double *value;               /* [count] each row's share of the sum of adjoint * statistic */
    double *d_mean, *d_variance; /* [count,K] */
    double *dZ;                  /* [M,K] */
    double *d_theta;
} cof_psi_gradients;

/* Whether the kernel was compiled to take uncertain rows. */
bool cof_kernel_takes_variances(const cof_kernel *kernel);

/* The most that any call will have. With no groups there is no Psi2. */
typedef struct {
    long rows, groups;
    bool uncertain;
} cof_psi_needs;

cof_status cof_psi_init(cof_psi *psi, cof_arena *arena, const cof_kernel *kernel, long K,
                        const double *theta, long M, const double *Z, cof_psi_needs needs);

/* Computes psi0 and Psi1 of at most COF_PSI_ROWS rows [count,K], which must stay in place. */
void cof_psi_load(cof_psi *psi, long count, const double *mean, const double *variance);

/* Adds to the lower triangles of Psi2 [groups,M,M], and leaves the upper ones undefined. */
void cof_psi2_add(cof_psi *psi, long groups, double *Psi2);

/* From d_psi0, dPsi1 and dPsi2 [groups,M,M], which is full and symmetric. */
void cof_psi_backprop(cof_psi *psi, long groups, const double *dPsi2, const cof_psi_gradients *out);

/* For affine.c and psi.c: to [M,stride] (+)= from [M,stride], each row n times member[group,n]. */
static inline void cof_psi_mask(const cof_psi *psi, long group, double factor, const double *from,
                                double keep, double *to)
{
    const double *member = psi->member + group * COF_PSI_ROWS;
    for (long m = 0; m < psi->M; m++, from += psi->stride, to += psi->stride) {
#pragma omp simd
        for (long n = 0; n < psi->count; n++)
            to[n] = factor * member[n] * from[n] + (keep == 0 ? 0 : keep * to[n]);
    }
}

#endif
