/* The inner loops over one node's columns. Generated code fixes K, the number of latents that
 * the node takes. Columns lie in the vector lanes. */
#ifndef COF_TRAIN_MARGINAL_LOOPS_H
#define COF_TRAIN_MARGINAL_LOOPS_H

#include "runtime/base/simd.h"

/* A node's D columns of a run of rows with the same gaps. Wide arrays start at its first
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
} cof_term_work;

COF_INLINE double cof_term_dot(long D, const double *a, const double *b)
{
    double sum = 0;
#pragma omp simd reduction(+ : sum)
    for (long d = 0; d < D; d++) sum += a[d] * b[d];
    return sum;
}

/* M += W Psi^-1 W', and x += W Psi^-1 residual. */
COF_INLINE void cof_term_inform(const cof_term_work *term, long K)
{
    const long D = term->D, stride = term->stride, *slice = term->slice;
    const double *precision = term->precision;
    for (long k = 0; k < K; k++) {
        const long q = slice[k];
        const double *w = term->W + q * stride;
        double *scaled = term->scaled + q * stride;
        if (precision) {
#pragma omp simd
            for (long d = 0; d < D; d++) scaled[d] = w[d] * precision[d];
        }
        for (long j = 0; j < K; j++)
            if (slice[j] <= q)
                term->M[q * term->Q + slice[j]] +=
                    cof_term_dot(D, scaled, term->W + slice[j] * stride);
        for (long n = 0; n < term->rows; n++)
            term->x[q * term->rows + n] += cof_term_dot(D, scaled, term->residual + n * stride);
    }
}

/* Replaces row n's residual r by g = Psi^-1 (r - W'x), adds x g' to dW, and returns g' Psi g. */
COF_INLINE double cof_term_row(const cof_term_work *term, long K, long n)
{
    const long D = term->D, stride = term->stride, *slice = term->slice, rows = term->rows;
    const double *W = term->W, *precision = term->precision, *x = term->x + n;
    double *residual = term->residual + n * stride, *dW = term->dW, *square = term->square;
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
COF_INLINE double cof_term_explain(const cof_term_work *term, long K)
{
    const long D = term->D, stride = term->stride, *slice = term->slice;
    const double *precision = term->precision, *scaled = term->scaled, count = term->count;
    double *inverse = term->inverse, misfit = 0;
    for (long n = 0; n < term->rows; n++) misfit += cof_term_row(term, K, n);
    if (count == 0) return misfit;
#pragma omp simd
    for (long d = 0; d < D; d++) inverse[d] += count * precision[d];
    for (long k = 0; k < K; k++) {
        const double *C = term->C + slice[k] * term->Q, *own = scaled + slice[k] * stride;
        double *dW = term->dW + slice[k] * stride;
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
