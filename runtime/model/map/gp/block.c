#include "runtime/model/map/gp/block.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"

enum { ROWS = COF_PSI_ROWS };

cof_status cof_gp_blocks_new(cof_arena *arena, const cof_inducing *inducing,
                             const cof_columns *columns, bool uncertain, bool ties,
                             cof_gp_block **blocks)
{
    const cof_hyper *hyper = inducing->hyper;
    const long K = hyper->node.K, threads = cof_thread_count();
    *blocks = COF_NEW(arena, cof_gp_block, threads);
    COF_TRY(cof_arena_status(arena));
    for (cof_gp_block *block = *blocks; block < *blocks + threads; block++) {
        block->columns = columns;
        block->moments = cof_doubles(arena, 4 * K * ROWS);
        block->buffer = cof_doubles(arena, columns->complete ? 0 : ROWS * columns->width);
        COF_TRY(cof_psi_init(&block->psi, arena, hyper->kernel, K, hyper->theta, inducing->M,
                             inducing->Z->value,
                             (cof_psi_needs){ROWS, columns->group_count, uncertain}));
        if (ties) COF_TRY(cof_tied_rows_init(&block->tied, arena, inducing, columns->width));
    }
    return COF_OK;
}

static bool is_tied(const cof_gp_block *block, const cof_rows *rows)
{
    return rows->tied && block->tied.inducing;
}

/* Returns how many rows are present. */
static long load(cof_gp_block *block, const cof_rows *rows)
{
    const cof_columns *columns = block->columns;
    cof_psi *psi = &block->psi;
    const long K = psi->K, count = cof_columns_present(columns, rows, block->present);
    if (count == 0) return 0;
    block->Y = cof_columns_values(columns, rows, count, block->present, block->buffer);
    if (is_tied(block, rows)) {
        cof_tied_rows_load(&block->tied, rows, count, block->present);
        return count;
    }
    double *mean = block->moments, *variance = mean + ROWS * K;
    for (long i = 0; i < count; i++) {
        const long n = block->present[i];
        cof_copy(K, rows->mean + n * K, mean + i * K);
        if (psi->uncertain) cof_copy(K, rows->variance + n * K, variance + i * K);
        for (long g = 0; g < columns->group_count; g++)
            psi->member[g * ROWS + i] = cof_columns_observed(columns, rows, n, g);
    }
    cof_psi_load(psi, count, mean, variance);
    return count;
}

void cof_gp_block_accumulate(cof_gp_block *block, const cof_rows *rows, double *statistics)
{
    cof_psi *psi = &block->psi;
    const long count = load(block, rows), M = psi->M, width = block->columns->width;
    if (count == 0) return;
    const cof_gp_statistics sums = cof_gp_statistics_at(block->columns, M, statistics);
    for (const double *y = block->Y; y < block->Y + count * width; y += width) {
#pragma omp simd
        for (long j = 0; j < width; j++) sums.squares[j] += y[j] * y[j];
    }
    for (long n = 0; rows->y_variance && n < count; n++)
        cof_axpy(width, 1, rows->y_variance + n * width, sums.squares);
    if (is_tied(block, rows)) {
        sums.rows[0] += (double)count;
        cof_tied_rows_accumulate(&block->tied, block->Y, &sums);
        return;
    }
    for (long g = 0; g < block->columns->group_count; g++) {
        sums.rows[g] += cof_sum(count, psi->member + g * ROWS);
        sums.psi0[g] += cof_dot(count, psi->member + g * ROWS, psi->psi0);
    }
    cof_gemm_strided(COF_T, COF_T, width, M, count, 1, block->Y, width, psi->Psi1, psi->stride, 1,
                     sums.YPsi1, M);
    cof_psi2_add(psi, block->columns->group_count, sums.Psi2);
}

typedef struct {
    cof_gp_block *blocks;
    const cof_rows *all;
} summing;

static void accumulate_slice(void *closure, int thread, long first, long count, double *statistics)
{
    const summing *job = closure;
    cof_gp_block *block = &job->blocks[thread];
    const cof_rows rows = cof_rows_slice(job->all, block->psi.K, block->columns->D, first, count);
    cof_gp_block_accumulate(block, &rows, statistics);
}

cof_status cof_gp_blocks_sum(cof_arena *arena, cof_gp_block *blocks, const cof_rows *all,
                             double **statistics)
{
    const long size = cof_gp_statistics_size(blocks->columns, blocks->psi.M);
    cof_reducer reducer;
    *statistics = cof_doubles(arena, size);
    COF_TRY(cof_reducer_init(&reducer, arena, size));
    cof_reduce(&reducer, all->count, ROWS, accumulate_slice, &(summing){blocks, all}, *statistics);
    return COF_OK;
}

/* A hidden child has no gaps. It enters through Y' Psi1, and the squares, with its variances. */
static void backprop_child(const cof_gp_block *block, const cof_rows *rows,
                           const cof_gp_statistics *adjoint)
{
    const cof_psi *psi = &block->psi;
    const long D = block->columns->width;
    const bool tied = is_tied(block, rows);
    cof_gemm_strided(tied ? COF_N : COF_T, COF_T, rows->count, D, psi->M, 1,
                     tied ? block->tied.Psi1 : psi->Psi1, tied ? block->tied.P : psi->stride,
                     adjoint->YPsi1, psi->M, 0, rows->d_y, D);
    for (long i = 0; i < rows->count * D; i++) {
        rows->d_y_variance[i] = adjoint->squares[i % D];
        rows->d_y[i] += 2 * rows->y[i] * adjoint->squares[i % D];
    }
}

void cof_gp_block_backprop(cof_gp_block *block, const cof_rows *rows,
                           const cof_gp_statistics *adjoint, double *dZ, double *d_theta)
{
    cof_psi *psi = &block->psi;
    const long count = load(block, rows), K = psi->K, M = psi->M, width = block->columns->width;
    if (count == 0) return;
    if (rows->d_y) backprop_child(block, rows, adjoint);
    if (is_tied(block, rows)) {
        cof_tied_rows_backprop(&block->tied, rows, block->present, block->Y, adjoint, dZ, d_theta);
        return;
    }
    cof_fill(count, 0, psi->d_psi0);
    for (long g = 0; g < block->columns->group_count; g++)
        cof_axpy(count, adjoint->psi0[g], psi->member + g * ROWS, psi->d_psi0);
    cof_gemm_strided(COF_T, COF_T, M, count, width, 1, adjoint->YPsi1, M, block->Y, width, 0,
                     psi->dPsi1, psi->stride);

    double *d_mean = block->moments + 2 * K * ROWS, *d_variance = d_mean + K * ROWS;
    cof_fill(2 * K * ROWS, 0, d_mean);
    const cof_psi_gradients out = {NULL, d_mean, d_variance, dZ, d_theta};
    cof_psi_backprop(psi, block->columns->group_count, adjoint->Psi2, &out);
    for (long i = 0; i < count; i++) {
        const long n = block->present[i];
        if (rows->d_mean) cof_axpy(K, 1, d_mean + i * K, rows->d_mean + n * K);
        if (rows->d_variance) cof_axpy(K, 1, d_variance + i * K, rows->d_variance + n * K);
    }
}
