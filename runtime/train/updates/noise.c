/* The posterior of a normal statement's noise, and with it the statement's expected log density. */
#include "runtime/base/special.h"
#include "runtime/train/updates/state.h"

/* Shares of a column's variance: the least noise, and the inverse Wishart prior's mean. */
static const double NOISE_FLOOR = 1e-6, WISHART_MEAN = 0.01;

double cof_vb_gamma_bound(const cof_vb_view *v, double n, double square, double precision)
{
    const double shape = COF_VB_VAGUE + 0.5 * n, prior_rate = COF_VB_VAGUE * v->unit;
    return COF_VB_VAGUE * log(prior_rate) - cof_log_gamma(COF_VB_VAGUE) + cof_log_gamma(shape) +
           shape * (1 + log(precision / shape)) - precision * (prior_rate + 0.5 * square);
}

/* work [size,D] = gram mean - 2 cross, so that a column's residual is y'y + mean' work. */
static void measure_misfit(const cof_vb_view *v)
{
    const long D = v->D, size = v->size;
    if (v->by_cell) {
        for (long k = 0; k < size; k++) cof_vb_gram_row(v, k, v->work + k * D);
    } else {
        cof_vb_unpack(size, v->gram, v->small[0]);
        cof_gemm(COF_N, COF_N, size, D, size, 1, v->small[0], v->w.mean, 0, v->work);
    }
    cof_axpy(size * D, -2, v->cross, v->work);
}

/* Returns the precision of n cells, and adds their share of the bound. */
static double pool(cof_vb_view *v, double n, double residual, double variance)
{
    const double rate = COF_VB_VAGUE * v->unit + 0.5 * fmax(residual, 0);
    const double precision = fmin((COF_VB_VAGUE + 0.5 * n) / rate, 1 / (NOISE_FLOOR * variance));
    v->data_bound += cof_vb_gamma_bound(v, n, residual, precision) - 0.5 * n * COF_LOG_2PI;
    return precision;
}

static void update_independent(cof_vb_view *v, double *residual)
{
    const long D = v->D;
    cof_axpy(D, 1, v->square, residual);
    for (long k = 0; k < v->size; k++) {
#pragma omp simd
        for (long d = 0; d < D; d++) residual[d] += v->w.mean[k * D + d] * v->work[k * D + d];
    }
    v->data_bound = 0;
    if (v->part.statement->noise == COF_NOISE_ISOTROPIC)
        cof_fill(D, pool(v, cof_sum(D, v->count), cof_sum(D, residual), v->unit), v->tau);
    else
        for (long d = 0; d < D; d++) v->tau[d] = pool(v, v->count[d], residual[d], v->variance[d]);
}

/* The prior has D + 2 degrees of freedom, the fewest that give it a mean. At its optimum the
 * posterior leaves the ratio of the two normalising constants in the bound. */
static bool update_full(cof_vb_view *v, const double *uncertainty)
{
    const long D = v->D;
    const double prior_degrees = (double)D + 2, degrees = prior_degrees + v->rows;
    double *scale = v->lambda, *turned = v->large[0], log_det = 0;
    cof_copy(D * D, v->scatter, scale);
    cof_gemm(COF_T, COF_N, D, D, v->size, 0.5, v->w.mean, v->work, 1, scale);
    cof_gemm(COF_T, COF_N, D, D, v->size, 0.5, v->work, v->w.mean, 1, scale);
    for (long i = 0; i < D * D; i++) turned[i] = uncertainty[i / D] * v->axes[i];
    cof_gemm(COF_T, COF_N, D, D, D, 1, v->axes, turned, 1, scale);

    v->data_bound = v->scatter[D * D] - 0.5 * v->rows * (double)D * log(COF_PI);
    for (long d = 0; d < D; d++) {
        const double prior_scale = WISHART_MEAN * v->variance[d];
        scale[d * D + d] += prior_scale;
        v->data_bound += 0.5 * prior_degrees * log(prior_scale) +
                         cof_log_gamma(0.5 * (degrees - (double)d)) -
                         cof_log_gamma(0.5 * (prior_degrees - (double)d));
    }
    if (!cof_invert_spd(D, scale, &log_det)) return false;
    v->data_bound -= 0.5 * degrees * log_det;
    cof_scale(D * D, degrees, v->lambda);
    cof_gemm(COF_N, COF_N, D, D, D, 1, v->axes, v->lambda, 0, turned);
    for (long d = 0; d < D; d++) v->tau[d] = cof_dot(D, turned + d * D, v->axes + d * D);
    return true;
}

cof_status cof_vb_update_noise(const cof_updates *q, cof_vb_view *v)
{
    double *uncertainty = v->column[0];
    cof_vb_uncertainty(v, uncertainty);
    measure_misfit(v);
    if (!v->full_noise)
        update_independent(v, uncertainty);
    else if (!update_full(v, uncertainty))
        return cof_vb_broke(q, v, "noise covariance");
    return COF_OK;
}
