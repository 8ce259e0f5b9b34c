/* From a table as it is in its file to the one that was asked for. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/io/cells.h"
#include "runtime/io/dates.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"
#include "runtime/io/text/ids.h"

#include <float.h>
#include <math.h>
#include <string.h>

static cof_status copy_ids(cof_arena *arena, long column, cof_table *table)
{
    const char **ids = COF_NEW(arena, const char *, table->rows);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < table->rows; n++) {
        const double level = table->values[n * table->columns + column];
        if (isnan(level))
            return COF_FAIL(arena->context,
                            "%s: the row has no id in column %ld; give it one, delete the row if "
                            "it holds units or totals, or "
                            "use --id none if that column is data",
                            cof_table_place(arena, table, n), column + 1);
        ids[n] = table->levels[column].names[(long)level];
    }
    table->ids = ids;
    return COF_OK;
}

/* In a file without names, the columns beside the ids are 1 to D. */
static cof_status name_by_position(cof_arena *arena, long id_column, cof_table *table)
{
    const char **names = cof_counting_names(arena, table->columns);
    if (!names) return COF_FAULT;
    for (long c = table->columns - 1; id_column >= 0 && c >= id_column; c--)
        names[c] = c == id_column ? "id" : names[c - 1];
    table->column_names = names;
    return COF_OK;
}

/* A column of the result may mix the cells of text columns and number columns. */
static cof_status transpose_text(cof_arena *arena, const cof_table *table, cof_table *turned)
{
    COF_SCRATCH(scratch, arena->context);
    COF_CELLS(cells);
    const char **fields = COF_NEW(&scratch, const char *, table->rows);
    char *buffers = COF_NEW(&scratch, char, COF_NUMBER_SIZE * table->rows);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_cells_start(arena, table->source, table->rows, &cells));
    for (long c = 0; c < table->columns; c++) {
        for (long n = 0; n < table->rows; n++)
            fields[n] = cof_table_text(table, n, c, buffers + n * COF_NUMBER_SIZE);
        COF_TRY(cof_cells_add(&cells, fields, 0));
    }
    return cof_cells_finish(&cells, turned);
}

static cof_status transpose(cof_arena *arena, bool has_names, cof_table *table)
{
    cof_table turned = {.name = table->name,
                        .source = table->source,
                        .rows = table->columns,
                        .columns = table->rows,
                        .ids = has_names ? table->column_names : NULL,
                        .column_names = table->ids,
                        .origin = {.id_heading = table->origin.id_heading}};
    COF_TRY(cof_check_size(arena->context, table->source, (double)turned.rows,
                           (double)turned.columns, 2));
    bool has_text = false;
    for (long c = 0; c < table->columns; c++) has_text |= cof_table_is_text(table, c);
    if (has_text) {
        COF_TRY(transpose_text(arena, table, &turned));
    } else {
        turned.values = cof_doubles(arena, turned.rows * turned.columns);
        COF_TRY(cof_arena_status(arena));
        cof_transpose(table->rows, table->columns, table->values, turned.values);
    }
    *table = turned;
    return table->column_names ? COF_OK : name_by_position(arena, -1, table);
}

typedef struct {
    cof_arena *scratch;
    const cof_table *table;
    long id_column;
    long count;
    long *columns;          /* [count] picked, in the order written */
    bool *picked, *dropped; /* [table columns] */
    bool drops_names; /* of the rows, where a binary format gives those apart from the columns */
} picker;

/* By name, or else by position among the columns beside the ids; -1 if there is none. The ids
 * answer to `id`, whatever their heading. */
static long find_column(const picker *self, const char *name)
{
    const long column = cof_table_column(self->table, name);
    double position = 0;
    if (column < 0 && strcmp(name, "id") == 0) return self->id_column;
    if (column >= 0 || !cof_parse_number(name, &position) || position != floor(position))
        return column;
    if (position < 1 || position > (double)(self->table->columns - (self->id_column >= 0)))
        return -1;
    return (long)position - 1 + (self->id_column >= 0 && (long)position > self->id_column);
}

static cof_status find_range(const picker *self, const char *item, long *first, long *last)
{
    const cof_table *table = self->table;
    const char *dots = strstr(item, ".."), *missing = item;
    *first = *last = find_column(self, item);
    if (*first < 0 && dots) {
        const char *start = cof_copy_text(self->scratch, item, (size_t)(dots - item));
        COF_TRY(cof_arena_status(self->scratch));
        *first = *start ? find_column(self, start) : 0;
        *last = dots[2] ? find_column(self, dots + 2) : table->columns - 1;
        missing = *first < 0 ? start : dots + 2;
    }
    if (*first < 0 || *last < 0)
        return COF_FAIL(self->scratch->context, "%s has no column '%s'; it has %s", table->source,
                        missing,
                        cof_list_names(self->scratch, table->columns, table->column_names));
    if (*last < *first)
        return COF_FAIL(self->scratch->context,
                        "%s: column '%s' comes after '%s'; write the range the other way round",
                        table->source, table->column_names[*first], table->column_names[*last]);
    return COF_OK;
}

