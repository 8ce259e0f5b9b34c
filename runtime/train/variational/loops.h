/* The inner loops of the coordinate updates. Generated code instantiates them with a model's
 * sizes and slices as constants; with run-time arguments they are their own plain twins.
 *
 * They work on `count` rows, or columns, with one in each vector lane: every array is
 * [entries, count]. A symmetric matrix is packed as its lower triangle, row by row, so that a
 * leading block is a prefix. */
#ifndef COF_TRAIN_VARIATIONAL_LOOPS_H
#define COF_TRAIN_VARIATIONAL_LOOPS_H

#include <math.h>

#define COF_SPECIALISED static inline __attribute__((always_inline))

enum { COF_ABREAST = 8 }; /* how many are solved together */

COF_SPECIALISED long cof_packed(long n) { return n * (n + 1) / 2; }

COF_SPECIALISED long cof_packed_at(long i, long j)
{
    return i >= j ? cof_packed(i) + j : cof_packed(j) + i;
}

/* `count` normal distributions, each proportional to exp(shift'x - x' precision x / 2). Only the
 * first `random` of the `size` entries of x are uncertain: the others are set to their best. */
typedef struct {
    long size, random, count;
    double *precision, *shift; /* [packed(size)], [size] */
    double *mean, *covariance; /* [size], [packed(random)]; they may overlie the two above */
    double *log_det;           /* [1] of the covariance; NaN if the precision is not positive */
    double *work;              /* [packed(size + 2), COF_ABREAST] */
} cof_gaussians;

/* The arguments x of one node for a block of rows: its latents, its inputs, and then 1. */
typedef struct {
    long latents, size;
    const long *slice;         /* [latents] among the model's dimensions */
    double *mean, *second;     /* [size], [packed(size)] E x and E x x' */
    double *precision, *shift; /* [packed(size)], [latents] what the node's cells say of x */
} cof_arguments;

/* Goodnight's sweep of pivot k of the packed matrix A [n,n]. Sweeping a set of pivots replaces
 * their block by minus its inverse, and the rows below it by solutions. */
COF_SPECIALISED void cof_sweep_pivot(long n, long k, double (*restrict A)[COF_ABREAST],
                                     double (*restrict column)[COF_ABREAST])
{
    double inverse[COF_ABREAST], ratio[COF_ABREAST];
    for (long i = 0; i < n; i++)
        for (long l = 0; l < COF_ABREAST; l++) column[i][l] = A[cof_packed_at(i, k)][l];
    for (long l = 0; l < COF_ABREAST; l++) inverse[l] = 1 / column[k][l];
    for (long i = 0; i < n; i++) {
        for (long l = 0; l < COF_ABREAST; l++) ratio[l] = column[i][l] * inverse[l];
        for (long j = 0; j <= i; j++) {
#pragma omp simd
            for (long l = 0; l < COF_ABREAST; l++)
                A[cof_packed(i) + j][l] -= ratio[l] * column[j][l];
        }
    }
    for (long i = 0; i < n; i++) {
#pragma omp simd
        for (long l = 0; l < COF_ABREAST; l++)
            A[cof_packed_at(i, k)][l] = column[i][l] * inverse[l];
    }
    for (long l = 0; l < COF_ABREAST; l++) A[cof_packed_at(k, k)][l] = -inverse[l];
}

/* to [entries, lanes] = sign * from [entries, lanes], within arrays of the given widths. */
COF_SPECIALISED void cof_move_lanes(long entries, long lanes, double sign,
                                    const double *restrict from, long from_width,
                                    double *restrict to, long to_width)
{
    for (long i = 0; i < entries; i++, from += from_width, to += to_width) {
        if (lanes == COF_ABREAST) {
#pragma omp simd
            for (long l = 0; l < COF_ABREAST; l++) to[l] = sign * from[l];
        } else {
            for (long l = 0; l < lanes; l++) to[l] = sign * from[l];
        }
    }
}

