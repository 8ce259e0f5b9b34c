/* A node's weights under `prior = ard`, or with no prior. */
#include "runtime/train/variational/state.h"

/* Weights without a prior are drawn to their last values by this share of their precision, which
 * settles those that the data leave free and cannot lower the bound. */
static const double ANCHOR = 1e-9;

static double anchor_for(double precision) { return ANCHOR * precision + 1e-30; }

cof_gaussians cof_vb_columns(const cof_vb_term *v)
{
    return (cof_gaussians){.size = v->size,
                           .random = v->prior == COF_LOADINGS_FREE ? 0 : v->K,
                           .count = v->D,
                           .precision = v->information,
                           .shift = v->work,
                           .mean = v->w.mean,
                           .covariance = v->w.covariance,
                           .log_det = v->w.log_det,
                           .work = v->small[0]};
}

/* Column d has the precision tau_d gram_d + diag(alpha). */
static bool solve_by_column(cof_vb_term *v)
{
    const long D = v->D;
    const cof_gaussians columns = cof_vb_columns(v);
    for (long i = 0; i < cof_packed(v->size); i++) {
#pragma omp simd
        for (long d = 0; d < D; d++) columns.precision[i * D + d] = v->tau[d] * v->gram[i * D + d];
    }
    for (long k = 0; k < v->size; k++) {
        double *diagonal = columns.precision + cof_packed_at(k, k) * D;
        for (long d = 0; d < D; d++) {
            const double anchor = k < columns.random ? 0 : anchor_for(diagonal[d]);
            diagonal[d] += k < columns.random ? v->alpha[k] : anchor;
            columns.shift[k * D + d] =
                v->tau[d] * v->cross[k * D + d] + anchor * v->w.mean[k * D + d];
        }
    }
    v->loops->solve_columns(&columns);
    v->log_det = cof_sum(D, v->w.log_det);
    return !v->normal || isfinite(v->log_det); /* other columns are put back one by one */
}

/* Columns that are alike share (tau gram + diag(alpha))^-1 = basis' basis. */
static bool factor_alike(cof_vb_term *v)
{
    const long K = v->K;
    cof_vb_unpack(K, v->gram, v->basis);
    cof_scale(K * K, v->tau[0], v->basis);
    for (long k = 0; k < K; k++) v->basis[k * K + k] += v->alpha[k];
    if (!cof_cholesky(K, v->basis)) return false;
    v->log_det = -(double)v->D * cof_cholesky_logdet(K, v->basis);
    cof_lower_inverse(K, v->basis);
    cof_fill(K, 1, v->w.spread);
    return true;
}

/* One basis makes both gram and diag(alpha) diagonal, and so every column's precision. */
static bool factor_by_noise(cof_vb_term *v)
{
    const long D = v->D, K = v->K;
    double *root = v->small[0], *values = v->small[1];
    v->log_det = 0;
    for (long k = 0; k < K; k++) {
        root[k] = 1 / sqrt(v->alpha[k]);
        v->log_det -= (double)D * log(v->alpha[k]);
    }
    cof_vb_unpack(K, v->gram, v->basis);
    for (long i = 0; i < K * K; i++) v->basis[i] *= root[i / K] * root[i % K];
    if (!cof_eigen(K, v->basis, values)) return false;
    for (long i = 0; i < K * K; i++) v->basis[i] *= root[i % K];
    for (long d = 0; d < D; d++) {
        double product = 1;
        for (long k = 0; k < K; k++) {
            product *= v->w.spread[k * D + d] = 1 / (1 + v->tau[d] * fmax(values[k], 0));
            if (product < 1e-200 || k == K - 1) v->log_det += log(product), product = 1;
        }
    }
    return true;
}

/* With C_d the covariance, g the arguments' sums and n their count, the weights are
 * C_d tau_d (cross_d - g b_d), and the intercept b_d solves n b_d = sum y_d - g' weights. */
