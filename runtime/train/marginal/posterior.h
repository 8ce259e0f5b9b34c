/* A normal posterior over a few latents. Generated code fixes Q, which unrolls these loops: at
 * such sizes a call of LAPACK costs more than its arithmetic. */
#ifndef COF_TRAIN_MARGINAL_POSTERIOR_H
#define COF_TRAIN_MARGINAL_POSTERIOR_H

#include "runtime/base/simd.h"

#include <math.h>
#include <stdbool.h>

/* Replaces the lower triangle of M [Q,Q] by L, where M = L L'. */
static inline bool cof_small_cholesky(long Q, double *M, double *logdet)
{
    *logdet = 0;
    for (long i = 0; i < Q; i++)
        for (long j = 0; j <= i; j++) {
            double rest = M[i * Q + j];
            for (long k = 0; k < j; k++) rest -= M[i * Q + k] * M[j * Q + k];
            if (j == i && !(rest > 0)) return false;
            if (j == i) *logdet += log(rest);
            M[i * Q + j] = j == i ? sqrt(rest) : rest / M[j * Q + j];
        }
    return true;
}

/* B [Q,width] = (L L')^-1 B. */
static inline void cof_small_solve(long Q, long width, const double *L, double *B)
{
    for (long i = 0; i < Q; i++) {
        const double inverse = 1 / L[i * Q + i];
#pragma omp simd
        for (long n = 0; n < width; n++) {
            double rest = B[i * width + n];
            for (long k = 0; k < i; k++) rest -= L[i * Q + k] * B[k * width + n];
            B[i * width + n] = rest * inverse;
        }
    }
    for (long i = Q - 1; i >= 0; i--) {
        const double inverse = 1 / L[i * Q + i];
#pragma omp simd
        for (long n = 0; n < width; n++) {
            double rest = B[i * width + n];
            for (long k = i + 1; k < Q; k++) rest -= L[k * Q + i] * B[k * width + n];
            B[i * width + n] = rest * inverse;
        }
    }
}

/* From the precision M [Q,Q], which is destroyed: C [Q,Q] = M^-1, x [Q,rows] = M^-1 x, and log |M|.
 * The means are solved for, as multiplying by C would lose them where a noise is near zero. */
static inline bool cof_small_posterior(long Q, long rows, double *M, double *x, double *C,
                                       double *logdet)
{
    if (!cof_small_cholesky(Q, M, logdet)) return false;
    for (long i = 0; i < Q * Q; i++) C[i] = i % (Q + 1) == 0;
    cof_small_solve(Q, Q, M, C);
    cof_small_solve(Q, rows, M, x);
    return true;
}

#endif
