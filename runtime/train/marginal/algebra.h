/* Factorisations of matrices that may be singular, and normal densities with gaps. */
#ifndef COF_TRAIN_MARGINAL_ALGEBRA_H
#define COF_TRAIN_MARGINAL_ALGEBRA_H

#include "runtime/base/principal.h"

/* Cholesky with pivoting, until a pivot falls to `tolerance`. Afterwards the first `rank` columns
 * of A [n,n], on and below the diagonal, hold L with L L' = A[order, order]. */
cof_status cof_pivoted_cholesky(cof_context *context, long n, double *A, double tolerance,
                                long *order, long *rank);

/* root [rank,n], for rank <= most, with root' root = A [n,n]. Destroys A. `root` may be NULL. The
 * tolerance is relative to each diagonal entry. */
cof_status cof_gram_root(cof_context *context, long n, double *A, double tolerance, long most,
                         double *root, long *rank);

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

/* Copies a [rows,columns] corner between matrices whose rows are that far apart. */
void cof_copy_corner(long rows, long columns, const double *from, long from_stride, double *to,
                     long to_stride);

#endif