static void solve_means(cof_vb_term *v, const double *cross, double *mean)
{
    const long D = v->D, K = v->K, members = cof_vb_members(v), stride = members > 1;
    double *g = v->small[0], *turned = v->work, *intercept = mean + K * D, *free = v->column[0];
    cof_gemv(COF_N, K, K, 1, v->basis, v->gram + cof_packed(K), 0, g);
    cof_gemm(COF_N, COF_N, K, D, K, 1, v->basis, cross, 0, turned);
    cof_copy(D, cross + K * D, intercept);
    cof_fill(D, v->gram[cof_packed_at(K, K)], free);
    for (long k = 0; k < K; k++) {
        const double *spread = v->w.spread + k * members;
#pragma omp simd
        for (long d = 0; d < D; d++) {
            const double weight = v->tau[d] * spread[d * stride] * g[k];
            intercept[d] -= weight * turned[k * D + d];
            free[d] -= weight * g[k];
        }
    }
    for (long d = 0; d < D; d++) intercept[d] /= fmax(free[d], 1e-12 * v->rows);
    for (long k = 0; k < K; k++) {
        const double *spread = v->w.spread + k * members;
#pragma omp simd
        for (long d = 0; d < D; d++)
            turned[k * D + d] =
                v->tau[d] * spread[d * stride] * (turned[k * D + d] - g[k] * intercept[d]);
    }
    cof_gemm(COF_T, COF_N, K, D, K, 1, v->basis, turned, 0, mean);
}

/* The prior is the same along any orthonormal axes, and along the noise's own the columns are
 * independent. */
static bool solve_full_noise(cof_vb_term *v)
{
    const long D = v->D;
    cof_copy(D * D, v->lambda, v->axes);
    if (!cof_eigen(D, v->axes, v->tau) || !factor_by_noise(v)) return false;
    cof_gemm(COF_N, COF_T, v->size, D, D, 1, v->cross, v->axes, 0, v->w.mean);
    solve_means(v, v->w.mean, v->gain);
    cof_gemm(COF_N, COF_N, v->size, D, D, 1, v->gain, v->axes, 0, v->w.mean);
    return true;
}

/* Least squares, in which the noise cancels. */
static bool solve_points(cof_vb_term *v)
{
    const long D = v->D, size = v->size;
    double *gram = v->small[0];
    cof_vb_unpack(size, v->gram, gram);
    for (long k = 0; k < size; k++) {
        const double anchor = anchor_for(gram[k * size + k]);
        gram[k * size + k] += anchor;
        cof_scale(D, anchor, v->w.mean + k * D);
    }
    cof_axpy(size * D, 1, v->cross, v->w.mean);
    if (!cof_cholesky(size, gram)) return false;
    cof_cholesky_solve(size, D, gram, v->w.mean);
    return true;
}

static bool solve(cof_vb_term *v)
{
    if (v->by_cell) return solve_by_column(v);
    if (v->prior == COF_LOADINGS_FREE) return solve_points(v);
    if (v->full_noise) return solve_full_noise(v);
    if (!(cof_vb_members(v) == 1 ? factor_alike(v) : factor_by_noise(v))) return false;
    solve_means(v, v->cross, v->w.mean);
    return true;
}

cof_status cof_vb_solve_weights(const cof_variational *q, cof_vb_term *v)
{
    if (v->prior == COF_LOADINGS_SPARSE)
        cof_vb_sparse_solve(v);
    else if (!solve(v))
        return cof_vb_broke(q, v, "loadings");
    return COF_OK;
}

static double best_alpha(const cof_vb_term *v, long k)
{
    return (COF_VB_VAGUE + 0.5 * (double)v->D) /
           (COF_VB_VAGUE * v->unit + 0.5 * v->second[k * v->K + k]);
}

void cof_vb_update_alpha(cof_vb_term *v)
{
    if (v->prior == COF_LOADINGS_SPARSE) cof_vb_sparse_update_alpha(v);
    for (long k = 0; k < v->K && v->prior == COF_LOADINGS_ARD; k++) v->alpha[k] = best_alpha(v, k);
}

/* Updated in turn, alpha and the weights creep towards a switched-off state. Their joint optimum
 * for one argument has a closed form if the columns are alike (Tipping and Faul 2003). */
void cof_vb_foresee_alpha(cof_vb_term *v)
{
    const double D = (double)v->D;
    for (long k = 0; k < v->K; k++) {
        const double *mean = v->w.mean + k * v->D;
        const double square = cof_dot(v->D, mean, mean) / D;
        const double variance = v->second[k * v->K + k] / D - square;
        const double determined = 1 - v->alpha[k] * variance;
        v->boost[k] = 1;
        if (!(determined > 0 && variance > 0)) continue;
        const double excess = square - determined * variance;
        double target = cof_vb_off_precision(v, determined / variance);
        if (excess > 0) target = fmin(target, determined * determined / excess);
        v->boost[k] = target / best_alpha(v, k);
    }
}
