#include "compiler/diagnostics.h"

#include "compiler/limits.h"

#include <ctype.h>
#include <string.h>

enum { MAX_PENDING = 25, MARGIN_BYTES = 100, MAX_LISTED = 24 };

struct diagnostic {
    span place;
    const char *format;
    const char *error; /* its first line; NULL for a warning */
    buffer text;
};

static bool continues_character(char byte) { return (byte & 0xC0) == 0x80; }

static long count_characters(const char *text, long first, long end)
{
    long count = 0;
    for (long i = first; i < end; i++) count += !continues_character(text[i]);
    return count;
}

/* Control characters could drive the user's terminal. */
static const char *printable(pool *memory, const char *text, long length)
{
    char *copy = pool_text(memory, text, (size_t)length);
    for (long i = 0; i < length; i++)
        if (iscntrl((unsigned char)copy[i])) copy[i] = ' ';
    return copy;
}

static long line_number(span place, long *line_start)
{
    long line = 1;
    *line_start = 0;
    for (long i = 0; i < place.first; i++) {
        if (place.source->text[i] != '\n') continue;
        line++;
        *line_start = i + 1;
    }
    return line;
}

static const char *heading(pool *memory, span place, const char *severity, const char *message)
{
    const char *where = "cofactor";
    if (place.source) {
        long start;
        const long line = line_number(place, &start);
        where = pool_format(memory, "%s:%ld:%ld", place.source->name, line,
                            count_characters(place.source->text, start, place.first) + 1);
    }
    const char *text = pool_format(memory, "%s: %s: %s", where, severity, message);
    return printable(memory, text, (long)strlen(text));
}

/* The line of `place`, or as much as lies near it, and a caret. */
static void add_excerpt(buffer *out, span place)
{
    if (!place.source) return;
    const char *text = place.source->text;
    long first, end = place.first;
    const long line = line_number(place, &first);
    if (place.first - first > MARGIN_BYTES) first = place.first - MARGIN_BYTES / 2;
    while (first < place.first && continues_character(text[first])) first++;
    while (end < place.source->length && text[end] != '\n' && text[end] != '\r' &&
           (end < place.first + MARGIN_BYTES || continues_character(text[end])))
        end++;

    buffer_add(out, "%5ld | %s\n", line, printable(out->memory, text + first, end - first));
    buffer_add(out, "      | %*s^", (int)count_characters(text, first, place.first), "");
    const long width = count_characters(text, place.first, place.end < end ? place.end : end);
    for (long i = 1; i < width; i++) buffer_add(out, "~");
    buffer_add(out, "\n");
}

static bool is_pending(const diagnostics *diags, span place, const char *format)
{
    for (long i = 0; i < diags->pending_count; i++) {
        const struct diagnostic *other = &diags->pending[i];
        if (other->format == format && other->place.source == place.source &&
            other->place.first == place.first)
            return true;
    }
    return false;
}

static void add(diagnostics *diags, bool is_error, span place, const char *format,
                va_list arguments)
{
    diags->errors += is_error;
    diags->last = NULL;
    if (is_pending(diags, place, format)) return;
    /* Warnings leave room for errors. */
    if (diags->pending_count >= (is_error ? MAX_PENDING : MAX_PENDING / 2)) {
        diags->overflowed |= is_error;
        return;
    }
    const char *line = heading(diags->memory, place, is_error ? "error" : "warning",
                               pool_vformat(diags->memory, format, arguments));
    diags->last = POOL_PUSH(diags->memory, diags->pending, diags->pending_count);
    *diags->last =
        (struct diagnostic){place, format, is_error ? line : NULL, {.memory = diags->memory}};
    buffer_add(&diags->last->text, "%s\n", line);
    add_excerpt(&diags->last->text, place);
}

void diag_error(diagnostics *diags, span place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diags, true, place, format, arguments);
    va_end(arguments);
    if (diags->base && place.source == diags->base)
        diag_note(diags, diags->variant, "in this variant");
}

void diag_warning(diagnostics *diags, span place, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    add(diags, false, place, format, arguments);
    va_end(arguments);
}

