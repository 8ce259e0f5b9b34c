/* Reading CSV and its relatives. */
#include "runtime/base/vector.h"
#include "runtime/io/cells.h"
#include "runtime/io/formats.h"
#include "runtime/io/number.h"
#include "runtime/io/text/dialect.h"
#include "runtime/io/text/ids.h"

#include <iconv.h>
#include <math.h>
#include <stdint.h>
#include <string.h>
#include <strings.h>

/* The memory that the whole file will need is estimated again after this many cells. */
enum { CELLS_BETWEEN_CHECKS = 1 << 20 };

/* An id costs as much as this many numbers, with its text and its place in an index. */
enum { ID_CELLS = 8 };

/* Replaces the stream's bytes by their translation into UTF-8. */
static cof_status recode(cof_stream *stream, const char *encoding)
{
    cof_context *context = stream->arena.context;
    while (!stream->ended) COF_TRY(cof_stream_fill(stream));
    size_t left = stream->end - stream->at, room = 4 * left;
    COF_TRY(cof_memory_check(context, (double)room, "recoding %s", stream->name));
    char *const text = COF_NEW(&stream->arena, char, (long)room + 1);
    COF_TRY(cof_arena_status(&stream->arena));
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return COF_FAIL_USAGE(context, "--encoding %s: no such encoding; `iconv -l` lists them",
                              encoding);
    char *from = stream->buffer + stream->at, *to = text;
    iconv(converter, &from, &left, &to, &room);
    iconv_close(converter);
    if (left > 0)
        return COF_FAIL(context, "%s: byte %ld is not %s text; name another --encoding",
                        stream->name, (long)(from - stream->buffer) + 1, encoding);
    stream->buffer = text;
    stream->at = 0;
    stream->capacity = stream->end = (size_t)(to - text);
    return COF_OK;
}

static cof_status check_width(const cof_stream *stream, const cof_head *head,
                              const cof_heading *heading, const cof_record *record)
{
    if (record->width >= heading->width && cof_record_extent(record) <= heading->width)
        return COF_OK;
    const char *advice = "leave a missing value as an empty field, start notes with #, and pass "
                         "over lines above the header with --skip N";
    if (record->width > heading->width)
        advice = head->separator == ',' ? "put quotes around a field that holds a comma"
                                        : "put quotes around a field that holds the separator";
    return COF_FAIL(
        stream->arena.context,
        "%s:%ld: the row that starts with '%.40s' has %ld field%s, but %s %ld; %s", stream->name,
        record->line, record->fields[0], record->width, record->width == 1 ? "" : "s",
        heading->names ? "the header has" : "the other rows have", heading->width, advice);
}

/* One file while it is read. */
typedef struct {
    cof_arena *arena, *scratch;
    const cof_source *source;
    cof_stream *stream;
    cof_head head;
    cof_heading heading;
    cof_claim *claims; /* [width] */
    cof_index missing;
    const char **gaps; /* [width] of NULL */
    long spare_rows;
} reader;

static cof_status add_row(const reader *self, cof_cells *cells, const char *const *fields,
                          long line)
{
    const long width = self->heading.width, row_cells = width + ID_CELLS;
    COF_TRY(cof_cells_add(cells, fields, line));
    if (cells->rows % (1 + CELLS_BETWEEN_CHECKS / row_cells) != 0) return COF_OK;
    return cof_check_size(self->arena->context, self->stream->name,
                          round((double)cells->rows / cof_stream_progress(self->stream)),
                          (double)width,
                          2 * (double)(cells->verbatim ? row_cells : width + 1) / (double)width);
}

/* A line of bare separators becomes a row of gaps, with the line number 0. Lines too short to be
 * rows are passed over if they are comments, or notes that an empty line parts from the table. */
static cof_status read_rows(reader *self, cof_cells *cells)
{
    const cof_heading *heading = &self->heading;
    const long first_line = self->head.records[heading->first].line;
    cof_status notes = COF_OK; /* the fault, if rows go on after them */
    long first_note = 0;
    COF_RECORDS(records);
    cof_records_start(&records, self->stream, self->head.separator, self->head.above);
    const cof_record *record = &records.record;
    for (;;) {
        COF_TRY(cof_records_next(&records));
        if (record->width == 0) break;
        if (record->line < first_line) continue;
        const bool lone = heading->width > 1 && cof_record_extent(record) == 1;
        if (record->marked && (lone || record->width != heading->width)) continue;
        if (lone && record->width == 1 && (first_note || record->after_blank) &&
            !cof_number_spelling(record->fields[0])) {
            if (!first_note) notes = check_width(self->stream, &self->head, heading, record);
            if (!first_note) first_note = record->line;
            continue;
        }
        COF_TRY(notes);
        COF_TRY(check_width(self->stream, &self->head, heading, record));
        for (long i = 0; i < record->bare_before; i++) COF_TRY(add_row(self, cells, self->gaps, 0));
        COF_TRY(add_row(self, cells, (const char *const *)record->fields, record->line));
    }
    self->spare_rows = record->bare_before;
    if (cells->rows == 0)
        return COF_FAIL(self->arena->context, "%s has a header but no rows", self->stream->name);
    if (first_note)
        cof_note(self->arena->context, "%s: the text from line %ld on is skipped",
                 self->stream->name, first_note);
    return COF_OK;
}

