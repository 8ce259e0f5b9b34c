/* With x ~ N(mu, S) and W's entries of variance V:
 *     E f = W mu + b,    Var f = (W o W) S + V (mu o mu + S). */
#include "runtime/model/map/linear/expect.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/gaps.h"

#include <math.h>

cof_status cof_linear_work_init(cof_linear_work *work, cof_arena *arena, const cof_node *node,
                                long block)
{
    const long K = node->K, D = node->D;
    *work = (cof_linear_work){.K = K, .D = D};
    work->W2 = cof_doubles(arena, D * K);
    work->d_W2 = cof_doubles(arena, D * K);
    work->x2 = cof_doubles(arena, block * K);
    work->d_x2 = cof_doubles(arena, block * K);
    work->f_mean = cof_doubles(arena, block * D);
    work->f_variance = cof_doubles(arena, block * D);
    work->d_f_mean = cof_doubles(arena, block * D);
    work->d_f_variance = cof_doubles(arena, block * D);
    if (node->spec->noise == COF_NOISE_FULL) {
        work->precision = cof_doubles(arena, D * D);
        work->packed = cof_doubles(arena, D * D);
        work->PW = cof_doubles(arena, D * K);
        work->total = cof_doubles(arena, K + D);
    }
    return cof_arena_status(arena);
}

/* The mean, and the part of the variance that comes from W. */
static void moments_given_x(const cof_linear_weights *weights, const cof_rows *rows,
                            cof_linear_work *work, double *f_mean, double *f_variance)
{
    const long K = work->K, D = work->D, count = rows->count;
    for (long n = 0; n < count; n++) cof_copy(D, weights->intercept, f_mean + n * D);
    cof_gemm(COF_N, COF_T, count, D, K, 1, rows->mean, weights->loadings, 1, f_mean);
    if (!f_variance) return;
    cof_fill(count * D, 0, f_variance);
    if (!weights->variance) return;
    for (long i = 0; i < count * K; i++)
        work->x2[i] = cof_square(rows->mean[i]) + (rows->variance ? rows->variance[i] : 0);
    cof_gemm(COF_N, COF_T, count, D, K, 1, work->x2, weights->variance, 0, f_variance);
}

void cof_linear_moments(const cof_linear_weights *weights, const cof_rows *rows,
                        cof_linear_work *work, double *f_mean, double *f_variance)
{
    const long K = work->K, D = work->D;
    moments_given_x(weights, rows, work, f_mean, f_variance);
    if (!f_variance || !rows->variance) return;
    for (long i = 0; i < D * K; i++) work->W2[i] = cof_square(weights->loadings[i]);
    cof_gemm(COF_N, COF_T, rows->count, D, K, 1, rows->variance, work->W2, 1, f_variance);
}

/* The chain rule through moments_given_x. It adds to the rows' gradients. */
static void backprop_given_x(const cof_linear_weights *weights, const cof_rows *rows,
                             cof_linear_work *work, const cof_linear_gradient *sums)
{
    const long K = work->K, D = work->D, count = rows->count;
    cof_gemm(COF_N, COF_N, count, K, D, 1, work->d_f_mean, weights->loadings, 1, rows->d_mean);
    if (sums) {
        cof_gemm(COF_T, COF_N, D, K, count, 1, work->d_f_mean, rows->mean, 1, sums->loadings);
        for (long n = 0; n < count; n++) cof_axpy(D, 1, work->d_f_mean + n * D, sums->intercept);
    }
    if (!weights->variance) return;
    cof_gemm(COF_N, COF_N, count, K, D, 1, work->d_f_variance, weights->variance, 0, work->d_x2);
    for (long i = 0; i < count * K; i++) rows->d_mean[i] += 2 * rows->mean[i] * work->d_x2[i];
    if (rows->d_variance) cof_axpy(count * K, 1, work->d_x2, rows->d_variance);
    if (sums)
        cof_gemm(COF_T, COF_N, D, K, count, 1, work->d_f_variance, work->x2, 1, sums->variance);
}

/* Cells that are independent given f. */
static void expect_cells(const cof_linear_weights *weights, const cof_likelihood *likelihood,
                         const cof_rows *rows, cof_linear_work *work, double *value,
                         const cof_linear_gradient *sums)
{
    const long K = work->K, D = work->D, count = rows->count;
    cof_linear_moments(weights, rows, work, work->f_mean, work->f_variance);
    for (long n = 0; n < count; n++) {
        const cof_cells cells = {rows->y + n * D,
                                 work->f_mean + n * D,
                                 work->f_variance + n * D,
                                 work->d_f_mean + n * D,
                                 work->d_f_variance + n * D,
                                 .d_dispersion = sums ? sums->noise : NULL};
        const cof_likelihood own = cof_likelihood_at(likelihood, rows->offsets, n);
        value[n] = cof_likelihood_expect_cells(&own, &cells);
    }
    if (!rows->d_mean || !rows->variance) return;
    if (rows->d_variance)
        cof_gemm(COF_N, COF_N, count, K, D, 1, work->d_f_variance, work->W2, 0, rows->d_variance);
    if (!sums) return;
    cof_gemm(COF_T, COF_N, D, K, count, 1, work->d_f_variance, rows->variance, 0, work->d_W2);
    for (long i = 0; i < D * K; i++) sums->loadings[i] += 2 * weights->loadings[i] * work->d_W2[i];
}

