/* Under full noise, a row's gaps y_m join its latents in one normal posterior. With the noise
 * precision Lambda, B = (Lambda W)_m, and y holding zeros at the gaps,
 *
 *     y_m | x ~ N(Lambda_mm^-1 (B x - (Lambda y)_m), Lambda_mm^-1). */
#include "runtime/train/variational/rows.h"

typedef struct {
    long count;
    const long *at;
    double *root;  /* [count,count] L, where L L' = Lambda_mm */
    double *slope; /* [count,size + 1] L^-1 (B, (Lambda y)_m) */
    double *spare; /* as large as those two */
} row_gaps;

/* A count of 0 if the row has no gaps, or nothing else. */
static row_gaps find_gaps(const cof_vb_block *block, const cof_vb_term *v, long n, const double *y)
{
    const long D = v->D, size = v->size;
    long m = 0;
    for (long d = 0; d < D; d++)
        if (isnan(v->y[(block->first + n) * D + d])) block->missing[m++] = d;
    if (m == 0 || m == D) return (row_gaps){0};
    const row_gaps gaps = {m, block->missing, block->gaps, block->gaps + m * m,
                           block->gaps + m * (m + size + 1)};
    for (long i = 0; i < m; i++) {
        const double *lambda = v->lambda + gaps.at[i] * D;
        double *slope = gaps.slope + i * (size + 1);
        for (long j = 0; j < m; j++) gaps.root[i * m + j] = lambda[gaps.at[j]];
        for (long k = 0; k < size; k++) slope[k] = v->gain[k * D + gaps.at[i]];
        slope[size] = cof_dot(D, lambda, y);
    }
    if (!cof_cholesky(m, gaps.root)) cof_fill(m * m, NAN, gaps.root);
    cof_solve_left(COF_N, m, size + 1, gaps.root, gaps.slope);
    return gaps;
}

/* Takes from the node's message what it would have learned from the gaps. */
void cof_vb_discount_gaps(cof_vb_block *block, const cof_vb_term *v, const double *y)
{
    const long count = block->count, size = v->size;
    double *lost = block->work;
    for (long n = 0; n < count; n++) {
        const row_gaps gaps = find_gaps(block, v, n, y + n * v->D);
        if (gaps.count == 0) continue;
        cof_syrk(COF_T, size + 1, gaps.count, 1, gaps.slope, 0, lost);
        for (long i = 0; i < size; i++)
            for (long j = 0; j <= i; j++)
                block->x.precision[cof_packed_at(i, j) * count + n] -= lost[i * (size + 1) + j];
        for (long k = 0; k < v->latents; k++)
            block->x.shift[k * count + n] -= lost[size * (size + 1) + k];
    }
}

/* covariance [size + 1, size + 1] of row n's arguments, bordered by zeros. */
static void argument_covariance(const cof_vb_block *block, const cof_vb_term *v, long n,
                                double *covariance)
{
    const long width = v->size + 1;
    cof_fill(width * width, 0, covariance);
    for (long i = 0; i < v->latents; i++)
        for (long j = 0; j < v->latents; j++)
            covariance[i * width + j] =
                block->rows.covariance[cof_packed_at(v->at[i], v->at[j]) * block->count + n];
}

/* Writes the gaps' means into y, and adds their covariances and entropy to the statistics. */
void cof_vb_fill_gaps(cof_vb_block *block, const cof_vb_term *v, double *y, double *cross,
                      double *scatter)
{
    const long D = v->D, width = v->size + 1;
    for (long n = 0; n < block->count; n++) {
        const row_gaps gaps = find_gaps(block, v, n, y + n * D);
        const long m = gaps.count;
        if (m == 0) continue;
        scatter[D * D] += 0.5 * ((double)m * (1 + COF_LOG_2PI) - cof_cholesky_logdet(m, gaps.root));
        cof_solve_left(COF_T, m, width, gaps.root, gaps.slope);
        cof_cholesky_inverse(m, gaps.root);
        argument_covariance(block, v, n, block->work);
        cof_gemm(COF_N, COF_N, m, width, width, 1, gaps.slope, block->work, 0, gaps.spare);
        cof_gemm(COF_N, COF_T, m, m, width, 1, gaps.spare, gaps.slope, 1, gaps.root);
        for (long i = 0; i < m; i++) {
            const long d = gaps.at[i];
            y[n * D + d] = -gaps.slope[i * width + v->size];
            for (long k = 0; k < v->size; k++) {
                y[n * D + d] += gaps.slope[i * width + k] * block->x.mean[k * block->count + n];
                cross[k * D + d] += gaps.spare[i * width + k];
            }
            for (long j = 0; j < m; j++) scatter[d * D + gaps.at[j]] += gaps.root[i * m + j];
        }
    }
    cof_syrk(COF_T, D, block->count, 1, y, 1, scatter);
}