/* The moments from the natural parameters, by sweeping [precision, shift; shift', 0]. Lanes past
 * the last member compute on what was left in `work`, and are dropped. */
COF_SPECIALISED void cof_solve_gaussians(const cof_gaussians *block, long size, long random)
{
    double(*A)[COF_ABREAST] = (double(*)[COF_ABREAST])block->work;
    double *last_row = A[cof_packed(size)];
    const long count = block->count;
    for (long first = 0; first < count; first += COF_ABREAST) {
        const long lanes = count - first < COF_ABREAST ? count - first : COF_ABREAST;
        cof_move_lanes(cof_packed(size), lanes, 1, block->precision + first, count, A[0],
                       COF_ABREAST);
        cof_move_lanes(size, lanes, 1, block->shift + first, count, last_row, COF_ABREAST);
        double *log_det = block->log_det + first, product[COF_ABREAST];
        for (long l = 0; l < lanes; l++)
            log_det[l] = last_row[size * COF_ABREAST + l] = 0, product[l] = 1;
        for (long k = 0; k < size; k++) {
            const double *pivot = A[cof_packed_at(k, k)];
            for (long l = 0; k < random && l < lanes; l++) {
                product[l] *= pivot[l] > 0 ? pivot[l] : NAN;
                if (k % 6 == 5 || k == random - 1) log_det[l] -= log(product[l]), product[l] = 1;
            }
            cof_sweep_pivot(size + 1, k, A, A + cof_packed(size + 1));
            if (k == random - 1)
                cof_move_lanes(cof_packed(random), lanes, -1, A[0], COF_ABREAST,
                               block->covariance + first, count);
        }
        cof_move_lanes(size, lanes, 1, last_row, COF_ABREAST, block->mean + first, count);
    }
}

/* Adds what a node says of its latents, given its other arguments, to the rows' natural
 * parameters. */
COF_SPECIALISED void cof_send_slice(const cof_arguments *x, const cof_gaussians *rows, long latents,
                                    const long *slice)
{
    const long count = rows->count;
    for (long i = 0; i < latents; i++) {
        double *shift = rows->shift + slice[i] * count;
#pragma omp simd
        for (long n = 0; n < count; n++) shift[n] += x->shift[i * count + n];
        for (long j = latents; j < x->size; j++) {
            const double *from = x->precision + cof_packed_at(j, i) * count;
#pragma omp simd
            for (long n = 0; n < count; n++) shift[n] -= from[n] * x->mean[j * count + n];
        }
        for (long j = 0; j <= i; j++) {
            double *to = rows->precision + cof_packed_at(slice[i], slice[j]) * count;
            const double *from = x->precision + cof_packed_at(i, j) * count;
#pragma omp simd
            for (long n = 0; n < count; n++) to[n] += from[n];
        }
    }
}

/* Takes the means of a node's latents from the rows' posteriors, and sets E x x'. */
COF_SPECIALISED void cof_take_slice(const cof_arguments *x, const cof_gaussians *rows, long latents,
                                    const long *slice)
{
    const long count = rows->count;
    for (long i = 0; i < latents; i++) {
        double *mean = x->mean + i * count;
#pragma omp simd
        for (long n = 0; n < count; n++) mean[n] = rows->mean[slice[i] * count + n];
        for (long j = 0; j <= i; j++) {
            const double *from = rows->covariance + cof_packed_at(slice[i], slice[j]) * count;
            double *to = x->second + cof_packed_at(i, j) * count;
#pragma omp simd
            for (long n = 0; n < count; n++) to[n] = from[n] + mean[n] * x->mean[j * count + n];
        }
    }
    for (long i = latents; i < x->size; i++)
        for (long j = 0; j <= i; j++) {
            double *to = x->second + cof_packed_at(i, j) * count;
#pragma omp simd
            for (long n = 0; n < count; n++)
                to[n] = x->mean[i * count + n] * x->mean[j * count + n];
        }
}

#endif
