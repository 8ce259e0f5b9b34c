#include "runtime/io/table.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"
#include "runtime/io/dates.h"
#include "runtime/io/number.h"
#include "runtime/io/stored.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

cof_status cof_table_new(cof_arena *arena, const char *name, long rows, const char **ids,
                         long columns, cof_table *table)
{
    *table = (cof_table){.name = name,
                         .source = name,
                         .rows = rows,
                         .columns = columns,
                         .ids = ids,
                         .column_names = COF_NEW(arena, const char *, columns),
                         .values = cof_doubles(arena, rows * columns)};
    return cof_arena_status(arena);
}

const cof_table *cof_tables_find(const cof_tables *tables, const char *name)
{
    for (long i = 0; i < tables->count; i++)
        if (strcmp(tables->tables[i].name, name) == 0) return &tables->tables[i];
    return NULL;
}

long cof_names_find(cof_names list, const char *name)
{
    for (long i = 0; i < list.count; i++)
        if (strcmp(list.names[i], name) == 0) return i;
    return -1;
}

long cof_table_column(const cof_table *table, const char *name)
{
    return cof_names_find((cof_names){table->columns, table->column_names}, name);
}

static const char *value_text(const cof_table *table, long column, double value,
                              char buffer[COF_NUMBER_SIZE])
{
    if (isnan(value)) return NULL;
    if (cof_table_is_text(table, column)) return table->levels[column].names[(long)value];
    if (table->dates && table->dates[column]) return cof_date_text(value, buffer);
    return cof_number_text(value, buffer);
}

const char *cof_table_text(const cof_table *table, long row, long column,
                           char buffer[COF_NUMBER_SIZE])
{
    return value_text(table, column, table->values[row * table->columns + column], buffer);
}

const char *cof_table_place(cof_arena *arena, const cof_table *table, long row)
{
    const char *source = table->source ? table->source : table->name, *place = NULL;
    if (table->lines && table->lines[row] > 0)
        place = cof_format(arena, "%s:%ld", source, table->lines[row]);
    else if (table->ids)
        place = cof_format(arena, "%s, row '%s'", source, table->ids[row]);
    else
        place = cof_format(arena, "%s, row %ld", source, row + 1);
    return place ? place : source;
}

const char **cof_counting_names(cof_arena *arena, long count)
{
    const char **names = COF_NEW(arena, const char *, count);
    for (long i = 0; i < count && !arena->failed; i++) {
        char digits[COF_NUMBER_SIZE], *const end = digits + sizeof digits, *start = end;
        for (long rest = i + 1; rest > 0; rest /= 10) *--start = (char)('0' + rest % 10);
        names[i] = cof_copy_text(arena, start, (size_t)(end - start));
    }
    return arena->failed ? NULL : names;
}

const char *cof_shorten(cof_arena *arena, const char *text, long most)
{
    const char *cut = text;
    long characters = 0;
    for (const char *at = text; *at && characters <= most; at++)
        if ((*at & 0xc0) != 0x80 && ++characters == most) cut = at;
    if (characters <= most) return text;
    const char *shortened = cof_format(arena, "%.*s\u2026", (int)(cut - text), text);
    return shortened ? shortened : text;
}

const char *cof_list_names(cof_arena *arena, long count, const char *const *names)
{
    enum { SHOWN = 6, LONGEST = 60 };
    const char *list = "";
    for (long i = 0; list && i < cof_min(count, SHOWN); i++)
        list = cof_format(arena, "%s%s'%s'", list, i > 0 ? ", " : "",
                          cof_shorten(arena, names[i], LONGEST));
    if (list && count > SHOWN) list = cof_format(arena, "%s and %ld more", list, count - SHOWN);
    return list ? list : "";
}

static const char **subset_ids(cof_arena *arena, const char **ids, long count, const long *rows)
{
    const char **kept = ids ? COF_NEW(arena, const char *, count) : NULL;
    for (long n = 0; kept && n < count; n++) kept[n] = rows[n] < 0 ? "" : ids[rows[n]];
    return kept;
}

cof_status cof_table_subset(cof_arena *arena, const cof_table *table, long count, const long *rows,
                            cof_table *subset)
{
    const long D = table->columns;
    const char **ids = subset_ids(arena, table->ids, count, rows);
    double *values = cof_doubles(arena, count * D);
    long *lines = table->lines ? COF_NEW(arena, long, count) : NULL;
    COF_TRY(cof_arena_status(arena));
    if (table->stored) COF_TRY(cof_stored_rows(arena->context, table, count, rows, values));
    for (long n = 0; n < count && !table->stored; n++) {
        if (rows[n] < 0)
            cof_fill(D, NAN, values + n * D);
        else
            cof_copy(D, table->values + rows[n] * D, values + n * D);
        if (lines && rows[n] >= 0) lines[n] = table->lines[rows[n]];
    }
    *subset = *table;
    subset->rows = count;
    subset->ids = ids;
    subset->values = values;
    subset->lines = lines;
    subset->stored = NULL;
    subset->picked = NULL;
    return COF_OK;
}

