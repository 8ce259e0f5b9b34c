/* The inner loops over one statement's columns. Generated code fixes K, the number of latents that
 * the statement takes. Columns lie in the vector lanes. */
#ifndef COF_TRAIN_MARGINAL_LOOPS_H
#define COF_TRAIN_MARGINAL_LOOPS_H

#include "runtime/base/simd.h"

/* A statement's D columns of a run of rows with the same gaps. Wide arrays start at its first
 * column, and their rows are `stride` apart. */
typedef struct {
    long D, stride, Q;
    const long *slice; /* [K] which of the Q latents it takes */
    long rows;         /* 0 if the caller multiplies the rows itself, as BLAS does many better */
    double count;      /* the rows of data that the run stands for */
    const double *W;   /* [Q,D] */
    const double *precision; /* [D] 1 / noise variance, or 0 at a gap; NULL for full noise */
    double *scaled;          /* [Q,D] W Psi^-1, which the caller sets for full noise */
    double *residual;        /* [rows,D] */
    double *M, *x;           /* [Q,Q] the posterior's precision, lower half; [Q,rows] its means */
    const double *C;         /* [Q,Q] its covariance */
    double *dW;              /* [Q,D] */
    double *square;          /* [D] sums the squares of Sigma^-1 y */
    double *inverse;         /* [D] sums the diagonal of Sigma^-1 */
} cof_band_work;

COF_INLINE double cof_band_dot(long D, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (long d = 0; d < D; d++) sum += a[d] * b[d];
    return sum;
}

/* M += W Psi^-1 W', and x += W Psi^-1 residual. */
COF_INLINE void cof_band_inform(const cof_band_work *band, long K)
{
    const long D = band->D, stride = band->stride, *slice = band->slice;
    const double *precision = band->precision;
    for (long k = 0; k < K; k++) {
        const long q = slice[k];
        const double *w = band->W + q * stride;
        double *scaled = band->scaled + q * stride;
        if (precision) {
#pragma omp simd
            for (long d = 0; d < D; d++) scaled[d] = w[d] * precision[d];
        }
        for (long j = 0; j < K; j++)
            if (slice[j] <= q)
                band->M[q * band->Q + slice[j]] +=
                    cof_band_dot(D, scaled, band->W + slice[j] * stride);
        for (long n = 0; n < band->rows; n++)
            band->x[q * band->rows + n] += cof_band_dot(D, scaled, band->residual + n * stride);
    }
}

/* Replaces row n's residual r by g = Psi^-1 (r - W'x), adds x g' to dW, and returns g' Psi g. */
COF_INLINE double cof_band_row(const cof_band_work *band, long K, long n)
{
    const long D = band->D, stride = band->stride, *slice = band->slice, rows = band->rows;
    const double *W = band->W, *precision = band->precision, *x = band->x + n;
    double *residual = band->residual + n * stride, *dW = band->dW, *square = band->square;
    double misfit = 0;
#pragma omp simd reduction(+ : misfit)
    for (long d = 0; d < D; d++) {
        double error = residual[d];
#pragma GCC unroll 64
        for (long k = 0; k < K; k++) error -= x[slice[k] * rows] * W[slice[k] * stride + d];
        residual[d] = precision[d] * error;
        square[d] += residual[d] * residual[d];
        misfit += residual[d] * error;
    }
    for (long k = 0; k < K; k++) {
        const double mean = x[slice[k] * rows];
        double *own = dW + slice[k] * stride;
#pragma omp simd
        for (long d = 0; d < D; d++) own[d] += mean * residual[d];
    }
    return misfit;
}

/* For independent noise: the rows' terms, and then those of the posterior's spread,
 * dW -= count C scaled and inverse += count diag(Psi^-1 - scaled' C scaled). Returns the misfit. */
COF_INLINE double cof_band_explain(const cof_band_work *band, long K)
{
    const long D = band->D, stride = band->stride, *slice = band->slice;
    const double *precision = band->precision, *scaled = band->scaled, count = band->count;
    double *inverse = band->inverse, misfit = 0;
    for (long n = 0; n < band->rows; n++) misfit += cof_band_row(band, K, n);
    if (count == 0) return misfit;
#pragma omp simd
    for (long d = 0; d < D; d++) inverse[d] += count * precision[d];
    for (long k = 0; k < K; k++) {
        const double *C = band->C + slice[k] * band->Q, *own = scaled + slice[k] * stride;
        double *dW = band->dW + slice[k] * stride;
#pragma omp simd
        for (long d = 0; d < D; d++) {
            double spread = 0;
#pragma GCC unroll 64
            for (long j = 0; j < K; j++) spread += C[slice[j]] * scaled[slice[j] * stride + d];
            dW[d] -= count * spread;
            inverse[d] -= count * spread * own[d];
        }
    }
    return misfit;
}

#endif