static void pick(picker *self, long column)
{
    if (!self->picked[column]) self->columns[self->count++] = column;
    self->picked[column] = true;
}

/* The ids are a column of data as well only where they are picked alone, as dates may be. */
static cof_status choose_columns(picker *self, const char *picks)
{
    const long D = self->table->columns;
    cof_names items = {0};
    if (picks) COF_TRY(cof_split_list(self->scratch, picks, &items));
    self->columns = COF_NEW(self->scratch, long, D);
    self->picked = COF_NEW(self->scratch, bool, D);
    self->dropped = COF_NEW(self->scratch, bool, D);
    COF_TRY(cof_arena_status(self->scratch));
    bool any_picked = false;
    for (long i = 0; i < items.count; i++) {
        const char *item = items.names[i];
        const bool drops = *item == '-' && cof_table_column(self->table, item) < 0;
        if (drops && strcmp(item, "-id") == 0 && self->table->ids && find_column(self, "id") < 0) {
            self->drops_names = true;
            continue;
        }
        long first = 0, last = 0;
        COF_TRY(find_range(self, item + drops, &first, &last));
        any_picked |= !drops;
        for (long c = first; c <= last; c++) {
            if (c == self->id_column && (first < last || (!drops && items.count > 1))) continue;
            if (drops)
                self->dropped[c] = true;
            else
                pick(self, c);
        }
    }
    for (long c = 0; !any_picked && c < D; c++)
        if (c != self->id_column) pick(self, c);
    long kept = 0;
    for (long i = 0; i < self->count; i++)
        if (!self->dropped[self->columns[i]]) self->columns[kept++] = self->columns[i];
    self->count = kept;
    return COF_OK;
}

static cof_status select_columns(cof_arena *arena, const char *picks, long id_column,
                                 cof_table *table)
{
    if (!picks && id_column < 0) return COF_OK;
    COF_SCRATCH(scratch, arena->context);
    picker self = {.scratch = &scratch, .table = table, .id_column = id_column};
    COF_TRY(choose_columns(&self, picks));
    if (self.count == 0 && picks)
        return COF_FAIL(arena->context, "%s:%s leaves no column", table->source, picks);
    if (self.count == 0)
        return COF_FAIL(arena->context,
                        "%s has ids and nothing else; if they are data, use --id none",
                        table->source);
    if (id_column >= 0 && !self.dropped[id_column]) COF_TRY(copy_ids(arena, id_column, table));
    if (id_column >= 0 && self.dropped[id_column]) table->origin.indexed = false;
    if (self.drops_names) table->ids = NULL;
    return cof_table_keep_columns(arena, table, self.count, self.columns);
}

/* Turns a text column into dates, or into numbers if it was kept as text only for being the ids. */
static cof_status read_levels(cof_arena *scratch, long column, cof_table *table, bool *is_dates)
{
    cof_levels *levels = &table->levels[column];
    double *values = cof_doubles(scratch, levels->count);
    COF_TRY(cof_arena_status(scratch));
    long numbers = 0;
    while (numbers < levels->count && cof_parse_number(levels->names[numbers], &values[numbers]))
        numbers++;
    if (numbers < levels->count) {
        *is_dates = cof_parse_dates(levels->count, levels->names, values) == COF_DATES;
        if (!*is_dates) return COF_OK;
    }
    for (long n = 0; n < table->rows; n++) {
        double *value = &table->values[n * table->columns + column];
        if (!isnan(*value)) *value = values[(long)*value];
    }
    *levels = (cof_levels){0};
    return COF_OK;
}

static cof_status settle_columns(cof_arena *arena, cof_table *table)
{
    if (!table->levels) return COF_OK;
    COF_SCRATCH(scratch, arena->context);
    bool *dates = COF_NEW(arena, bool, table->columns), has_text = false, has_dates = false;
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < table->columns; c++) {
        const bool declared = table->categories && table->categories[c];
        if (cof_table_is_text(table, c) && !declared)
            COF_TRY(read_levels(&scratch, c, table, &dates[c]));
        has_text |= cof_table_is_text(table, c);
        has_dates |= dates[c];
    }
    if (!has_text) table->levels = NULL;
    if (has_dates) table->dates = dates;
    return COF_OK;
}

static bool is_column_name(const cof_table *table, const char *item)
{
    const char *dots = strstr(item, "..");
    for (long c = 0; c < table->columns; c++) {
        const char *name = table->column_names[c];
        if (strcmp(name, item) == 0 ||
            (dots && dots > item && strlen(name) == (size_t)(dots - item) &&
             strncmp(name, item, strlen(name)) == 0))
            return !cof_number_spelling(name);
    }
    return false;
}

/* Under --transpose, picks that name columns of the file apply before turning, and the rest after.
 */
