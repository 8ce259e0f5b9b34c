/* Each thread's block of rows, and the rows' posteriors that are kept between sweeps. */
#include "runtime/train/variational/rows.h"

static cof_vb_cells new_cells(cof_arena *arena, long D)
{
    const long size = COF_VB_BLOCK * D;
    return (cof_vb_cells){cof_doubles(arena, size), cof_doubles(arena, size),
                          cof_doubles(arena, size), NULL};
}

static cof_status create_block(cof_arena *arena, const cof_variational *q, cof_vb_block *block)
{
    const long B = COF_VB_BLOCK, Q = q->Q, E = q->E, natural = (cof_packed(Q) + Q) * B;
    block->cells = cof_allocate(arena, q->term_count, sizeof *block->cells);
    COF_TRY(cof_arena_status(arena));
    long widest = 0, widest_full = 0;
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (!v->complete || v->by_cell) widest = cof_max(widest, v->D);
        if (v->full_noise && v->ragged) widest_full = cof_max(widest_full, v->D);
        for (int i = 0; i < 2 && !v->normal; i++) {
            cof_vb_cells *cells = &block->cells[v - q->terms][i];
            *cells = new_cells(arena, v->D);
            if (v->dispersions > 0) cells->score = cof_doubles(arena, B * v->dispersions);
        }
    }
    block->rows = (cof_gaussians){.size = Q,
                                  .random = Q,
                                  .precision = cof_doubles(arena, natural),
                                  .work = cof_doubles(arena, cof_packed(Q + 2) * COF_ABREAST)};
    block->posterior = cof_doubles(arena, q->row_size * B);
    block->old = cof_doubles(arena, q->row_size * B);
    block->conjugate = cof_doubles(arena, natural);
    block->given = cof_doubles(arena, (E - Q) * B);
    block->present = cof_doubles(arena, B);
    for (int i = 0; i < 2; i++) block->value[i] = cof_doubles(arena, B);
    block->x = (cof_arguments){.mean = cof_doubles(arena, E * B),
                               .second = cof_doubles(arena, cof_packed(E) * B),
                               .precision = cof_doubles(arena, cof_packed(E) * B),
                               .shift = cof_doubles(arena, Q * B)};
    block->plain = new_cells(arena, widest);
    block->of_group = new_cells(arena, q->groups > 0 ? widest : 0);
    block->work = cof_doubles(arena, 2 * E * E * B);
    block->gaps = cof_doubles(arena, 2 * widest_full * (widest_full + E + 1));
    block->gap_end = COF_NEW(arena, long, B);
    block->gap_column = COF_NEW(arena, long, B *widest / COF_VB_CELLS_A_GAP + 1);
    block->missing = COF_NEW(arena, long, widest_full);
    return cof_arena_status(arena);
}

cof_status cof_vb_blocks_create(cof_arena *arena, cof_variational *q)
{
    q->blocks = COF_NEW(arena, cof_vb_block, q->reducer.threads);
    COF_TRY(cof_arena_status(arena));
    for (int thread = 0; thread < q->reducer.threads; thread++)
        COF_TRY(create_block(arena, q, &q->blocks[thread]));
    return COF_OK;
}

cof_vb_block *cof_vb_block_at(const cof_variational *q, int thread, long first, long count)
{
    cof_vb_block *block = &q->blocks[thread];
    cof_gaussians *rows = &block->rows;
    block->first = first;
    block->count = rows->count = count;
    rows->shift = rows->precision + cof_packed(q->Q) * count;
    rows->mean = block->posterior;
    rows->covariance = rows->mean + q->Q * count;
    rows->log_det = rows->covariance + cof_packed(q->Q) * count;
    cof_vb_given(q, first, count, block->given);
    return block;
}

void cof_vb_block_load(const cof_variational *q, cof_vb_block *block)
{
    cof_transpose(block->count, q->row_size, q->kept_rows + block->first * q->row_size,
                  block->posterior);
}

void cof_vb_block_store(const cof_variational *q, const cof_vb_block *block)
{
    cof_transpose(q->row_size, block->count, block->posterior,
                  q->kept_rows + block->first * q->row_size);
}

void cof_vb_block_aim(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v)
{
    const long count = block->count;
    block->x.latents = v->latents;
    block->x.size = v->size;
    block->x.slice = v->at;
    for (long k = v->latents; k < v->size; k++)
        cof_copy(count, block->given + (v->at[k] - q->Q) * count, block->x.mean + k * count);
}

void cof_vb_block_take(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v)
{
    cof_vb_block_aim(q, block, v);
    v->loops->take(&block->x, &block->rows);
}

typedef struct {
    const cof_variational *q;
    const double *map;
    double log_det;
} movement;

static void move_block(void *closure, int thread, long first, long count, double *sums)
{
    (void)sums;
    const movement *move = closure;
    const long Q = move->q->Q, E = move->q->E;
    cof_vb_block *block = cof_vb_block_at(move->q, thread, first, count);
    double *all = block->x.mean, *latent_map = block->x.second;
    cof_vb_block_load(move->q, block);
    cof_copy(Q * count, block->rows.mean, all);
    cof_copy((E - Q) * count, block->given, all + Q * count);
    cof_gemm(COF_N, COF_N, Q, count, E, 1, move->map, all, 0, block->rows.mean);
    for (long i = 0; i < Q; i++) cof_copy(Q, move->map + i * E, latent_map + i * Q);
    cof_vb_congruence(Q, latent_map, count, count, block->rows.covariance, block->work);
    for (long n = 0; n < count; n++) block->rows.log_det[n] += 2 * move->log_det;
    cof_vb_block_store(move->q, block);
}

void cof_vb_move_kept_rows(const cof_variational *q, const double *map, double log_det)
{
    if (q->kept_rows)
        cof_vb_reduce(q, 0, COF_VB_BLOCK, move_block, &(movement){q, map, log_det}, q->sums);
}
