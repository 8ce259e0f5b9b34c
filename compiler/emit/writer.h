/* All generated C passes through a writer, which owns the indentation. Text from a model may reach
 * it only as a graph's `symbol`, through c_string, or through emit_comment. */
#ifndef COMPILER_EMIT_WRITER_H
#define COMPILER_EMIT_WRITER_H

#include "compiler/pool.h"

typedef struct {
    pool *memory; /* also for the caller's own scraps of text: pool_format, buffer */
    buffer body;
    int depth;
    long header_count;
    const char **headers;
    long instance_count; /* of inline loops, so that each is emitted once */
    struct instance {
        const char *name, *call;
    } * instances;
} writer;

writer writer_new(pool *memory);

/* The #include lines, sorted, and then the body. */
const char *writer_text(writer *out);

/* Asks for a header at the top of the file, once: "runtime/base/linalg.h", or "<math.h>". */
void emit_include(writer *out, const char *header);

/* One line. One that starts with '#' is not indented. */
void emit_line(writer *out, const char *format, ...) PRINTF_LIKE(2);
void emit_blank(writer *out);

/* A comment that its text cannot end, wrapped to the page. */
void emit_comment(writer *out, const char *format, ...) PRINTF_LIKE(2);

/* The line and " {" (or "{" alone, for "%s" and ""); what follows is indented. */
void emit_open(writer *out, const char *format, ...) PRINTF_LIKE(2);

/* The same for a function, whose brace has its own line. */
void emit_function(writer *out, const char *format, ...) PRINTF_LIKE(2);

void emit_close(writer *out);                         /* } */
void emit_close_with(writer *out, const char *after); /* }; or }, */

const char *c_string(writer *out, const char *text);              /* a literal, quotes included */
const char *c_double(writer *out, double value);                  /* exact, and of type double */
const char *c_longs(writer *out, long count, const long *values); /* "0, 1, 2" */

/* The runtime's constant for a built-in word: COF_NOISE_DIAGONAL. */
const char *c_constant(writer *out, const char *prefix, const char *name);

#endif