static cof_status split_picks(cof_arena *arena, const cof_table *table, const char *picks,
                              const char *lists[2])
{
    cof_names items = {0};
    if (picks) COF_TRY(cof_split_list(arena, picks, &items));
    for (long i = 0; i < items.count; i++) {
        const char *item = items.names[i];
        const char **list = &lists[!is_column_name(table, item + (*item == '-'))];
        *list = *list ? cof_format(arena, "%s,%s", *list, item) : item;
    }
    return cof_arena_status(arena);
}

static bool has_digit(const char *text) { return strpbrk(text, "0123456789") != NULL; }

static bool is_words(const cof_table *table, long c)
{
    for (long l = 0; cof_table_is_text(table, c) && l < table->levels[c].count; l++)
        if (cof_number_spelling(table->levels[c].names[l]) && 2 * l < table->levels[c].count)
            return false;
    return cof_table_is_text(table, c);
}

/* A column of words among columns of numbers describes the features, and would become a sample. So,
 * most likely, does one whose name is alone in having no digit. */
static cof_status refuse_annotations(cof_context *context, const cof_table *table)
{
    long words = -1, texts = 0, numbered = 0;
    for (long c = table->columns - 1; c >= 0; c--) {
        if (is_words(table, c)) words = c;
        texts += cof_table_is_text(table, c);
        numbered += has_digit(table->column_names[c]);
    }
    if (words < 0 || texts == table->columns) return COF_OK;
    COF_SCRATCH(scratch, context);
    const char *drops = "";
    for (long c = 0; drops && c < table->columns && strlen(drops) < COF_MESSAGE_SIZE; c++)
        if (is_words(table, c) ||
            (2 * numbered > table->columns - texts && !has_digit(table->column_names[c])))
            drops = cof_format(&scratch, "%s,-%s", drops, table->column_names[c]);
    COF_TRY(cof_arena_status(&scratch));
    return COF_FAIL(context,
                    "%s: column '%s' holds text, so it is not a sample; drop every column that "
                    "describes the features, as in '%s:%s'",
                    table->source, table->column_names[words], table->source, drops + 1);
}

/* Numbered features would become a sample, too. */
static cof_status refuse_numbered_features(cof_arena *arena, const cof_source *source,
                                           cof_table *table)
{
    COF_TRY(cof_find_keys(arena, -1, table));
    const cof_key *key = table->origin.keys;
    if (table->origin.key_count != 1 || key->name != table->column_names[0] ||
        has_digit(key->name) || cof_table_is_text(table, 0) ||
        !(key->like_ids || has_digit(table->column_names[table->columns - 1])))
        return COF_OK;
    return COF_FAIL(arena->context,
                    "%s: column '%s' has a different whole number in every row; add --id '%s' if "
                    "it names the features, or --as-is %s if it is a sample",
                    table->source, key->name, key->name, source->name);
}

static cof_status turn(cof_arena *arena, const cof_source *source, long id_column, bool has_names,
                       cof_table *table)
{
    const char *picks[2] = {NULL, NULL};
    COF_TRY(split_picks(arena, table, source->picks, picks));
    COF_TRY(select_columns(arena, picks[0], id_column, table));
    if (!source->as_is && has_names && table->lines) {
        if (!table->ids) COF_TRY(refuse_numbered_features(arena, source, table));
        COF_TRY(refuse_annotations(arena->context, table));
    }
    if (table->lines) COF_TRY(cof_table_check_text(arena, table));
    COF_TRY(transpose(arena, has_names, table));
    return select_columns(arena, picks[1], -1, table);
}

/* A code that is a number marks a gap however it is spelt, and in any format. */
static cof_status blank_codes(cof_arena *arena, const char *list, cof_table *table)
{
    cof_names codes;
    COF_TRY(cof_split_list(arena, list, &codes));
    for (long i = 0; i < codes.count; i++) {
        double code = 0;
        if (!cof_parse_number(codes.names[i], &code)) continue;
        const double single = fabs(code) < FLT_MAX ? (float)code : code;
        for (long at = 0; at < table->rows * table->columns; at++)
            if ((table->values[at] == code || table->values[at] == single) &&
                !cof_table_is_text(table, at % table->columns))
                table->values[at] = NAN;
    }
    return COF_OK;
}

cof_status cof_table_arrange(cof_arena *arena, const cof_source *source, long id_column,
                             cof_table *table)
{
    const bool has_names = table->column_names != NULL;
    if (!has_names) COF_TRY(name_by_position(arena, id_column, table));
    if (source->transposed) {
        COF_TRY(turn(arena, source, id_column, has_names, table));
    } else {
        if (table->lines && !source->as_is) COF_TRY(cof_find_keys(arena, id_column, table));
        COF_TRY(select_columns(arena, source->picks, id_column, table));
        COF_TRY(cof_table_check_text(arena, table));
    }
    table->origin.screened = !source->as_is;
    table->origin.as_is = source->as_is;
    table->origin.missing = source->missing;
    COF_TRY(settle_columns(arena, table));
    return source->missing ? blank_codes(arena, source->missing, table) : COF_OK;
}
