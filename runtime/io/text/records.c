#include "runtime/io/text/records.h"

#include "runtime/io/table.h"

#include <string.h>

void cof_records_start(cof_records *records, cof_stream *stream, char separator, long line)
{
    *records = (cof_records){.arena = {.context = stream->arena.context},
                             .stream = stream,
                             .separator = separator,
                             .line = line};
    csv_init(&records->parser, CSV_EMPTY_IS_NULL);
    csv_set_delim(&records->parser, (unsigned char)separator);
    csv_set_blk_size(&records->parser, 1 << 16);
}

void cof_records_free(cof_records *records)
{
    csv_free(&records->parser);
    cof_arena_free(&records->arena);
}

long cof_record_extent(const cof_record *record)
{
    long extent = record->width;
    while (extent > 0 && !*record->fields[extent - 1]) extent--;
    return extent;
}

static cof_status refuse(const cof_records *self, long line, const char *fault)
{
    return COF_FAIL(self->arena.context, "%s:%ld: %s", self->stream->name, line, fault);
}

/* Takes a line, without its end. It is NULL after the last. */
static cof_status take_line(cof_records *self, const char **line, size_t *length)
{
    cof_stream *stream = self->stream;
    for (*length = 0;;) {
        *length += strcspn(stream->buffer + stream->at + *length, "\r\n");
        const size_t stop = stream->at + *length;
        if (stop < stream->end && !stream->buffer[stop])
            return refuse(self, self->line + 1,
                          "there is a NUL byte, so this is not UTF-8 text; name its encoding, as "
                          "in --encoding UTF-16LE, or save the table as "
                          "\"CSV UTF-8\"");
        if (stream->ended || stop + 1 < stream->end) break; /* a CR may have its LF to come */
        if (*length > COF_MAX_RECORD_BYTES)
            return refuse(self, self->line + 1, "the line is longer than the limit of 128 MB");
        COF_TRY(cof_stream_fill(stream));
    }
    *line = stream->at < stream->end ? stream->buffer + stream->at : NULL;
    const char *end = stream->buffer + stream->at + *length;
    stream->at += *length + (end[0] == '\r' && end[1] == '\n' ? 2 : end[0] != '\0');
    self->line += *line != NULL;
    return COF_OK;
}

/* Room for `more` bytes of text, after those that the record has. */
static bool reserve_text(cof_records *self, size_t more)
{
    if (self->text_size + more <= self->text_capacity) return true;
    const size_t capacity = 2 * (self->text_size + more);
    char *text = COF_NEW(&self->arena, char, (long)capacity);
    if (!text) return false;
    if (self->text_size > 0) memcpy(text, self->text, self->text_size);
    for (long i = 0; i < self->record.width; i++)
        self->record.fields[i] = text + (self->record.fields[i] - self->text);
    self->text = text;
    self->text_capacity = capacity;
    return true;
}

static bool reserve_fields(cof_records *self)
{
    const long width = self->record.width;
    char **fields = width <= COF_MAX_COLUMNS ? COF_NEW(&self->arena, char *, 2 * width + 16) : NULL;
    if (!fields) return false;
    if (width > 0) memcpy(fields, self->record.fields, (size_t)width * sizeof *fields);
    self->record.fields = fields;
    self->field_capacity = 2 * width + 16;
    return true;
}

static bool is_blank(char c) { return c == ' ' || c == '\t'; }

/* Ends the field start .. end, and lists it. Too many fields are left out, and refused later. */
static inline void add_field(cof_records *self, char *start, char *end)
{
    while (start < end && is_blank(*start)) start++;
    while (start < end && is_blank(end[-1])) end--;
    *end = '\0';
    if (self->record.width < self->field_capacity || reserve_fields(self))
        self->record.fields[self->record.width++] = start;
}

/* Most lines have no quotes, and are cut here at several times libcsv's speed. */
static void split_plain(cof_records *self, const char *line, size_t length)
{
    if (!reserve_text(self, length + 1)) return;
    char *at = memcpy(self->text, line, length), *const end = at + length;
    *end = self->separator;
    for (char *stop = NULL; at <= end; at = stop + 1) {
        stop = rawmemchr(at, self->separator);
        if (stop > at || self->separator != ' ') add_field(self, at, stop);
    }
}

static void on_field(void *field, size_t length, void *closure)
{
    cof_records *self = closure;
    if ((!field && self->separator == ' ') || !reserve_text(self, length + 1)) return;
    char *copy = self->text + self->text_size;
    if (field) memcpy(copy, field, length);
    self->text_size += length + 1;
    add_field(self, copy, copy + length);
}

static void on_record_end(int terminator, void *closure)
{
    (void)terminator;
    ((cof_records *)closure)->record_ended = true;
}

static cof_status split_quoted(cof_records *self, const char *line, size_t length)
{
    self->record_ended = false;
    for (size_t total = length; line && total <= COF_MAX_RECORD_BYTES; total += length + 1) {
        csv_parse(&self->parser, line, length, on_field, on_record_end, self);
        csv_parse(&self->parser, "\n", 1, on_field, on_record_end, self);
        if (csv_error(&self->parser)) return refuse(self, self->line, "out of memory");
        if (self->record_ended) return COF_OK;
        COF_TRY(take_line(self, &line, &length));
    }
    return refuse(self, self->record.line,
                  "a quote is opened and never closed; within quotes, write a quote twice");
}

cof_status cof_records_next(cof_records *self)
{
    cof_record *record = &self->record;
    record->bare_before = 0;
    for (record->after_blank = false;; record->after_blank = true) {
        const char *line = NULL;
        size_t length = 0;
        record->width = 0;
        self->text_size = 0;
        COF_TRY(take_line(self, &line, &length));
        if (!line) return COF_OK;
        record->line = self->line;
        record->quoted = memchr(line, '"', length) != NULL;
        record->marked = *line == '!' || (*line == '#' && strncmp(line, "#N/A", 4) != 0);
        if (record->quoted)
            COF_TRY(split_quoted(self, line, length));
        else
            split_plain(self, line, length);
        if (self->arena.failed) return refuse(self, record->line, "out of memory");
        if (record->width > COF_MAX_COLUMNS)
            return refuse(self, record->line, "there are more columns than the limit of 10000000");
        if (cof_record_extent(record) > 0) return COF_OK;
        record->bare_before += record->width > 1 || record->quoted;
    }
}

cof_status cof_records_skip(cof_records *self, long lines)
{
    const char *line = "";
    size_t length = 0;
    while (line && self->line < lines) COF_TRY(take_line(self, &line, &length));
    return COF_OK;
}