/* Where rows have ids, a line without even that is no row. */
static void drop_bare_rows(cof_table *table)
{
    const long D = table->columns;
    long *lines = (long *)table->lines, kept = 0;
    for (long n = 0; n < table->rows; n++) {
        if (lines[n] == 0) continue;
        if (kept < n) cof_copy(D, table->values + n * D, table->values + kept * D);
        lines[kept++] = lines[n];
    }
    table->rows = kept;
}

/* A column that was read verbatim, and is data after all, gets its gaps. */
static cof_status release(const reader *self, long c, cof_table *table)
{
    cof_levels *levels = &table->levels[c];
    double *renumbered = cof_doubles(self->scratch, levels->count);
    COF_TRY(cof_arena_status(self->scratch));
    long kept = 0;
    for (long l = 0; l < levels->count; l++) {
        const char *text = levels->names[l];
        const bool gap = cof_is_gap_text(text) || cof_index_find(&self->missing, text) >= 0;
        renumbered[l] = gap ? NAN : (double)kept;
        if (!gap) levels->names[kept++] = text;
    }
    levels->count = kept;
    for (long n = 0; n < table->rows; n++) {
        double *value = &table->values[n * table->columns + c];
        if (!isnan(*value)) *value = renumbered[(long)*value];
    }
    return COF_OK;
}

/* An index that lost to other ids is left out. A column with no heading is named by its position,
 * not counting the ids. */
static cof_status settle_claims(const reader *self, long *id_column, cof_table *table)
{
    long *kept = COF_NEW(self->scratch, long, table->columns), count = 0;
    const long chosen = *id_column;
    COF_TRY(cof_arena_status(self->scratch));
    for (long c = 0; c < table->columns; c++) {
        const char **name = table->column_names ? &table->column_names[c] : NULL;
        const bool is_index = self->claims[c] == COF_CLAIM_INDEX || (c == 0 && name && !**name);
        if (c == chosen) {
            *id_column = count;
            table->origin.indexed = self->claims[c] == COF_CLAIM_INDEX;
            table->origin.id_heading = name ? *name : self->source->id;
        } else if (is_index && chosen >= 0 && name &&
                   (!**name || table->levels[c].count == table->rows) &&
                   !(self->source->picks && cof_list_has(self->source->picks, *name))) {
            continue;
        } else {
            if (self->claims[c]) COF_TRY(release(self, c, table));
            if (name && !**name)
                *name = cof_format(self->arena, "%ld", count + 1 - (chosen >= 0 && chosen < c));
        }
        kept[count++] = c;
    }
    COF_TRY(cof_arena_status(self->arena));
    return count < table->columns ? cof_table_keep_columns(self->arena, table, count, kept)
                                  : COF_OK;
}

static cof_status keep_names(const reader *self, cof_table *table)
{
    if (!self->heading.names) return COF_OK;
    table->column_names = COF_NEW(self->arena, const char *, table->columns);
    for (long c = 0; c < table->columns && !self->arena->failed; c++)
        table->column_names[c] = cof_unguarded_copy(self->arena, self->heading.names[c]);
    return cof_arena_status(self->arena);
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
                                "sample; delete it, or add --as-is %s",
                                table->source, table->lines[last], text, table->name);
    }
    return COF_OK;
}

static void note_layout(const reader *self)
{
    cof_context *context = self->arena->context;
    const cof_heading *heading = &self->heading;
    const cof_record *records = self->head.records;
    const char *file = self->stream->name;
    if (heading->skipped > 0)
        cof_note(context, "%s: the table starts on line %ld; the text above is skipped", file,
                 records[heading->skipped].line);
    if (heading->below > 0)
        cof_warn(context,
                 "%s: lines %ld to %ld hold no numbers, and are taken as part of the header; if "
                 "their words mark gaps, name those with --missing",
                 file, records[heading->skipped + 1].line, records[heading->first - 1].line);
    if (!heading->names && self->source->header == COF_HEADER_AUTO)
        cof_note(context,
                 "%s has no header, so its columns are named by position; if line %ld is one, add "
                 "--header %s=yes",
                 file, records[heading->first].line, self->source->name);
}

/* Words that mark gaps would pass for names or labels. */
static cof_status learn_gaps(reader *self)
{
    cof_names codes = {0};
    if (self->source->missing)
        COF_TRY(cof_split_list(self->scratch, self->source->missing, &codes));
    COF_TRY(cof_index_add_all(&self->missing, codes.count, codes.names, NULL));
    for (long r = 1; codes.count > 0 && r < self->head.count; r++)
        for (long i = 0; i < self->head.records[r].width; i++) {
            char *field = self->head.records[r].fields[i];
            if (cof_index_find(&self->missing, field) >= 0 && !cof_number_spelling(field))
                *field = '\0';
        }
    return COF_OK;
}

