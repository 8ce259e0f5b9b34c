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
enum { COF_PSI_ROWS = 120 };

typedef struct {
    long K, M, count, groups;
    const double *mean, *variance; /* [K,COF_PSI_ROWS] */
    const double *member;          /* [groups,COF_PSI_ROWS] */
    const double *Z;               /* [M,K], and zeros up to cof_psi_padded(M) */
    const double *left, *right;    /* [K]; for Psi1, `right` is 0 */
    double scale;
    double *scratch; /* [cof_psi_scratch] */

    /* Backprop adds to these. */
    double *value;               /* [COF_PSI_ROWS] each row's share of sum(dPsi * Psi) */
    double *d_mean, *d_variance; /* [K,COF_PSI_ROWS] */
    double *dZ;                  /* [M,K] */
    double *d_left, *d_right;    /* [K] */
} cof_psi_job;

/* C [m,n] = A [m,k] B [k,n], where A[i,j] is at i * down + j * across. The rows of B and C are
 * `stride` apart, a multiple of COF_MAX_LANES, and n may be rounded up to one. */
typedef struct {
    long m, n, k;
    const double *A;
    long down, across;
    const double *B;
    double *C;
    long stride;
    bool weighs; /* C is multiplied by the product, entry by entry */
} cof_product;

typedef struct cof_psi_loops {
    /* Overwrites Psi1 [M,COF_PSI_ROWS]. Its gradient is 0 beyond `count`. */
    void (*psi1)(const cof_psi_job *job, double *Psi1);
    void (*psi1_backprop)(const cof_psi_job *job, const double *Psi1, const double *dPsi1);

    /* Adds to the lower triangles of Psi2 [groups,M,M]. Its gradient is full and symmetric. Where
     * left and right differ, neither call means anything until it is repeated with them swapped. */
    void (*psi2)(const cof_psi_job *job, double *Psi2);
    void (*psi2_backprop)(const cof_psi_job *job, const double *dPsi2);

    /* For rows that all have the same variances. x [count] becomes 2^x, in whole vectors. */
    void (*multiply)(const cof_product *product);
    void (*raise_two)(long count, double *x);
} cof_psi_loops;

/* The twin of the generated loops, written for clarity. */
extern const cof_psi_loops cof_plain_psi;

/* The triangle of pairs is cut into bands of rows, and a band into tiles of a few columns. */
enum { COF_PSI_BAND = 4, COF_PSI_WIDTH = 3 };

/* Room for M points, and for the tiles that overhang them. */
static inline long cof_psi_padded(long M)
{
    return ((M + COF_PSI_BAND - 1) / COF_PSI_BAND + 1) * COF_PSI_BAND;
}

static inline long cof_psi_scratch(long K, long M, long groups)
{
    const long P = cof_psi_padded(M), pairs = groups > 0 ? P * P : 0;
    const long forward =
        COF_PSI_ROWS * (4 * K + groups + P) + COF_MAX_LANES * (groups + 1) * COF_PSI_BAND * P;
    const long backward =
        COF_MAX_LANES * (10 * K + groups + P * (K + 1) + pairs) + groups * P * (P + 4) / 2;
    return cof_max(forward, backward) + COF_MAX_LANES * COF_PSI_BAND * K;
}

#endif
