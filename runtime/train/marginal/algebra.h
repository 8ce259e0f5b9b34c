/* Factorisations of matrices that may be singular, and normal densities with gaps. */
#ifndef COF_TRAIN_MARGINAL_ALGEBRA_H
#define COF_TRAIN_MARGINAL_ALGEBRA_H

#include "runtime/base/memory.h"

/* Cholesky with pivoting, until a pivot falls to `tolerance`. Afterwards the first `rank` columns
 * of A [n,n], on and below the diagonal, hold L with L L' = A[order, order]. */
cof_status cof_pivoted_cholesky(cof_context *context, long n, double *A, double tolerance,
                                long *order, long *rank);

/* root [rank,n], for rank <= most, with root' root = A [n,n]. Destroys A. `root` may be NULL. The
 * tolerance is relative to each diagonal entry. */
cof_status cof_gram_root(cof_context *context, long n, double *A, double tolerance, long most,
                         double *root, long *rank);

typedef struct {
    long count;
    double *vectors; /* [count,D] of unit length */
    double *values;  /* [count] largest first */
} cof_axes;

/* The leading eigenvectors of Y'Y, exactly, for this rank's rows Y [N,D]: those wanted, less any
 * that are lost in rounding. */
cof_status cof_leading_axes(cof_arena *arena, long N, long D, const double *Y, long wanted,
                            cof_axes *axes);

/* The m cells that a row lacks, under a normal density with precision Lambda [D,D]. The precision
 * of the other cells is Lambda - F'F, and the missing ones have precision L L' given them. */
typedef struct {
    long m;
    long *missing; /* [m] */
    double *L, *F; /* [m,m], [m,D] */
    double logdet; /* log |L L'|, which adds to the log determinant of the covariance */
} cof_gaps;

void cof_gaps_allocate(cof_gaps *gaps, cof_arena *arena, long D);
bool cof_gaps_factor(cof_gaps *gaps, long D, const double *Lambda, const bool *observed);

/* Replaces below [n] by the slope through three points that are `step` apart. Where two factors
 * change places or one its sign, a side jumps, and the other serves alone. */
void cof_slope_through(long n, double *below, const double *at, const double *above, double step);

/* Copies a [rows,columns] corner between matrices whose rows are that far apart. */
void cof_copy_corner(long rows, long columns, const double *from, long from_stride, double *to,
                     long to_stride);

#endif
