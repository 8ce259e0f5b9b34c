/* Source texts, and places in them. */
#ifndef COMPILER_SOURCE_H
#define COMPILER_SOURCE_H

typedef struct {
    const char *name; /* a path, or where the text came from */
    const char *text;
    long length;
} source;

/* Bytes first .. end - 1. A span with no source marks something that nobody wrote. */
typedef struct {
    const source *source;
    long first, end;
} span;

typedef struct {
    long count;
    const char *const *items;
} name_list;

#endif
