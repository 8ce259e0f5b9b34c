/* BLAS and LAPACK for dense, contiguous, row-major matrices. Any size may be zero.
 * A factorisation returns false where it fails; its caller names the matrix and the view. */
#ifndef COF_BASE_LINALG_H
#define COF_BASE_LINALG_H

#include <stdbool.h>

typedef enum { COF_N, COF_T } cof_op; /* a matrix as it is, or transposed */

/* C [m,n] = alpha op(A) [m,k] op(B) [k,n] + beta C. */
void cof_gemm(cof_op op_a, cof_op op_b, long m, long n, long k, double alpha, const double *A,
              const double *B, double beta, double *C);

/* The same for parts of wider matrices, whose rows are `stride` apart. */
void cof_gemm_strided(cof_op op_a, cof_op op_b, long m, long n, long k, double alpha,
                      const double *A, long stride_a, const double *B, long stride_b, double beta,
                      double *C, long stride_c);

/* y = alpha op(A) x + beta y, for A [m,n]. */
void cof_gemv(cof_op op, long m, long n, double alpha, const double *A, const double *x,
              double beta, double *y);

/* C [n,n] = alpha op(A) [n,k] op(A)' + beta C. Fills both triangles. */
void cof_syrk(cof_op op, long n, long k, double alpha, const double *A, double beta, double *C);

void cof_transpose(long m, long n, const double *A, double *At); /* A [m,n] to At [n,m] */
void cof_identity(long n, double *A);
void cof_add_diagonal(long n, double value, double *A);
double cof_trace(long n, const double *A);
void cof_mirror_lower(long n, double *A); /* copies the lower triangle over the upper */

/* A = L L'. Replaces A [n,n] by L, with zeros above the diagonal. */
bool cof_cholesky(long n, double *A);
double cof_cholesky_logdet(long n, const double *L); /* log |L L'| */
void cof_cholesky_inverse(long n, double *L);        /* replaces L by (L L')^-1 */
void cof_lower_inverse(long n, double *L);           /* replaces L by L^-1 */

/* B [n,m] = op(L)^-1 B;  B [m,n] = B op(L)^-1;  B [n,m] = (L L')^-1 B. */
void cof_solve_left(cof_op op, long n, long m, const double *L, double *B);
void cof_solve_right(cof_op op, long m, long n, const double *L, double *B);
void cof_cholesky_solve(long n, long m, const double *L, double *B);

/* For a lower triangular T [n,n]: B [m,n] = B op(T);  a symmetric B [n,n] = op(T)' B op(T). */
void cof_times_lower(cof_op op, long m, long n, const double *T, double *B);
void cof_sandwich(cof_op op, long n, const double *T, double *B);

/* Replaces a symmetric positive definite A by its inverse. `logdet`, of A, may be NULL. */
bool cof_invert_spd(long n, double *A, double *logdet);

/* The same for any invertible A, with log |det A|. */
bool cof_invert(long n, double *A, double *logdet);

/* Replaces a symmetric A [n,n] by its eigenvectors, one a row, largest eigenvalue first. */
bool cof_eigen(long n, double *A, double *values);

/* The k largest alone, into vectors [k,n] and values [k]. Destroys A. */
bool cof_eigen_top(long n, long k, double *A, double *vectors, double *values);

/* A [m,n] = U [m,r] diag(s [r]) Vt [r,n], with r = min(m, n). Destroys A. */
bool cof_svd(long m, long n, double *A, double *U, double *s, double *Vt);

/* Replaces the k <= n rows of A [k,n] by an orthonormal basis of their span. */
bool cof_orthonormalise(long k, long n, double *A);

#endif