cof_status cof_tables_subset(cof_arena *arena, const cof_tables *tables, long count,
                             const long *rows, cof_tables *subset)
{
    const cof_tables kept = {count, subset_ids(arena, tables->ids, count, rows), tables->count,
                             COF_NEW(arena, cof_table, tables->count)};
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < tables->count; i++)
        COF_TRY(cof_table_subset(arena, &tables->tables[i], count, rows, &kept.tables[i]));
    *subset = kept;
    return COF_OK;
}

cof_status cof_table_keep_columns(cof_arena *arena, cof_table *table, long count,
                                  const long *columns)
{
    const char **names = COF_NEW(arena, const char *, count);
    cof_levels *levels = table->levels ? COF_NEW(arena, cof_levels, count) : NULL;
    bool *dates = table->dates ? COF_NEW(arena, bool, count) : NULL;
    bool *ordered = table->ordered ? COF_NEW(arena, bool, count) : NULL;
    bool *categories = table->categories ? COF_NEW(arena, bool, count) : NULL;
    double *row = cof_doubles(arena, count);
    long *picked = table->stored ? COF_NEW(arena, long, count) : NULL;
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < count; c++) {
        names[c] = table->column_names[columns[c]];
        if (levels) levels[c] = table->levels[columns[c]];
        if (dates) dates[c] = table->dates[columns[c]];
        if (ordered) ordered[c] = table->ordered[columns[c]];
        if (categories) categories[c] = table->categories[columns[c]];
        if (picked) picked[c] = table->picked ? table->picked[columns[c]] : columns[c];
    }
    table->picked = picked;
    for (long n = 0; n < table->rows && !table->stored; n++) {
        for (long c = 0; c < count; c++) row[c] = table->values[n * table->columns + columns[c]];
        cof_copy(count, row, table->values + n * count);
    }
    table->columns = count;
    table->column_names = names;
    table->levels = levels;
    table->dates = dates;
    table->categories = categories;
    table->ordered = ordered;
    return COF_OK;
}

static int compare_texts(const void *a, const void *b, void *names)
{
    const char *const *texts = names;
    return strcmp(texts[*(const long *)a], texts[*(const long *)b]);
}

/* keys [rows] sort as the column's cells do, with gaps last. */
static cof_status sorting_keys(cof_arena *scratch, const cof_table *table, long column,
                               double *keys)
{
    const cof_levels levels = table->levels ? table->levels[column] : (cof_levels){0};
    long *order = COF_NEW(scratch, long, levels.count);
    double *rank = cof_doubles(scratch, levels.count);
    COF_TRY(cof_arena_status(scratch));
    for (long i = 0; i < levels.count; i++) order[i] = i;
    qsort_r(order, (size_t)levels.count, sizeof *order, compare_texts, (void *)levels.names);
    for (long i = 0; i < levels.count; i++) rank[order[i]] = (double)i;
    for (long n = 0; n < table->rows; n++) {
        const double value = table->values[n * table->columns + column];
        keys[n] = isnan(value) ? INFINITY : levels.count > 0 ? rank[(long)value] : value;
    }
    return COF_OK;
}

cof_status cof_table_groups(cof_arena *arena, const cof_table *table, long column,
                            cof_levels *levels, long **group)
{
    COF_SCRATCH(scratch, arena->context);
    const long N = table->rows;
    double *keys = cof_doubles(&scratch, N);
    long *order = COF_NEW(&scratch, long, N), *first = COF_NEW(&scratch, long, N), count = 0;
    *group = COF_NEW(arena, long, N);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(arena));
    COF_TRY(sorting_keys(&scratch, table, column, keys));
    cof_sort_order(N, keys, order);
    for (long i = 0; i < N; i++) {
        const long n = order[i];
        const bool gap = isnan(table->values[n * table->columns + column]);
        if (!gap && (count == 0 || keys[n] != keys[first[count - 1]])) first[count++] = n;
        (*group)[n] = gap ? -1 : count - 1;
    }
    *levels = (cof_levels){count, COF_NEW(arena, const char *, count)};
    for (long i = 0; i < count && !arena->failed; i++) {
        char buffer[COF_NUMBER_SIZE];
        levels->names[i] = cof_format(arena, "%s", cof_table_text(table, first[i], column, buffer));
    }
    return cof_arena_status(arena);
}

cof_status cof_table_scan(cof_context *context, const cof_table *table, cof_table_visitor *visit,
                          void *closure)
{
    if (!table->stored) return visit(closure, 0, table);
    const long ranks = context->ranks ? context->ranks->count : 1;
    const long rank = context->ranks ? context->ranks->rank : 0;
    const long end = table->rows * (rank + 1) / ranks, step = COF_PIECE_CELLS / table->columns + 1;
    cof_status status = COF_OK;
    for (long first = table->rows * rank / ranks; first < end && status == COF_OK; first += step) {
        COF_SCRATCH(scratch, context);
        const long count = cof_min(step, end - first),
                   *rows = cof_row_range(&scratch, first, count);
        cof_table piece;
        status = rows ? cof_table_subset(&scratch, table, count, rows, &piece) : COF_FAULT;
        if (status == COF_OK) status = visit(closure, first, &piece);
    }
    return cof_agree(context, status);
}
