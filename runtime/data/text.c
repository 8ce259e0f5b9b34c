/* Reading CSV and its relatives. */
#include "runtime/base/vector.h"
#include "runtime/data/cells.h"
#include "runtime/data/dialect.h"
#include "runtime/data/formats.h"
#include "runtime/data/number.h"

#include <math.h>
#include <string.h>
#include <strings.h>

/* The memory that the whole file will need is estimated again after this many cells. */
enum { CELLS_BETWEEN_CHECKS = 1 << 20 };

/* An id costs as much as this many numbers, with its text and its place in an index. */
enum { ID_CELLS = 8 };

/* Where the ids may be. Both columns are read as text, so that 007 stays 007. */
typedef struct {
    long first; /* 0 if the first column starts with text, which may prove unique; or -1 */
    long named; /* by --id or by its heading; or -1 */
} id_candidates;

static long column_headed(const cof_heading *heading, const char *name,
                          int (*compare)(const char *, const char *))
{
    for (long c = 0; heading->names && c < heading->width; c++)
        if (compare(heading->names[c], name) == 0) return c;
    return -1;
}

static id_candidates find_id_candidates(const char *option, const cof_head *head,
                                        const cof_heading *heading)
{
    if (option && strcmp(option, "none") == 0) return (id_candidates){-1, -1};
    long named = option ? column_headed(heading, option, strcmp) : -1;
    double position = 0;
    if (option && !heading->names && cof_parse_number(option, &position) && position >= 1 &&
        position <= (double)heading->width)
        named = (long)position - 1;
    if (named >= 0) return (id_candidates){-1, named};
    if (heading->names && (!*heading->names[0] || strcmp(heading->names[0], "Unnamed: 0") == 0))
        return (id_candidates){-1, 0};
    named = column_headed(heading, "id", strcasecmp);
    long balance = 0; /* of texts over numbers */
    for (long r = heading->first; r < head->count; r++) {
        const char *text = head->records[r].fields[0];
        if (!cof_is_gap_text(text)) balance += cof_number_spelling(text) ? -1 : 1;
    }
    return (id_candidates){named != 0 && heading->width > 1 && balance > 0 ? 0 : -1, named};
}

/* Text that is all but unique is taken for ids too, so that the repeat is reported as one. */
static long choose_id_column(cof_table *table, id_candidates ids)
{
    if (ids.first < 0) return ids.named;
    const cof_levels *levels = &table->levels[0];
    if (levels->count == table->rows || (ids.named < 0 && 10 * levels->count >= 9 * table->rows))
        return 0;
    for (long n = 0; n < table->rows; n++) {
        double *value = &table->values[n * table->columns];
        if (!isnan(*value) && cof_is_gap_text(levels->names[(long)*value])) *value = NAN;
    }
    return ids.named;
}

static cof_status check_width(const cof_stream *stream, const cof_head *head,
                              const cof_heading *heading, const cof_record *record)
{
    if (record->width >= heading->width && cof_record_extent(record) <= heading->width)
        return COF_OK;
    const char *advice =
        "leave a missing value as an empty field, and delete notes below the table";
    if (record->width > heading->width)
        advice = head->separator == ',' ? "put quotes around a field that holds a comma"
                                        : "put quotes around a field that holds the separator";
    return COF_FAIL(
        stream->arena.context,
        "%s:%ld: the row that starts with '%.40s' has %ld field%s, but %s %ld; %s", stream->name,
        record->line, record->fields[0], record->width, record->width == 1 ? "" : "s",
        heading->names ? "the header has" : "the other rows have", heading->width, advice);
}

static cof_status read_rows(cof_stream *stream, const cof_head *head, const cof_heading *heading,
                            cof_cells *cells)
{
    const long first_line = head->records[heading->first].line;
    const long row_cells =
        heading->width + (cells->verbatim[0] < 0 && cells->verbatim[1] < 0 ? 1 : ID_CELLS);
    const long rows_between_checks = 1 + CELLS_BETWEEN_CHECKS / row_cells;
    COF_RECORDS(records);
    cof_records_start(&records, stream, head->separator, 0);
    for (;;) {
        COF_TRY(cof_records_next(&records));
        const cof_record *record = &records.record;
        if (record->width == 0) return COF_OK;
        if (record->line < first_line) continue;
        COF_TRY(check_width(stream, head, heading, record));
        COF_TRY(cof_cells_add(cells, (const char *const *)record->fields, record->line));
        if (cells->rows % rows_between_checks == 0)
            COF_TRY(cof_check_size(stream->arena.context, stream->name,
                                   round((double)cells->rows / cof_stream_progress(stream)),
                                   (double)heading->width,
                                   2 * (double)row_cells / (double)heading->width));
    }
}

