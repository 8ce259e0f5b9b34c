#include "compiler/emit/writer.h"

#include "compiler/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { INDENT = 4, PAGE_WIDTH = 100 };

writer writer_new(pool *memory) { return (writer){.memory = memory, .body = {.memory = memory}}; }

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

const char *writer_text(writer *out)
{
    buffer text = {.memory = out->memory};
    if (out->header_count > 0)
        qsort(out->headers, (size_t)out->header_count, sizeof(char *), compare_texts);
    for (long i = 0; i < out->header_count; i++)
        buffer_add(&text, "#include %s\n", out->headers[i]);
    buffer_add(&text, "%s%s", out->header_count > 0 ? "\n" : "", buffer_text(&out->body));
    return buffer_text(&text);
}

void emit_include(writer *out, const char *header)
{
    const char *spelt = pool_format(out->memory, header[0] == '<' ? "%s" : "\"%s\"", header);
    if (lists((name_list){out->header_count, out->headers}, spelt)) return;
    *POOL_PUSH(out->memory, out->headers, out->header_count) = spelt;
}

static void put_line(writer *out, const char *line, const char *after)
{
    buffer_add(&out->body, "%*s%s%s\n", line[0] == '#' ? 0 : INDENT * out->depth, "", line, after);
}

void emit_line(writer *out, const char *format, ...)
{
    FORMAT_ARGUMENTS(line, out->memory);
    put_line(out, line, "");
}

void emit_blank(writer *out)
{
    const buffer *body = &out->body;
    if (body->length >= 2 && strcmp(body->bytes + body->length - 2, "\n\n") != 0)
        buffer_add(&out->body, "\n");
}

/* Leaves printable ASCII with no comment marks, trigraphs or line continuations. */
static void make_inert(char *text)
{
    for (char *c = text; *c; c++) {
        const bool ends_mark =
            c > text && ((c[-1] == '*' && *c == '/') || (c[-1] == '/' && *c == '*') ||
                         (c[-1] == '?' && *c == '?'));
        if (*c == '\n') *c = ' ';
        if (ends_mark || *c == '\\' || *c < ' ' || *c > '~') *c = '_';
    }
}

/* How much of `text` goes on a line with `room` columns: whole words, and at least one. */
static int fitting_length(const char *text, int room)
{
    if ((int)strnlen(text, (size_t)room + 1) <= room) return (int)strlen(text);
    for (int length = room; length > 0; length--)
        if (text[length] == ' ') return length;
    return (int)strcspn(text + 1, " ") + 1;
}

void emit_comment(writer *out, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, out->memory);
    make_inert(text);
    const int room = PAGE_WIDTH - 6 - INDENT * (out->depth < 10 ? out->depth : 10);
    for (const char *rest = text, *lead = "/*"; *rest; lead = " *") {
        const int length = fitting_length(rest, room);
        const char *next = rest + length + strspn(rest + length, " ");
        emit_line(out, "%s %.*s%s", lead, length, rest, *next ? "" : " */");
        rest = next;
    }
}

void emit_open(writer *out, const char *format, ...)
{
    FORMAT_ARGUMENTS(line, out->memory);
    put_line(out, line, line[0] ? " {" : "{");
    out->depth++;
}

void emit_function(writer *out, const char *format, ...)
{
    FORMAT_ARGUMENTS(line, out->memory);
    put_line(out, line, "");
    put_line(out, "{", "");
    out->depth++;
}

void emit_close_with(writer *out, const char *after)
{
    out->depth--;
    put_line(out, "}", after);
    if (out->depth == 0) emit_blank(out);
}

void emit_close(writer *out) { emit_close_with(out, ""); }

const char *c_string(writer *out, const char *text)
{
    buffer literal = {.memory = out->memory};
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        if (*c == '\n')
            buffer_add(&literal, "\\n");
        else if (*c < ' ' || *c > '~')
            buffer_add(&literal, "\\%03o", *c);
        else
            buffer_add(&literal, strchr("\"\\?", *c) ? "\\%c" : "%c", *c);
    }
    return pool_format(out->memory, "\"%s\"", buffer_text(&literal));
}

const char *c_double(writer *out, double value)
{
    const char *digits = pool_format(out->memory, "%.17g", value);
    return strpbrk(digits, ".e") ? digits : pool_format(out->memory, "%s.0", digits);
}

const char *c_longs(writer *out, long count, const long *values)
{
    buffer list = {.memory = out->memory};
    for (long i = 0; i < count; i++) buffer_add(&list, "%s%ld", i ? ", " : "", values[i]);
    return buffer_text(&list);
}

const char *c_constant(writer *out, const char *prefix, const char *name)
{
    char *text = pool_format(out->memory, "COF_%s%s", prefix, name);
    for (char *c = text; *c; c++) *c = (char)toupper((unsigned char)*c);
    return text;
}
