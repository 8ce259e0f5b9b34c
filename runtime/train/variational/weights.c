/* Expectations under q(W), however its covariances are held. */
#include "runtime/train/variational/state.h"

void cof_vb_sum_covariances(const cof_vb_term *v, const double *weight, double *sum)
{
    const long D = v->D, K = v->K, members = cof_vb_members(v);
    double *scaled = v->small[2];
    if (cof_vb_holds_covariances(v)) {
        for (long i = 0; i < cof_packed(K); i++) {
            const double *entry = v->w.covariance + i * D;
            scaled[i] = weight ? cof_dot(D, weight, entry) : cof_sum(D, entry);
        }
        cof_vb_unpack(K, scaled, sum);
        return;
    }
    const double all = weight ? cof_sum(D, weight) : (double)D;
    for (long k = 0; k < K; k++) {
        const double *spread = v->w.spread + k * members;
        const double total = members == 1 ? all * *spread
                             : weight     ? cof_dot(D, weight, spread)
                                          : cof_sum(D, spread);
        for (long j = 0; j < K; j++) scaled[k * K + j] = total * v->basis[k * K + j];
    }
    cof_gemm(COF_T, COF_N, K, K, K, 1, v->basis, scaled, 0, sum);
}

void cof_vb_summarise(cof_vb_term *v)
{
    cof_vb_sum_covariances(v, NULL, v->second);
    cof_gemm(COF_N, COF_T, v->K, v->K, v->D, 1, v->w.mean, v->w.mean, 1, v->second);
}

/* information = tau_d E w_d w_d'. Covariances that are not held whole are diagonal here. */
static void inform_by_column(cof_vb_term *v)
{
    const long D = v->D;
    for (long i = 0; i < v->size; i++)
        for (long j = 0; j <= i; j++) {
            double *to = v->information + cof_packed_at(i, j) * D;
            const double *gain = v->gain + i * D, *mean = v->w.mean + j * D, *spread = NULL;
            if (i < v->K && cof_vb_holds_covariances(v))
                spread = v->w.covariance + cof_packed_at(i, j) * D;
            else if (i < v->K && i == j && v->prior == COF_LOADINGS_SPARSE)
                spread = v->w.spread + i * D;
#pragma omp simd
            for (long d = 0; d < D; d++) to[d] = gain[d] * mean[d];
            for (long d = 0; spread && d < D; d++) to[d] += v->tau[d] * spread[d];
        }
}

void cof_vb_prepare(cof_vb_term *v)
{
    const long D = v->D, size = v->size;
    if (v->full_noise) cof_gemm(COF_N, COF_N, size, D, D, 1, v->w.mean, v->lambda, 0, v->gain);
    for (long k = 0; k < size && !v->full_noise; k++) {
#pragma omp simd
        for (long d = 0; d < D; d++) v->gain[k * D + d] = v->tau[d] * v->w.mean[k * D + d];
    }
    if (v->by_cell) {
        inform_by_column(v);
        return;
    }
    double *whole = v->small[0], *spread = v->small[1];
    cof_gemm(COF_N, COF_T, size, size, D, 1, v->gain, v->w.mean, 0, whole);
    cof_vb_sum_covariances(v, v->tau, spread);
    for (long k = 0; k < v->K; k++) cof_axpy(v->K, 1, spread + k * v->K, whole + k * size);
    cof_vb_pack(size, whole, v->information);
}

/* to [rows,D] = factors [rows,K] spread. */
static void mix_spreads(const cof_vb_term *v, long rows, const double *factors, double *to)
{
    if (cof_vb_members(v) > 1) {
        cof_gemm(COF_N, COF_N, rows, v->D, v->K, 1, factors, v->w.spread, 0, to);
        return;
    }
    for (long i = 0; i < rows; i++)
        cof_fill(v->D, cof_dot(v->K, factors + i * v->K, v->w.spread), to + i * v->D);
}

void cof_vb_variances(const cof_vb_term *v, double *variance)
{
    const long D = v->D, K = v->K;
    if (cof_vb_holds_covariances(v)) {
        for (long k = 0; k < K; k++)
            cof_copy(D, v->w.covariance + cof_packed_at(k, k) * D, variance + k * D);
        return;
    }
    double *squares = v->small[2];
    for (long k = 0; k < K; k++)
        for (long j = 0; j < K; j++) squares[k * K + j] = cof_square(v->basis[j * K + k]);
    mix_spreads(v, K, squares, variance);
}

static void add_products(long n, double factor, const double *a, const double *b, double *sum)
{
#pragma omp simd
    for (long i = 0; i < n; i++) sum[i] += factor * a[i] * b[i];
}

void cof_vb_uncertainty(const cof_vb_term *v, double *traces)
{
    const long D = v->D, K = v->K;
    if (!v->by_cell) {
        double *gram = v->small[0], *turned = v->small[1], *along = v->small[2];
        cof_vb_unpack(K, v->gram, gram);
        cof_gemm(COF_N, COF_N, K, K, K, 1, v->basis, gram, 0, turned);
        for (long k = 0; k < K; k++) along[k] = cof_dot(K, turned + k * K, v->basis + k * K);
        mix_spreads(v, 1, along, traces);
        return;
    }
    cof_fill(D, 0, traces);
    for (long i = 0; i < K; i++) {
        if (v->prior == COF_LOADINGS_SPARSE)
            add_products(D, 1, v->w.spread + i * D, v->gram + cof_packed_at(i, i) * D, traces);
        for (long j = 0; j <= i && cof_vb_holds_covariances(v); j++) {
            const long at = cof_packed_at(i, j) * D;
            add_products(D, i == j ? 1 : 2, v->w.covariance + at, v->gram + at, traces);
        }
    }
}

void cof_vb_gram_row(const cof_vb_term *v, long k, double *product)
{
    const long D = v->D;
    if (!v->by_cell) {
        double *row = v->small[2];
        for (long j = 0; j < v->size; j++) row[j] = v->gram[cof_packed_at(k, j)];
        cof_gemv(COF_T, v->size, D, 1, v->w.mean, row, 0, product);
        return;
    }
    cof_fill(D, 0, product);
    for (long j = 0; j < v->size; j++)
        add_products(D, 1, v->gram + cof_packed_at(k, j) * D, v->w.mean + j * D, product);
}