void diag_note(diagnostics *diags, span place, const char *format, ...)
{
    if (!diags->last || !place.source) return;
    FORMAT_ARGUMENTS(message, diags->memory);
    buffer_add(&diags->last->text, "%s\n", heading(diags->memory, place, "note", message));
    add_excerpt(&diags->last->text, place);
}

void diag_help(diagnostics *diags, const char *format, ...)
{
    if (!diags->last) return;
    FORMAT_ARGUMENTS(message, diags->memory);
    buffer_add(&diags->last->text, "      = help: %s\n",
               printable(diags->memory, message, (long)strlen(message)));
}

/* A stable sort, by place within each source. */
static void sort_pending(diagnostics *diags)
{
    struct diagnostic *list = diags->pending;
    for (long i = 1; i < diags->pending_count; i++) {
        const struct diagnostic moved = list[i];
        long j = i;
        for (; j > 0 && list[j - 1].place.source == moved.place.source &&
               list[j - 1].place.first > moved.place.first;
             j--)
            list[j] = list[j - 1];
        list[j] = moved;
    }
}

static void print_once(diagnostics *diags, const char *text)
{
    if (lists((name_list){diags->printed_count, diags->printed}, text)) return;
    *POOL_PUSH(diags->memory, diags->printed, diags->printed_count) = text;
    if (diags->stream) fputs(text, diags->stream);
}

void diag_flush(diagnostics *diags)
{
    sort_pending(diags);
    for (long i = 0; i < diags->pending_count; i++) {
        if (!diags->first_error) diags->first_error = diags->pending[i].error;
        print_once(diags, buffer_text(&diags->pending[i].text));
    }
    if (diags->overflowed) print_once(diags, "cofactor: note: further errors are not shown\n");
    diags->pending_count = 0;
    diags->last = NULL;
    diags->overflowed = false;
}

static long smaller(long a, long b) { return a < b ? a : b; }

/* Insertions, deletions, changes and swaps of neighbours, whatever the case. */
static long edit_distance(const char *a, long m, const char *b, long n)
{
    long rows[3][MAX_NAME_BYTES + 1] = {{0}};
    for (long j = 0; j <= n; j++) rows[0][j] = j;
    for (long i = 1; i <= m; i++) {
        long *row = rows[i % 3];
        const long *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
        row[0] = i;
        for (long j = 1; j <= n; j++) {
            const bool differ =
                tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = smaller(smaller(above[j], row[j - 1]) + 1, above[j - 1] + differ);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = smaller(row[j], before[j - 2] + 1);
        }
    }
    return rows[m % 3][n];
}

void speller_offer(speller *spelling, const char *candidate)
{
    const long m = (long)strlen(spelling->word), n = (long)strlen(candidate);
    const long allowed = (m > n ? m : n) / 3;
    if (m > MAX_NAME_BYTES || n > MAX_NAME_BYTES || m - n > allowed || n - m > allowed) return;
    const long distance = edit_distance(spelling->word, m, candidate, n);
    if (distance > allowed || (spelling->best && distance >= spelling->distance)) return;
    spelling->best = candidate;
    spelling->distance = distance;
}

bool diag_suggest(diagnostics *diags, const speller *spelling)
{
    if (spelling->best) diag_help(diags, "did you mean '%s'?", spelling->best);
    return spelling->best != NULL;
}

const char *join_words(pool *memory, long count, const char *const *words, const char *last)
{
    buffer text = {.memory = memory};
    for (long i = 0; i < smaller(count, MAX_LISTED); i++) {
        if (i > 0 && i == count - 1)
            buffer_add(&text, " %s %s", last, words[i]);
        else
            buffer_add(&text, "%s%s", i > 0 ? ", " : "", words[i]);
    }
    if (count > MAX_LISTED) buffer_add(&text, " %s %ld more", last, count - MAX_LISTED);
    return buffer_text(&text);
}

const char *with_article(pool *memory, const char *noun)
{
    return pool_format(memory, "%s %s", strchr("aeiou", noun[0]) ? "an" : "a", noun);
}