/* Finds the separator, the header and the columns that may hold ids. */
static cof_status survey(reader *self)
{
    const cof_source *source = self->source;
    cof_stream *stream = self->stream;
    cof_context *context = self->arena->context;
    if (source->encoding) COF_TRY(recode(stream, source->encoding));
    if (cof_stream_starts_with(stream, "\xef\xbb\xbf")) stream->at += 3;
    COF_RECORDS(above);
    cof_records_start(&above, stream, '\0', 0);
    COF_TRY(cof_records_skip(&above, source->skip));
    COF_TRY(cof_read_head(self->scratch, stream, above.line, &self->head));
    if (self->head.count == 0)
        return COF_FAIL(context, "%s is empty%s", stream->name,
                        source->skip ? " after --skip" : "");
    COF_TRY(learn_gaps(self));
    COF_TRY(cof_find_heading(self->scratch, &self->head, source, &self->heading));
    if (self->heading.first == self->head.count)
        return COF_FAIL(context, "%s has a header but no rows", stream->name);
    if (self->heading.unclear)
        return COF_FAIL(context,
                        "%s:%ld: these whole numbers are unlike those below them, and could be a "
                        "header or a row; say which with --header %s=yes or --header %s=no",
                        stream->name, self->head.records[self->heading.first].line, source->name,
                        source->name);
    self->claims = COF_NEW(self->scratch, cof_claim, self->heading.width);
    self->gaps = COF_NEW(self->scratch, const char *, self->heading.width);
    COF_TRY(cof_arena_status(self->scratch));
    cof_find_claims(source, &self->head, &self->heading, self->claims);
    return COF_OK;
}

static cof_status read_cells(reader *self, cof_table *table)
{
    COF_CELLS(cells);
    const char *unclear = NULL;
    bool *verbatim = COF_NEW(self->scratch, bool, self->heading.width);
    COF_TRY(cof_arena_status(self->scratch));
    COF_TRY(cof_cells_start(self->arena, table->source, self->heading.width, &cells));
    cells.decimal_mark = cof_find_decimal_mark(&self->head, &self->heading, &unclear);
    cells.missing = self->missing;
    for (long c = 0; c < self->heading.width; c++) {
        verbatim[c] = self->claims[c] != COF_NO_CLAIM;
        if (verbatim[c]) cells.verbatim = verbatim;
    }
    COF_TRY(read_rows(self, &cells));
    if (!cells.decimal_mark && unclear && self->head.separator == ';')
        cof_warn(self->arena->context,
                 "%s: the point in numbers such as %s is read as a decimal point; if it marks "
                 "thousands, save the table without such marks",
                 table->source, unclear);
    return cof_cells_finish(&cells, table);
}

/* A position does not count the ids; but who writes one may not know that these are ids. */
static cof_status check_positions(const reader *self, long id_column)
{
    const cof_claim claim = self->claims[id_column];
    const char *name = self->heading.names ? self->heading.names[id_column] : "";
    const char *picks = self->source->picks;
    if (!picks || !*name || self->source->transposed || claim == COF_CLAIM_DATES ||
        claim >= COF_CLAIM_ID || strcmp(name, "Unnamed: 0") == 0 ||
        picks[strspn(picks, "0123456789.,- ")])
        return COF_OK;
    for (long c = 0; c < self->heading.width; c++)
        if (cof_number_spelling(self->heading.names[c])) return COF_OK; /* they are names */
    return COF_FAIL(self->arena->context,
                    "%s: it is unclear whether the positions count '%s', which holds the ids; pick "
                    "columns by name, or add --id '%s' and count the others from 1",
                    self->source->label, name, name);
}

cof_status cof_read_text(cof_arena *arena, const cof_source *source, cof_stream *stream,
                         cof_table *table, long *id_column)
{
    COF_SCRATCH(scratch, arena->context);
    reader self = {.arena = arena,
                   .scratch = &scratch,
                   .source = source,
                   .stream = stream,
                   .missing = {.arena = &scratch}};
    COF_TRY(survey(&self));
    COF_TRY(read_cells(&self, table));
    COF_TRY(keep_names(&self, table));
    note_layout(&self);
    if (!source->as_is) COF_TRY(refuse_totals(arena->context, table));
    COF_TRY(cof_choose_ids(arena, source, self.claims, table, id_column));
    if (*id_column >= 0 || source->transposed)
        drop_bare_rows(table);
    else
        table->origin.spare_rows = self.spare_rows;
    if (table->origin.spare_rows > 0)
        cof_note(arena->context,
                 "%s ends in %ld empty row%s, left out unless another table has more rows; write "
                 "NA to keep one",
                 table->source, self.spare_rows, self.spare_rows == 1 ? "" : "s");
    if (*id_column >= 0 && self.claims[*id_column] != COF_CLAIM_OPTION)
        COF_TRY(check_positions(&self, *id_column));
    return settle_claims(&self, id_column, table);
}
