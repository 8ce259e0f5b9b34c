/* Where a block of a normal node has few gaps, a sum over its observed cells is that over all its
 * cells less that over the gaps. It is the fast twin of a product with the cells' precisions. */
#include "runtime/train/variational/rows.h"

/* A column with no cell in the block must get exactly 0, which a difference would not give. */
static bool has_every_column(const cof_vb_block *block, long D, const double *observed)
{
    for (long d = 0; d < D; d++) {
        long n = 0;
        while (n < block->count && observed[n * D + d] == 0) n++;
        if (n == block->count) return false;
    }
    return true;
}

/* A row with no cell is marked in `present`, and its gaps are not listed. */
bool cof_vb_list_few_gaps(cof_vb_block *block, const cof_vb_term *v, const cof_vb_cells *cells)
{
    if (!v->normal || !v->by_cell || v->groups > 0) return false;
    const long D = v->D;
    const double all = v->rows * (double)D;
    if ((all - cof_sum(D, v->count)) * COF_VB_CELLS_A_GAP > all) return false;
    long gaps = 0;
    for (long n = 0; n < block->count; n++) {
        const double *observed = cells->precision + n * D;
        const long seen = (long)cof_sum(D, observed), end = gaps + (seen > 0 ? D - seen : 0);
        if (end * COF_VB_CELLS_A_GAP > block->count * D) return false;
        for (long d = 0; gaps < end; d++)
            if (observed[d] == 0) block->gap_column[gaps++] = d;
        block->present[n] = seen > 0;
        block->gap_end[n] = end;
    }
    return has_every_column(block, D, cells->precision);
}

void cof_vb_inform_past_gaps(cof_vb_block *block, const cof_vb_term *v)
{
    const long count = block->count;
    for (long i = 0; i < cof_packed(v->size); i++) {
        const double *information = v->information + i * v->D, all = cof_sum(v->D, information);
        for (long n = 0, gap = 0; n < count; n++) {
            double sum = block->present[n] * all;
            for (; gap < block->gap_end[n]; gap++) sum -= information[block->gap_column[gap]];
            block->x.precision[i * count + n] = sum;
        }
    }
}

void cof_vb_add_grams_past_gaps(const cof_vb_block *block, const cof_vb_term *v, double *gram)
{
    const long count = block->count, D = v->D;
    for (long i = 0; i < cof_packed(v->size); i++, gram += D) {
        const double *second = block->x.second + i * count;
        const double all = cof_dot(count, second, block->present);
#pragma omp simd
        for (long d = 0; d < D; d++) gram[d] += all;
        for (long n = 0, gap = 0; n < count; n++)
            for (; gap < block->gap_end[n]; gap++) gram[block->gap_column[gap]] -= second[n];
    }
}
