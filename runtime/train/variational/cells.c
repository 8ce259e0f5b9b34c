/* What each cell of a block says of its f. */
#include "runtime/model/family/likelihood.h"
#include "runtime/train/variational/rows.h"

/* The noise precision is left out, as the node's gain and information hold it. Complete
 * rows are used where they lie, and are never written to. */
cof_vb_cells cof_vb_normal_cells(cof_vb_block *block, const cof_vb_term *v)
{
    const long D = v->D;
    const double *y = v->y + block->first * D;
    cof_fill(block->count, 1, block->present);
    if (v->complete) return (cof_vb_cells){.shift = (double *)y};
    const cof_vb_cells cells = block->plain;
#pragma omp simd
    for (long i = 0; i < block->count * D; i++) {
        cells.precision[i] = y[i] == y[i] ? 1 : 0; /* NOLINT(misc-redundant-expression) */
        cells.shift[i] = y[i] == y[i] ? y[i] : 0;  /* NOLINT(misc-redundant-expression) */
    }
    for (long n = 0; n < block->count && !v->by_cell; n++)
        block->present[n] = cof_sum(D, cells.precision + n * D) > 0;
    return cells;
}

long cof_vb_group_end(const cof_vb_term *v, long d)
{
    const long *column = v->node.layout->column;
    long end = d + 1;
    while (end < v->D && column[end] == column[d]) end++;
    return end;
}

/* mean and variance [count,D] of f, from E f^2 = tr(E x x' E w w'). */
static void moments_of_f(cof_vb_block *block, const cof_vb_term *v, double *mean, double *variance)
{
    const long count = block->count, D = v->D, packed = cof_packed(v->size);
    double *halved = block->x.precision;
    cof_copy(packed * count, block->x.second, halved);
    for (long k = 0; k < v->size; k++) cof_scale(count, 0.5, halved + cof_packed_at(k, k) * count);
    cof_gemm(COF_T, COF_N, count, D, v->size, 1, block->x.mean, v->w.mean, 0, mean);
    cof_gemm(COF_T, COF_N, count, D, packed, 2, halved, v->information, 0, variance);
    for (long i = 0; i < count * D; i++) variance[i] = fmax(variance[i] - mean[i] * mean[i], 0);
}

/* The quadratic has the gradient of E log p in the mean and the variance of f. The value of a
 * group of indicators stands at its first. */
void cof_vb_other_cells(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v,
                        const cof_vb_cells *cells)
{
    const long D = v->D, count = block->count;
    const double *y = v->y + block->first * D;
    double *mean = block->plain.shift, *variance = block->plain.precision;
    cof_vb_block_take(q, block, v);
    moments_of_f(block, v, mean, variance);
    cof_fill(count * D, 0, cells->value);
    for (long d = 0, end = 0; d < D; d = end) {
        end = cof_vb_group_end(v, d);
        const cof_likelihood group = {
            .family = v->node.spec->family, .D = end - d, .column = v->node.layout->column + d};
        for (long i = d; i < count * D; i += D)
            cells->value[i] = cof_likelihood_expect(&group, y + i, mean + i, variance + i,
                                                    cells->shift + i, cells->precision + i);
    }
    for (long i = 0; i < count * D; i++) {
        cells->precision[i] = fmax(-2 * cells->precision[i], 0);
        cells->shift[i] += cells->precision[i] * mean[i];
    }
}