/* A column with no heading is named by its position, not counting the ids. */
static cof_status keep_names(cof_arena *arena, const cof_head *head, const cof_heading *heading,
                             long id_column, cof_table *table)
{
    if (!heading->names) return COF_OK;
    const long line = heading->first > 0 ? head->records[heading->first - 1].line : 1;
    table->column_names = COF_NEW(arena, const char *, heading->width);
    COF_TRY(cof_arena_status(arena));
    for (long c = 0; c < heading->width; c++) {
        const char **name = &table->column_names[c];
        COF_TRY(cof_keep_text(arena, table->source, line, heading->names[c], name));
        if (!**name && c != id_column)
            *name = cof_format(arena, "%ld", c + 1 - (id_column >= 0 && id_column < c));
    }
    return cof_arena_status(arena);
}

static bool sums_a_column(const cof_table *table, long last)
{
    for (long c = 0; c < table->columns; c++) {
        const double total = table->values[last * table->columns + c];
        double sum = 0;
        for (long n = 0; n < last && !cof_table_is_text(table, c); n++)
            if (!isnan(table->values[n * table->columns + c]))
                sum += table->values[n * table->columns + c];
        if (sum != 0 && fabs(sum - total) <= 1e-3 * fabs(sum)) return true;
    }
    return false;
}

/* A spreadsheet's row of totals would otherwise be fitted as one outlying sample. */
static cof_status refuse_totals(cof_context *context, const cof_table *table)
{
    static const char *const labels[] = {"total", "totals", "total:", "grand total", "sum"};
    const long last = table->rows - 1;
    char buffer[COF_NUMBER_SIZE];
    for (long c = 0; c < table->columns; c++) {
        const char *text =
            cof_table_is_text(table, c) ? cof_table_text(table, last, c, buffer) : NULL;
        for (long i = 0; text && i < COF_COUNT(labels); i++)
            if (strcasecmp(text, labels[i]) == 0 && sums_a_column(table, last))
                return COF_FAIL(context,
                                "%s:%ld: the row '%s' adds up the rows above it, so it is not a "
                                "sample; delete it",
                                table->source, table->lines[last], text);
    }
    return COF_OK;
}

static void note_layout(cof_context *context, const char *source, const cof_head *head,
                        const cof_heading *heading)
{
    if (heading->skipped > 0)
        cof_note(context, "%s: the table starts on line %ld; the text above is skipped", source,
                 head->records[heading->skipped].line);
    if (!heading->names)
        cof_note(context, "%s has no header, so its columns are named by position", source);
}

cof_status cof_read_text(cof_arena *arena, const cof_source *source, cof_stream *stream,
                         cof_table *table, long *id_column)
{
    cof_context *context = arena->context;
    COF_SCRATCH(scratch, context);
    cof_head head;
    cof_heading heading;
    if (cof_stream_starts_with(stream, "\xef\xbb\xbf")) stream->at += 3;
    COF_TRY(cof_read_head(&scratch, stream, &head));
    if (head.count == 0) return COF_FAIL(context, "%s is empty", table->source);
    COF_TRY(cof_find_heading(&scratch, &head, &heading));
    if (heading.first == head.count)
        return COF_FAIL(context, "%s has a header but no rows", table->source);

    COF_CELLS(cells);
    const char *unclear = NULL;
    const id_candidates ids = find_id_candidates(source->id, &head, &heading);
    COF_TRY(cof_cells_start(arena, table->source, heading.width, &cells));
    cells.decimal_mark = cof_find_decimal_mark(&head, &heading, &unclear);
    cells.verbatim[0] = ids.first;
    cells.verbatim[1] = ids.named;
    COF_TRY(read_rows(stream, &head, &heading, &cells));
    COF_TRY(cof_cells_finish(&cells, table));
    *id_column = choose_id_column(table, ids);
    COF_TRY(keep_names(arena, &head, &heading, *id_column, table));
    if (*id_column >= 0)
        table->origin.id_heading = heading.names ? table->column_names[*id_column] : source->id;
    COF_TRY(refuse_totals(context, table));
    note_layout(context, table->source, &head, &heading);
    if (!cells.decimal_mark && unclear && head.separator == ';')
        cof_warn(context,
                 "%s: the point in numbers such as %s is read as a decimal point; if it marks "
                 "thousands, save the table without such marks",
                 table->source, unclear);
    return COF_OK;
}