/* precision = the inverse noise covariance of y's observed cells, with zeros for the others.
 * `constant` is log |2 pi covariance|. */
static bool invert_observed(const double *covariance, const double *y, cof_linear_work *work,
                            double *constant)
{
    const long D = work->D;
    long observed = 0, at = 0;
    for (long d = 0; d < D; d++) observed += !isnan(y[d]);
    for (long i = 0; i < D * D; i++)
        if (!isnan(y[i / D]) && !isnan(y[i % D])) work->packed[at++] = covariance[i];
    if (!cof_invert_spd(observed, work->packed, constant)) return false;
    *constant += (double)observed * COF_LOG_2PI;
    at = 0;
    for (long i = 0; i < D * D; i++)
        work->precision[i] = isnan(y[i / D]) || isnan(y[i % D]) ? 0 : work->packed[at++];
    return true;
}

/* For rows first .. end - 1, which share the precision P and have u = P (y - E f):
 *     d noise = (sum u u' + P (W S W' + diag v) P - count P) / 2,   d W = -P W S,
 * where S and v, the variance that comes from W, are summed over the rows. */
static void add_full_gradient(const cof_rows *rows, long first, long end, cof_linear_work *work,
                              const cof_linear_gradient *sums)
{
    const long K = work->K, D = work->D;
    const double *P = work->precision;
    double *S = work->total, *v = work->total + K;
    cof_fill(K + D, 0, work->total);
    for (long n = first; n < end; n++) {
        if (rows->variance) cof_axpy(K, 1, rows->variance + n * K, S);
        cof_axpy(D, 1, work->f_variance + n * D, v);
    }
    cof_syrk(COF_T, D, end - first, 0.5, work->d_f_mean + first * D, 1, sums->noise);
    cof_axpy(D * D, -0.5 * (double)(end - first), P, sums->noise);
    for (long i = 0; i < D * K; i++) work->d_W2[i] = work->PW[i] * S[i % K];
    cof_axpy(D * K, -1, work->d_W2, sums->loadings);
    cof_gemm(COF_N, COF_T, D, D, K, 0.5, work->d_W2, work->PW, 1, sums->noise);
    for (long i = 0; i < D * D; i++) work->packed[i] = P[i] * v[i % D];
    cof_gemm(COF_N, COF_N, D, D, D, 0.5, work->packed, P, 1, sums->noise);
}

/* -2 value = constant + r'P r + sum_d P_dd v_d + sum_k S_k w_k'P w_k, with r = y - E f. */
static double expect_full_row(const double *W, const cof_rows *rows, long n, cof_linear_work *work)
{
    const long K = work->K, D = work->D;
    const double *y = rows->y + n * D;
    double *r = work->f_mean + n * D, *u = work->d_f_mean + n * D,
           *half = work->d_f_variance + n * D;
    for (long d = 0; d < D; d++) {
        r[d] = isnan(y[d]) ? 0 : y[d] - r[d];
        half[d] = -0.5 * work->precision[d * D + d];
    }
    cof_gemv(COF_N, D, D, 1, work->precision, r, 0, u);
    double value = -0.5 * cof_dot(D, r, u) + cof_dot(D, half, work->f_variance + n * D);
    for (long k = 0; rows->variance && k < K; k++) {
        double slope = 0;
        for (long d = 0; d < D; d++) slope -= 0.5 * W[d * K + k] * work->PW[d * K + k];
        value += slope * rows->variance[n * K + k];
        if (rows->d_variance) rows->d_variance[n * K + k] = slope;
    }
    return value;
}

/* Full noise: one inverse for each run of rows with the same gaps. */
static bool expect_full(const cof_linear_weights *weights, const double *covariance,
                        const cof_rows *rows, cof_linear_work *work, double *value,
                        const cof_linear_gradient *sums)
{
    const long K = work->K, D = work->D;
    moments_given_x(weights, rows, work, work->f_mean, work->f_variance);
    for (long first = 0, end = 0; first < rows->count; first = end) {
        const double *y = rows->y + first * D;
        double constant = 0;
        if (!invert_observed(covariance, y, work, &constant)) return false;
        cof_gemm(COF_N, COF_N, D, K, D, 1, work->precision, weights->loadings, 0, work->PW);
        for (end = first; end < rows->count && cof_same_gaps(D, y, rows->y + end * D); end++)
            value[end] = expect_full_row(weights->loadings, rows, end, work) - 0.5 * constant;
        if (sums) add_full_gradient(rows, first, end, work, sums);
    }
    return true;
}

bool cof_linear_expect(const cof_linear_weights *weights, const cof_likelihood *likelihood,
                       const cof_rows *rows, cof_linear_work *work, double *value,
                       const cof_linear_gradient *sums)
{
    if (rows->d_mean) cof_fill(rows->count * work->K, 0, rows->d_mean);
    if (rows->d_variance) cof_fill(rows->count * work->K, 0, rows->d_variance);
    if (!likelihood->noise_covariance)
        expect_cells(weights, likelihood, rows, work, value, sums);
    else if (!expect_full(weights, likelihood->noise_covariance, rows, work, value, sums))
        return false;
    if (rows->d_mean) backprop_given_x(weights, rows, work, sums);
    return true;
}
