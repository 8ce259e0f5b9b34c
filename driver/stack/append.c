#include "driver/stack/append.h"

#include "runtime/base/vector.h"
#include "runtime/io/index.h"
#include "runtime/io/number.h"

#include <math.h>
#include <string.h>

static bool is_headless(const cof_table *table) { return strcmp(table->column_names[0], "1") == 0; }

/* source [upper->columns] is where each column stands in `lower`, or -1. */
static cof_status match_columns(cof_arena *scratch, const cof_table *upper, const cof_table *lower,
                                long *source)
{
    cof_index names = {.arena = scratch};
    const char **absent = COF_NEW(scratch, const char *, upper->columns);
    long count = 0, repeated = -1;
    COF_TRY(cof_index_add_all(&names, lower->columns, lower->column_names, &repeated));
    COF_TRY(cof_arena_status(scratch));
    if (repeated >= 0)
        return COF_FAIL(scratch->context, "%s has two columns called '%s'; rename one",
                        lower->source, lower->column_names[repeated]);
    for (long c = 0; c < upper->columns; c++) {
        source[c] = cof_index_find(&names, upper->column_names[c]);
        if (source[c] < 0) absent[count++] = upper->column_names[c];
    }
    const bool same_width = upper->columns == lower->columns;
    if (count == upper->columns && same_width &&
        (count == 1 || is_headless(upper) || is_headless(lower))) {
        for (long c = 0; c < upper->columns; c++) source[c] = c;
        return COF_OK;
    }
    if (is_headless(lower) && !same_width)
        return COF_FAIL(scratch->context, "%s has %ld columns, but %s has %ld", lower->source,
                        lower->columns, upper->source, upper->columns);
    const char *list = cof_list_names(scratch, count, absent);
    if (count == upper->columns)
        return COF_FAIL(scratch->context, "%s lacks the columns of %s: %s", lower->source,
                        upper->source, list);
    if (count > 0)
        cof_warn(scratch->context, "%s lacks columns of %s, which count as missing: %s",
                 lower->source, upper->source, list);
    return COF_OK;
}

/* Fills out [rows], whose cells are `stride` apart, with levels, adding those that are new. */
static cof_status copy_texts(cof_arena *arena, const cof_table *lower, long source,
                             cof_levels *levels, double *out, long stride)
{
    cof_index index = {.arena = arena};
    COF_TRY(cof_index_add_all(&index, levels->count, levels->names, NULL));
    for (long n = 0; n < lower->rows; n++) {
        char buffer[COF_NUMBER_SIZE];
        const char *text = cof_table_text(lower, n, source, buffer);
        if (!text) continue;
        long level = cof_index_find(&index, text);
        const char *own = level < 0 ? cof_format(arena, "%s", text) : NULL;
        if (own) level = cof_index_add(&index, own);
        COF_TRY(cof_arena_status(arena));
        out[n * stride] = (double)level;
    }
    *levels = (cof_levels){index.count, index.texts};
    return COF_OK;
}

static cof_status copy_numbers(cof_arena *arena, const cof_table *lower, long source, double *out,
                               long stride)
{
    const bool is_text = cof_table_is_text(lower, source);
    for (long n = 0; n < lower->rows; n++) {
        out[n * stride] = lower->values[n * lower->columns + source];
        if (!is_text || isnan(out[n * stride])) continue;
        const char *text = lower->levels[source].names[(long)out[n * stride]];
        if (!cof_parse_number(text, &out[n * stride]))
            return COF_FAIL(arena->context,
                            "%s: column '%s' holds '%.60s', where the training rows have numbers; "
                            "correct it, or leave the cell empty",
                            cof_table_place(arena, lower, n), lower->column_names[source], text);
    }
    return COF_OK;
}

/* `table` already has gaps for its last lower->rows rows. */
static cof_status fill_rows(cof_arena *arena, cof_table *table, const cof_table *lower)
{
    COF_SCRATCH(scratch, arena->context);
    const long D = table->columns;
    long *source = COF_NEW(&scratch, long, D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(match_columns(&scratch, table, lower, source));
    double *out = table->values + (table->rows - lower->rows) * D;
    for (long c = 0; c < D; c++) {
        if (source[c] < 0) continue;
        if (cof_table_is_text(table, c))
            COF_TRY(copy_texts(arena, lower, source[c], &table->levels[c], out + c, D));
        else
            COF_TRY(copy_numbers(arena, lower, source[c], out + c, D));
    }
    return COF_OK;
}

cof_status append_rows(cof_arena *arena, cof_tables *tables, const cof_tables *test)
{
    const long upper = tables->rows, N = upper + test->rows;
    long *rows = COF_NEW(arena, long, N);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) rows[n] = n < upper ? n : -1;
    COF_TRY(cof_tables_subset(arena, tables, N, rows, tables));
    for (long n = upper; n < N; n++) tables->ids[n] = test->ids[n - upper];
    for (cof_table *table = tables->tables; table < tables->tables + tables->count; table++) {
        const cof_table *lower = cof_tables_find(test, table->name);
        table->ids = tables->ids;
        if (lower) COF_TRY(fill_rows(arena, table, lower));
    }
    return COF_OK;
}
