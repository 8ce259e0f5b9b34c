/* The inner loops over one node's columns. Generated code fixes K, the number of latents that
 * the node takes. Columns lie in the vector lanes. */
#ifndef COF_TRAIN_MARGINAL_LOOPS_H
#define COF_TRAIN_MARGINAL_LOOPS_H

#include "runtime/base/simd.h"

/* A node's D columns of a run of rows with the same gaps. Wide arrays start at its first
 * column, and their rows are `stride` apart. */
typedef struct {
    long D, stride, Q;
    const long *slice;       /* [K] which of the Q latents it takes */
    long rows;               /* 0 if the caller multiplies the rows itself */
    double count;            /* the rows of data that the run stands for */
    const double *W;         /* [Q,D] */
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

COF_INLINE cof_vec cof_term_load(const double *x)
{
    cof_vec loaded;
    __builtin_memcpy(&loaded, x, sizeof loaded);
    return loaded;
}

/* Rows are taken this many at a time, so that they share each load of a weight. BLAS is half as
 * fast on products so thin, as it copies the residuals for each. */
enum { COF_TERM_TILE = 4 };

/* sums [T] += the products of `a` with T rows. */
COF_INLINE void cof_term_dots(long D, const double *a, const double *rows, long stride, long T,
                              double *sums)
{
    cof_vec partial[2][COF_TERM_TILE] = {0};
    long d = 0;
    for (; d + 2L * COF_LANES <= D; d += 2L * COF_LANES)
        COF_EACH(half, 2) {
            const long at = d + half * COF_LANES;
            COF_EACH(t, T)
                partial[half][t] += cof_term_load(a + at) * cof_term_load(rows + t * stride + at);
        }
    COF_EACH(t, T)
        sums[t] += cof_vec_sum(partial[0][t] + partial[1][t]) +
                   cof_term_dot(D - d, a + d, rows + t * stride + d);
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
    }
    long n = 0;
    for (; n + COF_TERM_TILE <= term->rows; n += COF_TERM_TILE)
        for (long k = 0; k < K; k++)
            cof_term_dots(D, term->scaled + slice[k] * stride, term->residual + n * stride, stride,
                          COF_TERM_TILE, term->x + slice[k] * term->rows + n);
    for (; n < term->rows; n++)
        for (long k = 0; k < K; k++)
            term->x[slice[k] * term->rows + n] +=
                cof_term_dot(D, term->scaled + slice[k] * stride, term->residual + n * stride);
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

/* The same for a tile of rows from n on. */
COF_INLINE double cof_term_tile(const cof_term_work *term, long K, long n)
{
    const long D = term->D, stride = term->stride, *slice = term->slice;
    const double *W = term->W, *precision = term->precision;
    double *r0 = term->residual + n * stride, *r1 = r0 + stride, *r2 = r1 + stride,
           *r3 = r2 + stride;
    double *square = term->square, misfit = 0, x[K + 1][COF_TERM_TILE];
    for (long k = 0; k < K; k++)
        for (long t = 0; t < COF_TERM_TILE; t++) x[k][t] = term->x[slice[k] * term->rows + n + t];
#pragma omp simd reduction(+ : misfit)
    for (long d = 0; d < D; d++) {
        double e0 = r0[d], e1 = r1[d], e2 = r2[d], e3 = r3[d];
#pragma GCC unroll 64
        for (long k = 0; k < K; k++) {
            const double w = W[slice[k] * stride + d];
            e0 -= x[k][0] * w, e1 -= x[k][1] * w, e2 -= x[k][2] * w, e3 -= x[k][3] * w;
        }
        const double p = precision[d], errors = (e0 * e0 + e1 * e1) + (e2 * e2 + e3 * e3);
        r0[d] = p * e0, r1[d] = p * e1, r2[d] = p * e2, r3[d] = p * e3;
        square[d] += p * p * errors;
        misfit += p * errors;
    }
    for (long k = 0; k < K; k++) {
        const double x0 = x[k][0], x1 = x[k][1], x2 = x[k][2], x3 = x[k][3];
        double *own = term->dW + slice[k] * stride;
#pragma omp simd
        for (long d = 0; d < D; d++)
            own[d] += (x0 * r0[d] + x1 * r1[d]) + (x2 * r2[d] + x3 * r3[d]);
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
    long n = 0;
    for (; n + COF_TERM_TILE <= term->rows; n += COF_TERM_TILE) misfit += cof_term_tile(term, K, n);
    for (; n < term->rows; n++) misfit += cof_term_row(term, K, n);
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
