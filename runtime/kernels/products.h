/* Products of small matrices, and exponentials, in the widest vectors of the trainer's target. BLAS
 * spends a third of such a product on copying its operands. */
#ifndef COF_KERNELS_PRODUCTS_H
#define COF_KERNELS_PRODUCTS_H

#include "runtime/kernels/loops.h"

enum { COF_PRODUCT_ROWS = COF_REGISTERS > 16 ? 8 : 6 }; /* of a tile, two vectors wide */

/* The tile of C from row i and column j on. Rows beyond the last repeat it, and are dropped. */
COF_INLINE void cof_product_tile(const cof_product *p, long i, long j, long width)
{
    cof_vec tile[COF_PRODUCT_ROWS][2] = {{{0}}};
    const double *rows[COF_PRODUCT_ROWS], *B = p->B + j;
    COF_EACH(r, COF_PRODUCT_ROWS) rows[r] = p->A + cof_min(i + r, p->m - 1) * p->down;
    for (long k = 0, at = 0; k < p->k; k++, at += p->across, B += p->stride) {
        cof_vec b[2];
        COF_EACH(c, width) b[c] = cof_vec_hold(*cof_vec_at(B + c * COF_LANES));
        COF_EACH(r, COF_PRODUCT_ROWS)
            COF_EACH(c, width) tile[r][c] += rows[r][at] * b[c];
    }
    const long left = p->m - i, stride = p->stride;
    const bool weighs = p->weighs;
    double *C = p->C + i * stride + j;
    COF_EACH(r, COF_PRODUCT_ROWS) {
        cof_vec *row = cof_vec_at(C + r * stride);
        if (r < left)
            COF_EACH(c, width) row[c] = weighs ? row[c] * tile[r][c] : tile[r][c];
    }
}

static inline void cof_multiply(const cof_product *p)
{
    for (long i = 0; i < p->m; i += COF_PRODUCT_ROWS) {
        long j = 0;
        for (; j + COF_LANES < p->n; j += 2L * COF_LANES) cof_product_tile(p, i, j, 2);
        if (j < p->n) cof_product_tile(p, i, j, 1);
    }
}

static inline void cof_raise_two(long count, double *x)
{
    cof_vec *next = cof_vec_at(x), *end = cof_vec_at(x + count);
    for (; end - next >= 4; next += 4) cof_vec_exp2_each(4, next, next);
    for (; next < end; next++) *next = cof_vec_exp2(*next);
}

#endif
