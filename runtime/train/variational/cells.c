/* What each cell of a block says of its f. */
#include "runtime/base/elementary.h"
#include "runtime/model/family/likelihood.h"
#include "runtime/train/variational/rows.h"

COF_EVERY_WIDTH static void mark_gaps(long n, const double *y, double *restrict seen,
                                      double *restrict value)
{
#pragma omp simd
    for (long i = 0; i < n; i++) {
        seen[i] = cof_choose(!isnan(y[i]), 1, 0);
        value[i] = cof_choose(!isnan(y[i]), y[i], 0);
    }
}

/* The noise precision is left out, as the node's gain and information hold it. Complete
 * rows are used where they lie, and are never written to. */
cof_vb_cells cof_vb_normal_cells(cof_vb_block *block, const cof_vb_term *v)
{
    const long D = v->D;
    const double *y = v->y + block->first * D;
    cof_fill(block->count, 1, block->present);
    if (v->complete && !v->by_cell) return (cof_vb_cells){.shift = (double *)y};
    const cof_vb_cells cells = block->plain;
    mark_gaps(block->count * D, y, cells.precision, cells.shift);
    for (long n = 0; n < block->count && !v->by_cell; n++)
        block->present[n] = cof_sum(D, cells.precision + n * D) > 0;
    return cells;
}

long cof_vb_group_end(const cof_vb_term *v, long d)
{
    const long *column = v->node.layout->column;
    long end = v->likelihood.family->ties_columns ? v->D : d + 1;
    while (end < v->D && column[end] == column[d]) end++;
    return end;
}

/* E f and E f^2 = tr(E x x' E w w'), each [count,D]. */
static void moments_of_f(cof_vb_block *block, const cof_vb_term *v, double *mean, double *square)
{
    const long count = block->count, D = v->D, packed = cof_packed(v->size);
    double *halved = block->x.precision;
    cof_copy(packed * count, block->x.second, halved);
    for (long k = 0; k < v->size; k++) cof_scale(count, 0.5, halved + cof_packed_at(k, k) * count);
    cof_gemm(COF_T, COF_N, count, D, v->size, 1, block->x.mean, v->w.mean, 0, mean);
    cof_gemm(COF_T, COF_N, count, D, packed, 2, halved, v->information, 0, square);
}

COF_EVERY_WIDTH static void square_to_variance(long D, const double *mean, double *restrict square)
{
#pragma omp simd
    for (long d = 0; d < D; d++) {
        const double left = square[d] - mean[d] * mean[d];
        square[d] = cof_choose(left > 0, left, 0);
    }
}

/* From the gradients in the variance and in the mean of f. */
COF_EVERY_WIDTH static void gradients_to_quadratic(long D, const double *mean,
                                                   double *restrict precision,
                                                   double *restrict shift)
{
#pragma omp simd
    for (long d = 0; d < D; d++) {
        precision[d] = cof_choose(precision[d] < 0, -2 * precision[d], 0);
        shift[d] += precision[d] * mean[d];
    }
}

/* The quadratic has the gradient of E log p in the mean and the variance of f. The value of a
 * group of columns stands at its first. */
void cof_vb_other_cells(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v,
                        const cof_vb_cells *cells)
{
    const long D = v->D, count = block->count;
    const double *y = v->y + block->first * D;
    double *mean = block->plain.shift, *variance = block->plain.precision;
    cof_vb_block_take(q, block, v);
    moments_of_f(block, v, mean, variance);
    const double *offsets = cof_node_offsets(&v->node, q->data);
    for (long n = 0, at = 0; n < count; n++, at += D) {
        const cof_likelihood likelihood =
            cof_likelihood_at(&v->likelihood, offsets, block->first + n);
        double *precision = cells->precision + at, *shift = cells->shift + at;
        double *score = cells->score ? cells->score + n * v->dispersions : NULL;
        square_to_variance(D, mean + at, variance + at);
        if (score) cof_fill(v->dispersions, 0, score);
        cof_likelihood_expect_cells(&likelihood,
                                    &(cof_cells){y + at, mean + at, variance + at, shift, precision,
                                                 score, cells->value + at});
        gradients_to_quadratic(D, mean + at, precision, shift);
    }
}
