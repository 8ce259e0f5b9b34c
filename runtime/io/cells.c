#include "runtime/io/cells.h"

#include "runtime/base/vector.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"

#include <jansson.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

enum { FIRST_BLOCK_CELLS = 1 << 12, BLOCK_CELLS = 1 << 20 };

/* Rows gather in blocks, each freed as soon as it is copied, so the table is never held twice. */
typedef struct cof_row_block {
    struct cof_row_block *next;
    cof_arena arena;
    long rows;
    double *values; /* [block_rows, columns] */
    long *lines;
} row_block;

/* Until its column is finished, a text cell is a NaN whose low bits number the text. */
#define TEXT_TAG UINT64_C(0x7ffc000000000000)

typedef union {
    double value;
    uint64_t bits;
} cell;

static double box(long text) { return (cell){.bits = TEXT_TAG | (uint64_t)text}.value; }

static long unbox(double value)
{
    const uint64_t bits = (cell){.value = value}.bits;
    return (bits & TEXT_TAG) == TEXT_TAG ? (long)(bits - TEXT_TAG) : -1;
}

cof_status cof_cells_start(cof_arena *arena, const char *source, long columns, cof_cells *cells)
{
    *cells = (cof_cells){.arena = arena,
                         .source = source,
                         .columns = columns,
                         .scratch = {.context = arena->context}};
    cells->texts = COF_NEW(&cells->scratch, cof_index, columns);
    return cof_arena_status(&cells->scratch);
}

void cof_cells_free(cof_cells *cells)
{
    for (row_block *block = cells->first; block; block = block->next) cof_arena_free(&block->arena);
    cof_arena_free(&cells->scratch);
}

static bool is_utf8(const char *text)
{
    const char *at = text;
    while (*at && !(*at & 0x80)) at++;
    if (!*at) return true;
    json_t *checked = json_string(text);
    json_decref(checked);
    return checked != NULL;
}

static const char *unguarded(const char *text)
{
    return text + (*text == '\'' && cof_is_formula(text));
}

const char *cof_unguarded_copy(cof_arena *arena, const char *text)
{
    text = unguarded(text);
    return cof_copy_text(arena, text, strlen(text));
}

static cof_status refuse_bytes(cof_context *context, const char *source, long line)
{
    if (line == 0) return COF_FAIL(context, "%s holds text that is not UTF-8", source);
    return COF_FAIL(context,
                    "%s:%ld: the text is not UTF-8; name its encoding, as in --encoding "
                    "WINDOWS-1252, or save the table as \"CSV UTF-8\"",
                    source, line);
}

cof_status cof_keep_text(cof_arena *arena, const char *source, long line, const char *text,
                         const char **kept)
{
    if (!is_utf8(text)) return refuse_bytes(arena->context, source, line);
    *kept = cof_unguarded_copy(arena, text);
    return cof_arena_status(arena);
}

cof_status cof_table_check_text(cof_arena *arena, const cof_table *table)
{
    long line = 0;
    bool sound = true;
    for (long c = 0; sound && c < table->columns; c++) sound = is_utf8(table->column_names[c]);
    if (!sound) return refuse_bytes(arena->context, table->source, table->lines != NULL);
    for (long c = -1; sound && c < table->columns; c++) {
        if (c < 0 ? !table->ids : !cof_table_is_text(table, c)) continue;
        for (long n = 0; sound && n < table->rows; n++) {
            char buffer[COF_NUMBER_SIZE];
            const char *text = c < 0 ? table->ids[n] : cof_table_text(table, n, c, buffer);
            sound = !text || is_utf8(text);
            line = table->lines ? cof_max(table->lines[n], 1) : 0;
        }
    }
    return sound ? COF_OK : refuse_bytes(arena->context, table->source, line);
}

static cof_status number_text(cof_cells *self, long column, const char *text, long *number)
{
    cof_index *texts = &self->texts[column];
    texts->arena = &self->scratch;
    *number = cof_index_find(texts, unguarded(text));
    if (*number >= 0) return COF_OK;
    text = cof_unguarded_copy(self->arena, text);
    COF_TRY(cof_arena_status(self->arena));
    *number = cof_index_add(texts, text);
    return cof_arena_status(&self->scratch);
}

