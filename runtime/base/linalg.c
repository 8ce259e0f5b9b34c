/* LAPACK is called in column-major order on the transpose, which saves LAPACKE's copies. */
#include "runtime/base/linalg.h"

#include "runtime/base/vector.h"

#include <cblas.h>
#include <lapacke.h>
#include <math.h>
#include <omp.h>
#include <stdlib.h>

static enum CBLAS_TRANSPOSE blas_op(cof_op op) { return op == COF_T ? CblasTrans : CblasNoTrans; }

/* BLAS rejects a leading dimension of zero, even for an empty matrix. */
static int leading(long stride) { return (int)cof_max(stride, 1); }

/* OpenBLAS shares out calls of a few microseconds, and on busy cores each may then wait for a time
 * slice. This many multiply-adds take about as long as one. */
static const double WORTH_SHARING = 3e7;

/* Returns the threads to restore, or 1. */
static int keep_to_one(double work)
{
    const int threads = work < WORTH_SHARING && !omp_in_parallel() ? omp_get_max_threads() : 1;
    if (threads > 1) omp_set_num_threads(1);
    return threads;
}

static void restore_threads(const int *threads)
{
    if (*threads > 1) omp_set_num_threads(*threads);
}

/* Until the scope is left, calls of about a b c multiply-adds use threads only if that pays. */
#define WORK(a, b, c)                                                                              \
    __attribute__((cleanup(restore_threads), unused)) const int threads =                          \
        keep_to_one((double)(a) * (double)(b) * (double)(c))

void cof_gemm_strided(cof_op op_a, cof_op op_b, long m, long n, long k, double alpha,
                      const double *A, long stride_a, const double *B, long stride_b, double beta,
                      double *C, long stride_c)
{
    WORK(m, n, k);
    cblas_dgemm(CblasRowMajor, blas_op(op_a), blas_op(op_b), (int)m, (int)n, (int)k, alpha, A,
                leading(stride_a), B, leading(stride_b), beta, C, leading(stride_c));
}

void cof_gemm(cof_op op_a, cof_op op_b, long m, long n, long k, double alpha, const double *A,
              const double *B, double beta, double *C)
{
    cof_gemm_strided(op_a, op_b, m, n, k, alpha, A, op_a == COF_T ? m : k, B, op_b == COF_T ? k : n,
                     beta, C, n);
}

void cof_gemv(cof_op op, long m, long n, double alpha, const double *A, const double *x,
              double beta, double *y)
{
    WORK(m, n, 8);          /* limited by memory */
    if (m == 0 || n == 0) { /* dgemv would leave y unscaled */
        for (long i = 0; i < (op == COF_T ? n : m); i++) y[i] = beta == 0 ? 0 : beta * y[i];
        return;
    }
    cblas_dgemv(CblasRowMajor, blas_op(op), (int)m, (int)n, alpha, A, (int)n, x, 1, beta, y, 1);
}

void cof_syrk(cof_op op, long n, long k, double alpha, const double *A, double beta, double *C)
{
    WORK(n, n, k);
    cblas_dsyrk(CblasRowMajor, CblasLower, blas_op(op), (int)n, (int)k, alpha, A,
                leading(op == COF_T ? n : k), beta, C, leading(n));
    cof_mirror_lower(n, C);
}

void cof_transpose(long m, long n, const double *A, double *At)
{
    enum { TILE = 16 };
    for (long first = 0; first < m; first += TILE)
        for (long j = 0; j < n; j++)
            for (long i = first; i < cof_min(first + TILE, m); i++) At[j * m + i] = A[i * n + j];
}

void cof_identity(long n, double *A)
{
    cof_fill(n * n, 0, A);
    cof_add_diagonal(n, 1, A);
}

void cof_add_diagonal(long n, double value, double *A)
{
    for (long i = 0; i < n; i++) A[i * n + i] += value;
}

double cof_trace(long n, const double *A)
{
    double trace = 0;
    for (long i = 0; i < n; i++) trace += A[i * n + i];
    return trace;
}

void cof_mirror_lower(long n, double *A)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j < i; j++) A[j * n + i] = A[i * n + j];
}

bool cof_cholesky(long n, double *A)
{
    WORK(n, n, n);
    if (LAPACKE_dpotrf_work(LAPACK_COL_MAJOR, 'U', (int)n, A, leading(n)) != 0) return false;
    for (long i = 0; i < n; i++) cof_fill(n - i - 1, 0, A + i * n + i + 1);
    return isfinite(cof_trace(n, A));
}

double cof_cholesky_logdet(long n, const double *L)
{
    double sum = 0;
    for (long i = 0; i < n; i++) sum += log(L[i * n + i]);
    return 2 * sum;
}

/* Neither inverse can fail: a factor's diagonal is positive. */
void cof_cholesky_inverse(long n, double *L)
{
    WORK(n, n, n);
    LAPACKE_dpotri_work(LAPACK_COL_MAJOR, 'U', (int)n, L, leading(n));
    cof_mirror_lower(n, L);
}

