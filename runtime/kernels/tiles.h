/* The pieces of the generated Psi loops that are the same for every model. */
#ifndef COF_KERNELS_TILES_H
#define COF_KERNELS_TILES_H

#include "runtime/kernels/products.h"

/* Takes `count` objects of a type made of vectors from the scratch at `*unused`. */
#define COF_TAKE(unused, type, count)                                                              \
    ((type *)cof_psi_take(unused, (count) * (long)sizeof(type) / (long)sizeof(double)))

COF_INLINE void *cof_psi_take(double **unused, long count)
{
    *unused += count;
    return *unused - count;
}

/* One argument of a vector of rows. With d = mean - z and d' = mean - z',
 *
 *     E k1(x, z) k2(x, z') = norm exp sum_q (cross d d' - left d^2 / 2 - right d'^2 / 2). */
typedef struct {
    cof_vec mean, left, right, cross;
} cof_axis;

/* Fills axes [K] for the rows from n on, and returns scale times norm. */
COF_INLINE cof_vec cof_psi_axes(const cof_psi_job *job, long K, long n, cof_axis *axes)
{
    cof_vec volume = cof_splat(1);
    for (long q = 0; q < K; q++) {
        const double w1 = job->left[q], w2 = job->right[q];
        const cof_vec S = *cof_vec_at(job->variance + q * COF_PSI_ROWS + n);
        const cof_vec h = 1 / (1 + (w1 + w2) * S), cross = w1 * w2 * S * h;
        axes[q] = (cof_axis){*cof_vec_at(job->mean + q * COF_PSI_ROWS + n), w1 * h + cross,
                             w2 * h + cross, cross};
        volume *= h;
    }
    return job->scale * cof_vec_sqrt(volume);
}

/* The reverse. `value` is the gradient of log norm, and d_weights [K,2] gathers those of the left
 * and right weights. */
COF_INLINE void cof_psi_axes_backprop(const cof_psi_job *job, long K, long n,
                                      const cof_axis *d_axes, cof_vec value, cof_vec *d_weights)
{
    *cof_vec_at(job->value + n) += value;
    for (long q = 0; q < K; q++) {
        const cof_axis *d = &d_axes[q];
        const double w1 = job->left[q], w2 = job->right[q];
        const cof_vec S = *cof_vec_at(job->variance + q * COF_PSI_ROWS + n);
        const cof_vec h = 1 / (1 + (w1 + w2) * S), d_cross = d->cross + d->left + d->right;
        const cof_vec d_log_h =
            h * (w1 * d->left + w2 * d->right + w1 * w2 * S * d_cross) + value / 2;
        *cof_vec_at(job->d_mean + q * COF_PSI_ROWS + n) += d->mean;
        *cof_vec_at(job->d_variance + q * COF_PSI_ROWS + n) +=
            h * (w1 * w2 * d_cross - (w1 + w2) * d_log_h);
        d_weights[2 * q] += h * (d->left + S * (w2 * d_cross - d_log_h));
        d_weights[2 * q + 1] += h * (d->right + S * (w1 * d_cross - d_log_h));
    }
}

/* Sums the lanes of dZ [M,K] and d_weights [K,2] into the job's gradients. */
static inline void cof_psi_gather(const cof_psi_job *job, const cof_vec *dZ,
                                  const cof_vec *d_weights)
{
    for (long i = 0; i < job->M * job->K; i++) job->dZ[i] += cof_vec_sum(dZ[i]);
    for (long q = 0; q < job->K; q++) {
        job->d_left[q] += cof_vec_sum(d_weights[2 * q]);
        job->d_right[q] += cof_vec_sum(d_weights[2 * q + 1]);
    }
}

/* weight [groups] = norm times the membership of the rows from n on. */
COF_INLINE void cof_psi_weigh(const cof_psi_job *job, long n, cof_vec norm, cof_vec *weight)
{
    for (long g = 0; g < job->groups; g++)
        weight[g] = norm * *cof_vec_at(job->member + g * COF_PSI_ROWS + n);
}

/* Twelve sums, which leave four of AVX2's registers for their operands. */
typedef cof_vec cof_tile[COF_PSI_WIDTH][COF_PSI_BAND];

/* tile[j,i] += a[i a_step] b[j b_step], for j < width. */
COF_INLINE void cof_tile_add(cof_tile tile, long width, const cof_vec *a, long a_step,
                             const double *b, long b_step)
{
    cof_vec factor[COF_PSI_WIDTH];
    COF_EACH(j, width) factor[j] = cof_splat(b[j * b_step]);
    COF_EACH(i, COF_PSI_BAND) {
        const cof_vec once = width > 1 ? cof_vec_hold(a[i * a_step]) : a[i * a_step];
        COF_EACH(j, width) tile[j][i] += once * factor[j];
    }
}

/* How many pairs, in whole tiles, the band from row m on has. */
static inline long cof_psi_band_length(long m)
{
    return (m + COF_PSI_BAND + COF_PSI_WIDTH - 1) / COF_PSI_WIDTH * COF_PSI_WIDTH * COF_PSI_BAND;
}

/* Lays dPsi2 out as [bands,groups,length]. A pair below the diagonal's square counts twice. */
static inline void cof_psi_pack_adjoints(const cof_psi_job *job, const double *dPsi2,
                                         double *packed)
{
    const long M = job->M;
    for (long m = 0; m < M; m += COF_PSI_BAND) {
        const long length = cof_psi_band_length(m), end = cof_min(m + COF_PSI_BAND, M);
        for (long g = 0; g < job->groups; g++, packed += length) {
            __builtin_memset(packed, 0, (unsigned long)length * sizeof *packed);
            for (long i = m; i < end; i++)
                for (long j = 0; j < end; j++)
                    packed[j * COF_PSI_BAND + i - m] = (j < m ? 2 : 1) * dPsi2[(g * M + i) * M + j];
        }
    }
}

/* sums [groups,length] += weight_g 2^e. */
static inline void cof_psi_add_exponentials(long length, const cof_vec *e, long groups,
                                            const cof_vec *weight, cof_vec *sums)
{
    for (long at = 0; at < length; at += COF_EXP2_AT_ONCE) {
        cof_vec power[COF_EXP2_AT_ONCE];
        cof_vec_exp2_each(COF_EXP2_AT_ONCE, e + at, power);
        for (long g = 0; g < groups; g++) {
            const cof_vec own = weight[g];
            COF_EACH(i, COF_EXP2_AT_ONCE) sums[g * length + at + i] += own * power[i];
        }
    }
}

/* e = 2^e sum_g weight_g adjoint [groups,length]. */
static inline void cof_psi_scale_exponentials(long length, cof_vec *e, long groups,
                                              const cof_vec *weight, const double *adjoint)
{
    for (long at = 0; at < length; at += COF_EXP2_AT_ONCE) {
        cof_vec power[COF_EXP2_AT_ONCE], sum[COF_EXP2_AT_ONCE];
        cof_vec_exp2_each(COF_EXP2_AT_ONCE, e + at, power);
        COF_EACH(i, COF_EXP2_AT_ONCE) sum[i] = weight[0] * adjoint[at + i];
        for (long g = 1; g < groups; g++)
            COF_EACH(i, COF_EXP2_AT_ONCE) sum[i] += weight[g] * adjoint[g * length + at + i];
        COF_EACH(i, COF_EXP2_AT_ONCE) e[at + i] = power[i] * sum[i];
    }
}

#endif
