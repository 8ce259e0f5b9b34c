/* The inner loops that the compiler generates for a kernel, and what they are given. */
#ifndef COF_KERNELS_LOOPS_H
#define COF_KERNELS_LOOPS_H

#include "runtime/base/simd.h"
#include "runtime/base/vector.h"
#include "runtime/kernels/kernel.h"

/* Covariances between some rows and one strip of COF_STRIP columns, which lie in the lanes. */
enum { COF_STRIP = COF_MAX_LANES };

typedef struct {
    long K, count;
    const double *theta;
    const double *X; /* [count,K] the rows' points */
    const double *Z; /* [K,COF_STRIP] the columns' points */
    long diagonal;   /* row `diagonal + j` and column j are one row of the data */
    double *C;       /* [count,COF_STRIP] the result; in backprop, its gradient */

    /* Backprop adds to these. */
    double *dX;      /* [count,K], or NULL */
    double *dZ;      /* [K,COF_STRIP] */
    double *d_theta; /* [size of theta,COF_STRIP], still to be summed over the strip */
} cof_strip;

typedef struct cof_covariance_loops {
    void (*forward)(const cof_strip *strip);
    void (*backprop)(const cof_strip *strip);
} cof_covariance_loops;

/* The white kernel between `row` and the columns from `column` on. */
COF_INLINE cof_vec cof_strip_same(const cof_strip *strip, long row, long column)
{
    cof_vec same = {0};
    const long lane = row - strip->diagonal - column;
    if (lane >= 0 && lane < COF_LANES) same[lane] = 1;
    return same;
}

COF_INLINE cof_vec *cof_strip_d_theta(const cof_strip *strip, long entry, long column)
{
    return cof_vec_at(strip->d_theta + entry * COF_STRIP + column);
}

/* Expectations of rbf kernels over a block of rows, x_n ~ N(mean_n, diag variance_n). With
 * k1 and k2 the kernels of unit variance that have the `left` and the `right` weights,
 *
 *     Psi1[m,n]    = scale E k1(x_n, z_m)
 *     Psi2[g,m,m'] = scale sum_n member[g,n] E k1(x_n, z_m) k2(x_n, z_m').
 *
 * Rows lie in the lanes: an array over rows is COF_PSI_ROWS long, and finite beyond `count`, where
 * `member` is 0. */
enum { COF_PSI_ROWS = 120, COF_PSI_TILE = 4 };

typedef struct {
    long K, M, count, groups;
    const double *mean, *variance; /* [K,COF_PSI_ROWS] */
    const double *member;          /* [groups,COF_PSI_ROWS] */
    const double *Z;               /* [M,K], and zeros up to a whole number of tiles */
    const double *left, *right;    /* [K]; for Psi1, `right` is 0 */
    double scale;
    double *scratch; /* [cof_psi_scratch] */

    /* Backprop adds to these. */
    double *value;               /* [COF_PSI_ROWS] each row's share of sum(dPsi * Psi) */
    double *d_mean, *d_variance; /* [K,COF_PSI_ROWS] */
    double *dZ;                  /* [M,K] */
    double *d_left, *d_right;    /* [K] */
} cof_psi_job;

typedef struct cof_psi_loops {
    /* Overwrites Psi1 [M,COF_PSI_ROWS]. Its gradient is 0 beyond `count`. */
    void (*psi1)(const cof_psi_job *job, double *Psi1);
    void (*psi1_backprop)(const cof_psi_job *job, const double *Psi1, const double *dPsi1);

    /* Adds to the lower triangles of Psi2 [groups,M,M]. Its gradient is full and symmetric. Where
     * left and right differ, neither call means anything until it is repeated with them swapped. */
    void (*psi2)(const cof_psi_job *job, double *Psi2);
    void (*psi2_backprop)(const cof_psi_job *job, const double *dPsi2);
} cof_psi_loops;

/* The twin of the generated loops, written for clarity. */
extern const cof_psi_loops cof_plain_psi;

static inline long cof_psi_padded(long M)
{
    return (M + COF_PSI_TILE - 1) / COF_PSI_TILE * COF_PSI_TILE;
}

static inline long cof_psi_scratch(long K, long M, long groups)
{
    const long P = cof_psi_padded(M);
    const long forward = COF_PSI_ROWS * (4 * K + 1 + P) + COF_MAX_LANES * groups * COF_PSI_TILE * P;
    const long backward = COF_MAX_LANES * (10 * K + 2 * groups + P * (2 * K + 3));
    return cof_max(forward, backward) + COF_MAX_LANES * COF_PSI_TILE * K;
}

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

/* The pair loops hold a tile of COF_PSI_TILE by COF_PSI_WIDTH pairs in half of the registers. */
enum { COF_PSI_WIDTH = COF_REGISTERS / 2 / COF_PSI_TILE };
typedef cof_vec cof_tile[COF_PSI_TILE][COF_PSI_WIDTH];

#define COF_EACH_ROW(i) COF_UNROLL for (long i = 0; (i) < COF_PSI_TILE; (i)++)
#define COF_EACH_COLUMN(j) COF_UNROLL for (long j = 0; (j) < COF_PSI_WIDTH; (j)++)

#endif