void cof_lower_inverse(long n, double *L)
{
    WORK(n, n, n);
    LAPACKE_dtrtri_work(LAPACK_COL_MAJOR, 'U', 'N', (int)n, L, leading(n));
}

void cof_solve_left(cof_op op, long n, long m, const double *L, double *B)
{
    WORK(n, n, m);
    cblas_dtrsm(CblasRowMajor, CblasLeft, CblasLower, blas_op(op), CblasNonUnit, (int)n, (int)m, 1,
                L, leading(n), B, leading(m));
}

void cof_solve_right(cof_op op, long m, long n, const double *L, double *B)
{
    WORK(n, n, m);
    cblas_dtrsm(CblasRowMajor, CblasRight, CblasLower, blas_op(op), CblasNonUnit, (int)m, (int)n, 1,
                L, leading(n), B, leading(n));
}

void cof_cholesky_solve(long n, long m, const double *L, double *B)
{
    cof_solve_left(COF_N, n, m, L, B);
    cof_solve_left(COF_T, n, m, L, B);
}

void cof_times_lower(cof_op op, long m, long n, const double *T, double *B)
{
    WORK(n, n, m);
    cblas_dtrmm(CblasRowMajor, CblasRight, CblasLower, blas_op(op), CblasNonUnit, (int)m, (int)n, 1,
                T, leading(n), B, leading(n));
}

void cof_sandwich(cof_op op, long n, const double *T, double *B)
{
    WORK(n, n, n);
    cof_times_lower(op, n, n, T, B);
    cblas_dtrmm(CblasRowMajor, CblasLeft, CblasLower, blas_op(op == COF_T ? COF_N : COF_T),
                CblasNonUnit, (int)n, (int)n, 1, T, leading(n), B, leading(n));
    for (long i = 0; i < n; i++) /* the two triangles round apart */
        for (long j = 0; j < i; j++)
            B[i * n + j] = B[j * n + i] = (B[i * n + j] + B[j * n + i]) / 2;
}

bool cof_invert_spd(long n, double *A, double *logdet)
{
    if (!cof_cholesky(n, A)) return false;
    if (logdet) *logdet = cof_cholesky_logdet(n, A);
    cof_cholesky_inverse(n, A);
    return true;
}

bool cof_invert(long n, double *A, double *logdet)
{
    WORK(n, n, n);
    lapack_int *pivots = calloc((size_t)n + 1, sizeof *pivots);
    bool ok =
        pivots && LAPACKE_dgetrf(LAPACK_COL_MAJOR, (int)n, (int)n, A, leading(n), pivots) == 0;
    if (ok && logdet) {
        *logdet = 0;
        for (long i = 0; i < n; i++) *logdet += log(fabs(A[i * n + i]));
    }
    ok = ok && LAPACKE_dgetri(LAPACK_COL_MAJOR, (int)n, A, leading(n), pivots) == 0;
    free(pivots);
    return ok;
}

/* LAPACK gives the smallest eigenvalue first, so both routines decompose -A. */
bool cof_eigen(long n, double *A, double *values)
{
    WORK(n, n, n);
    cof_scale(n * n, -1, A);
    if (LAPACKE_dsyevd(LAPACK_COL_MAJOR, 'V', 'U', (int)n, A, leading(n), values) != 0)
        return false;
    cof_scale(n, -1, values);
    return true;
}

bool cof_eigen_top(long n, long k, double *A, double *vectors, double *values)
{
    WORK(n, n, n);
    if (k == 0) return true;
    double *all_values = calloc((size_t)n, sizeof *all_values);
    lapack_int *support = calloc(2 * (size_t)n, sizeof *support);
    lapack_int found = 0;
    cof_scale(n * n, -1, A);
    const bool ok = all_values && support &&
                    LAPACKE_dsyevr(LAPACK_COL_MAJOR, 'V', 'I', 'U', (int)n, A, (int)n, 0, 0, 1,
                                   (int)k, 0, &found, all_values, vectors, (int)n, support) == 0 &&
                    found == k;
    for (long i = 0; ok && i < k; i++) values[i] = -all_values[i];
    free(all_values);
    free(support);
    return ok;
}

bool cof_svd(long m, long n, double *A, double *U, double *s, double *Vt)
{
    WORK(m, n, cof_min(m, n));
    return LAPACKE_dgesdd(LAPACK_COL_MAJOR, 'S', (int)n, (int)m, A, leading(n), s, Vt, leading(n),
                          U, leading(cof_min(m, n))) == 0;
}

bool cof_orthonormalise(long k, long n, double *A)
{
    WORK(k, k, n);
    double *tau = calloc((size_t)k + 1, sizeof *tau);
    const bool ok =
        tau && LAPACKE_dgeqrf(LAPACK_COL_MAJOR, (int)n, (int)k, A, leading(n), tau) == 0 &&
        LAPACKE_dorgqr(LAPACK_COL_MAJOR, (int)n, (int)k, (int)k, A, leading(n), tau) == 0;
    free(tau);
    return ok;
}
