#include "runtime/train/marginal/algebra.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <lapacke.h>
#include <math.h>

cof_status cof_pivoted_cholesky(cof_context *context, long n, double *A, double tolerance,
                                long *order, long *rank)
{
    COF_SCRATCH(scratch, context);
    lapack_int *pivots = COF_NEW(&scratch, lapack_int, n), found = 0;
    double *work = cof_doubles(&scratch, 2 * n);
    COF_TRY(cof_arena_status(&scratch));
    if (n > 0)
        LAPACKE_dpstrf_work(LAPACK_COL_MAJOR, 'U', (int)n, A, (int)n, pivots, &found, tolerance,
                            work);
    for (long i = 0; i < n; i++) order[i] = found > 0 ? pivots[i] - 1 : i;
    *rank = found;
    return COF_OK;
}

cof_status cof_gram_root(cof_context *context, long n, double *A, double tolerance, long most,
                         double *root, long *rank)
{
    COF_SCRATCH(scratch, context);
    double *sd = cof_doubles(&scratch, n);
    long *order = COF_NEW(&scratch, long, n);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < n; i++) sd[i] = A[i * n + i] > 0 ? sqrt(A[i * n + i]) : 1;
    for (long i = 0; i < n; i++)
        for (long j = 0; j <= i; j++) A[i * n + j] /= sd[i] * sd[j];
    COF_TRY(cof_pivoted_cholesky(context, n, A, tolerance, order, rank));
    *rank = cof_min(*rank, most);
    for (long i = 0; root && i < n; i++)
        for (long j = 0; j < *rank; j++)
            root[j * n + order[i]] = j <= i ? A[i * n + j] * sd[order[i]] : 0;
    return COF_OK;
}

void cof_gaps_allocate(cof_gaps *gaps, cof_arena *arena, long D)
{
    *gaps = (cof_gaps){.missing = COF_NEW(arena, long, D),
                       .L = cof_doubles(arena, D * D),
                       .F = cof_doubles(arena, D * D)};
}

bool cof_gaps_factor(cof_gaps *gaps, long D, const double *Lambda, const bool *observed)
{
    long m = 0;
    for (long d = 0; d < D; d++)
        if (!observed[d]) gaps->missing[m++] = d;
    gaps->m = m;
    gaps->logdet = 0;
    if (m == 0) return true;
    for (long i = 0; i < m; i++) {
        const double *row = Lambda + gaps->missing[i] * D;
        cof_copy(D, row, gaps->F + i * D);
        for (long j = 0; j < m; j++) gaps->L[i * m + j] = row[gaps->missing[j]];
    }
    if (!cof_cholesky(m, gaps->L)) return false;
    gaps->logdet = cof_cholesky_logdet(m, gaps->L);
    cof_solve_left(COF_N, m, D, gaps->L, gaps->F);
    return true;
}

void cof_copy_corner(long rows, long columns, const double *from, long from_stride, double *to,
                     long to_stride)
{
    for (long i = 0; i < rows; i++) cof_copy(columns, from + i * from_stride, to + i * to_stride);
}
