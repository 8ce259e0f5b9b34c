/* Symmetric matrices in the packed layout of loops.h. */
#include "runtime/train/variational/state.h"

void cof_vb_unpack(long n, const double *packed, double *A)
{
    for (long i = 0; i < n; i++)
        for (long j = 0; j <= i; j++) A[i * n + j] = A[j * n + i] = *packed++;
}

void cof_vb_pack(long n, const double *A, double *packed)
{
    for (long i = 0; i < n; i++) cof_copy(i + 1, A + i * n, packed + cof_packed(i));
}

void cof_vb_congruence(long n, const double *T, long count, long width, double *packed,
                       double *work)
{
    double *C = work, *TC = work + n * n * count;
    for (long i = 0; i < n; i++)
        for (long j = 0; j < n; j++)
            cof_copy(count, packed + cof_packed_at(i, j) * width, C + (i * n + j) * count);
    cof_gemm(COF_N, COF_N, n, n * count, n, 1, T, C, 0, TC);
    for (long i = 0; i < n; i++) /* row i of (T C) T', as far as the diagonal */
        cof_gemm_strided(COF_N, COF_N, i + 1, count, n, 1, T, n, TC + i * n * count, count, 0,
                         packed + cof_packed(i) * width, width);
}

/* The solver is given each covariance as a precision, bordered by the identity. */
void cof_vb_log_dets(const cof_gaussians *block, void (*solve)(const cof_gaussians *),
                     double *scratch)
{
    const long count = block->count, leading = cof_packed(block->random) * count;
    cof_copy(leading, block->covariance, block->precision);
    cof_fill(cof_packed(block->size) * count - leading, 0, block->precision + leading);
    for (long k = block->random; k < block->size; k++)
        cof_fill(count, 1, block->precision + cof_packed_at(k, k) * count);
    cof_gaussians inverses = *block;
    inverses.mean = block->shift;
    inverses.covariance = block->precision;
    inverses.log_det = scratch;
    solve(&inverses);
    for (long i = 0; i < count; i++) block->log_det[i] = -scratch[i];
}