/* Without a known mark, a number is read only if it has just one reading. */
static bool read_spelt(const char *text, char mark, double *value)
{
    if (mark) return cof_parse_spelt(text, mark, value);
    double other = 0;
    if (!cof_parse_spelt(text, '.', value)) return cof_parse_spelt(text, ',', value);
    return !cof_parse_spelt(text, ',', &other) || other == *value;
}

static cof_status add_block(cof_cells *self)
{
    const long D = cof_max(self->columns, 1);
    row_block *block = COF_NEW(&self->scratch, row_block, 1);
    COF_TRY(cof_arena_status(&self->scratch));
    *(self->last ? &self->last->next : &self->first) = block;
    self->last = block;
    self->block_rows = 1 + cof_min(cof_max(self->rows * D, FIRST_BLOCK_CELLS), BLOCK_CELLS) / D;
    block->arena.context = self->arena->context;
    block->values = cof_doubles(&block->arena, self->block_rows * D);
    block->lines = COF_NEW(&block->arena, long, self->block_rows);
    return cof_arena_status(&block->arena);
}

cof_status cof_cells_add(cof_cells *self, const char *const *fields, long line)
{
    if (!self->last || self->last->rows == self->block_rows) COF_TRY(add_block(self));
    double *row = self->last->values + self->last->rows * self->columns;
    for (long c = 0; c < self->columns; c++) {
        const char *text = fields[c] ? fields[c] : "";
        const bool verbatim = self->verbatim && self->verbatim[c];
        if (self->missing.count > 0 && !verbatim && cof_index_find(&self->missing, text) >= 0)
            text = "";
        if (!verbatim && self->decimal_mark != ',' && cof_parse_number(text, &row[c])) continue;
        if (!verbatim && read_spelt(text, self->decimal_mark, &row[c])) continue;
        long number = -1;
        if (verbatim ? *text != '\0' : !cof_is_gap_text(text))
            COF_TRY(number_text(self, c, text, &number));
        row[c] = number < 0 ? NAN : box(number);
    }
    self->last->lines[self->last->rows++] = line;
    self->rows++;
    return COF_OK;
}

/* In a column that has text, numbers too are levels. */
static cof_status finish_text_column(cof_cells *self, cof_table *table, long column)
{
    for (long n = 0; n < table->rows; n++) {
        double *value = &table->values[n * table->columns + column];
        long number = unbox(*value);
        char buffer[COF_NUMBER_SIZE];
        if (!isnan(*value))
            COF_TRY(number_text(self, column, cof_number_text(*value, buffer), &number));
        if (number >= 0) *value = (double)number;
    }
    const cof_index *texts = &self->texts[column];
    const char **names = COF_NEW(self->arena, const char *, texts->count);
    COF_TRY(cof_arena_status(self->arena));
    memcpy(names, texts->texts, (size_t)texts->count * sizeof *names);
    table->levels[column] = (cof_levels){texts->count, names};
    return COF_OK;
}

cof_status cof_cells_finish(cof_cells *self, cof_table *table)
{
    const long D = self->columns;
    long *lines = COF_NEW(self->arena, long, self->rows), done = 0;
    table->rows = self->rows;
    table->columns = D;
    table->values = cof_doubles(self->arena, self->rows * D);
    table->levels = COF_NEW(self->arena, cof_levels, D);
    table->lines = lines;
    COF_TRY(cof_arena_status(self->arena));
    for (row_block *block = self->first; block; done += block->rows, block = block->next) {
        cof_copy(block->rows * D, block->values, table->values + done * D);
        memcpy(lines + done, block->lines, (size_t)block->rows * sizeof *lines);
        cof_arena_free(&block->arena);
    }
    for (long c = 0; c < D; c++)
        if (self->texts[c].count > 0) COF_TRY(finish_text_column(self, table, c));
    return COF_OK;
}

cof_status cof_cells_of_texts(cof_arena *arena, long rows, long columns, const char *const *texts,
                              cof_table *table)
{
    COF_CELLS(cells);
    COF_TRY(cof_cells_start(arena, table->source, columns, &cells));
    for (long n = 0; n < rows; n++) COF_TRY(cof_cells_add(&cells, texts + n * columns, 0));
    return cof_cells_finish(&cells, table);
}
