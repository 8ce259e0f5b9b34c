#include "runtime/io/binary/sparse.h"

#include "runtime/base/vector.h"
#include "runtime/io/binary/spool.h"
#include "runtime/io/formats.h"
#include "runtime/io/stored.h"

#include <stdint.h>

/* In cells: what is moved at once, what is sorted in memory, and what waits for each such band. */
enum { BLOCK = 1 << 14, BAND = 1 << 19, WAITING = 1 << 10 };

typedef struct {
    int32_t row, column;
    double value;
} cell;

/* Once finished, row n is cells start[n] .. start[n + 1] - 1 of the spool. */
typedef struct cof_spooled_cells {
    cof_stored base;
    cof_arena unsorted; /* holds the first spool */
    cof_spool *spool;
    long *start; /* [rows + 1] */
    cell *block; /* [BLOCK] the last count % BLOCK cells, not yet written */
    long count, last_row;
    bool in_order;
} spooled;

static cof_status read_spans(const cof_stored *stored, cof_context *context, long count,
                             const cof_row_span *spans)
{
    const spooled *self = (const spooled *)stored;
    const long D = stored->columns;
    COF_SCRATCH(scratch, context);
    long most = 0;
    for (const cof_row_span *span = spans; span < spans + count; span++)
        most = cof_max(most, self->start[span->first + span->count] - self->start[span->first]);
    cell *block = COF_NEW(&scratch, cell, cof_min(most, BLOCK));
    COF_TRY(cof_arena_status(&scratch));
    for (const cof_row_span *span = spans; span < spans + count; span++) {
        const long end = self->start[span->first + span->count];
        cof_fill(span->count * D, 0, span->values);
        for (long at = self->start[span->first]; at < end; at += BLOCK) {
            const long size = cof_min(BLOCK, end - at);
            COF_TRY(cof_spool_read(context, self->spool, at, size, block));
            for (const cell *one = block; one < block + size; one++)
                span->values[(one->row - span->first) * D + one->column] += one->value;
        }
    }
    return COF_OK;
}

static void release(void *object) { cof_arena_free(&((spooled *)object)->unsorted); }

cof_status cof_sparse_start(cof_sparse *cells, cof_arena *arena, cof_table *table)
{
    const long N = cells->rows;
    long D = cells->columns;
    for (long c = 0; cells->column_of && c < cells->columns; c++) D -= cells->column_of[c] < 0;
    COF_TRY(cof_check_size(arena->context, table->source, (double)N, (double)D, !cells->may_stay));
    cells->arena = arena;
    cells->table = table;
    table->rows = N;
    table->columns = D;
    if (!cells->may_stay) {
        table->values = cof_doubles(arena, N * D);
        return cof_arena_status(arena);
    }
    spooled *self = cells->spooled = cof_allocate_owner(arena, sizeof *self, release);
    if (!self) return COF_FAULT;
    *self = (spooled){.base = {D, read_spans},
                      .unsorted = {.context = arena->context},
                      .start = COF_NEW(arena, long, N + 1),
                      .block = COF_NEW(arena, cell, BLOCK),
                      .in_order = true};
    COF_TRY(cof_arena_status(arena));
    return cof_spool_new(&self->unsorted, table->source, sizeof(cell), &self->spool);
}

cof_status cof_sparse_add(cof_sparse *cells, long row, long column, double value)
{
    if (cells->column_of) column = cells->column_of[column];
    if (column < 0) return COF_OK;
    spooled *self = cells->spooled;
    if (!self) {
        cells->table->values[row * cells->table->columns + column] += value;
        return COF_OK;
    }
    self->in_order &= row >= self->last_row;
    self->last_row = row;
    self->start[row + 1]++;
    self->block[self->count++ % BLOCK] = (cell){(int32_t)row, (int32_t)column, value};
    if (self->count % BLOCK != 0) return COF_OK;
    return cof_spool_write(cells->arena->context, self->spool, self->count - BLOCK, BLOCK,
                           self->block);
}

/* Band b is the rows that start within cells b BAND .. (b + 1) BAND - 1. Copies each cell into its
 * band's part of `sorted`. */
static cof_status distribute(cof_context *context, const spooled *self, long N, cof_spool *sorted)
{
    COF_SCRATCH(scratch, context);
    const long bands = self->count / BAND + 1;
    long *next = COF_NEW(&scratch, long, bands), *held = COF_NEW(&scratch, long, bands);
    cell *waiting = COF_NEW(&scratch, cell, bands * WAITING);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = N - 1; n >= 0; n--) next[self->start[n] / BAND] = self->start[n];
    for (long at = 0; at < self->count; at += BLOCK) {
        const long size = cof_min(BLOCK, self->count - at);
        COF_TRY(cof_spool_read(context, self->spool, at, size, self->block));
        for (const cell *one = self->block; one < self->block + size; one++) {
            const long b = self->start[one->row] / BAND;
            waiting[b * WAITING + held[b]++] = *one;
            if (held[b] < WAITING) continue;
            COF_TRY(cof_spool_write(context, sorted, next[b], WAITING, waiting + b * WAITING));
            next[b] += WAITING;
            held[b] = 0;
        }
    }
    for (long b = 0; b < bands; b++)
        COF_TRY(cof_spool_write(context, sorted, next[b], held[b], waiting + b * WAITING));
    return COF_OK;
}

/* A counting sort of the cells of rows first .. end - 1, which lie together. */
static cof_status sort_band(cof_context *context, const long *start, long first, long end,
                            cof_spool *sorted)
{
    COF_SCRATCH(scratch, context);
    const long size = start[end] - start[first];
    cell *given = COF_NEW(&scratch, cell, size), *placed = COF_NEW(&scratch, cell, size);
    long *seen = COF_NEW(&scratch, long, end - first);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_spool_read(context, sorted, start[first], size, given));
    for (const cell *one = given; one < given + size; one++)
        placed[start[one->row] - start[first] + seen[one->row - first]++] = *one;
    return cof_spool_write(context, sorted, start[first], size, placed);
}

cof_status cof_sparse_finish(cof_sparse *cells)
{
    spooled *self = cells->spooled;
    if (!self) return COF_OK;
    cof_context *context = cells->arena->context;
    const long N = cells->rows, left = self->count % BLOCK;
    COF_TRY(cof_spool_write(context, self->spool, self->count - left, left, self->block));
    for (long n = 0; n < N; n++) self->start[n + 1] += self->start[n];
    cells->table->stored = &self->base;
    if (self->in_order) return COF_OK;

    cof_spool *sorted = NULL;
    COF_TRY(cof_spool_new(cells->arena, cells->table->source, sizeof(cell), &sorted));
    COF_TRY(distribute(context, self, N, sorted));
    cof_arena_free(&self->unsorted);
    self->spool = sorted;
    for (long first = 0, end = 0; first < N; first = end) {
        while (end < N && self->start[end] / BAND == self->start[first] / BAND) end++;
        COF_TRY(sort_band(context, self->start, first, end, sorted));
    }
    return COF_OK;
}
