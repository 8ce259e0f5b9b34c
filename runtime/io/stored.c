#include "runtime/io/stored.h"

#include "runtime/base/vector.h"

#include <math.h>

long *cof_row_range(cof_arena *arena, long first, long count)
{
    long *rows = COF_NEW(arena, long, count);
    for (long n = 0; rows && n < count; n++) rows[n] = first + n;
    return rows;
}

/* Reads the file's own columns. */
static cof_status read_rows(cof_context *context, const cof_stored *stored, long count,
                            const long *rows, double *values)
{
    COF_SCRATCH(scratch, context);
    cof_row_span *spans = COF_NEW(&scratch, cof_row_span, count);
    COF_TRY(cof_arena_status(&scratch));
    long span_count = 0;
    for (long n = 0; n < count; n++) {
        double *row = values + n * stored->columns;
        if (rows[n] < 0)
            cof_fill(stored->columns, NAN, row);
        else if (n > 0 && rows[n] > 0 && rows[n] == rows[n - 1] + 1)
            spans[span_count - 1].count++;
        else
            spans[span_count++] = (cof_row_span){rows[n], 1, row};
    }
    return stored->read(stored, context, span_count, spans);
}

cof_status cof_stored_rows(cof_context *context, const cof_table *table, long count,
                           const long *rows, double *values)
{
    if (!table->picked) return read_rows(context, table->stored, count, rows, values);
    COF_SCRATCH(scratch, context);
    const long wide = table->stored->columns, D = table->columns, step = COF_PIECE_CELLS / wide + 1;
    double *piece = cof_doubles(&scratch, cof_min(step, count) * wide);
    COF_TRY(cof_arena_status(&scratch));
    for (long first = 0; first < count; first += step) {
        const long size = cof_min(step, count - first);
        COF_TRY(read_rows(context, table->stored, size, rows + first, piece));
        for (long n = 0; n < size; n++)
            for (long c = 0; c < D; c++)
                values[(first + n) * D + c] = piece[n * wide + table->picked[c]];
    }
    return COF_OK;
}

typedef struct {
    cof_stored base;
    const cof_stored *file;
    long *row_in_file;
} reordered;

static cof_status read_reordered(const cof_stored *stored, cof_context *context, long count,
                                 const cof_row_span *spans)
{
    const reordered *self = (const reordered *)stored;
    for (const cof_row_span *span = spans; span < spans + count; span++)
        COF_TRY(read_rows(context, self->file, span->count, self->row_in_file + span->first,
                          span->values));
    return COF_OK;
}

cof_status cof_stored_reorder(cof_arena *arena, cof_table *table, long count, const long *rows)
{
    reordered *self = COF_NEW(arena, reordered, 1);
    long *kept = COF_NEW(arena, long, count);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < count; n++) kept[n] = rows[n];
    *self = (reordered){{table->stored->columns, read_reordered}, table->stored, kept};
    table->stored = &self->base;
    table->rows = count;
    return COF_OK;
}
