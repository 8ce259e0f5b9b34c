/* Source texts, and places in them. */
#ifndef COMPILER_SOURCE_H
#define COMPILER_SOURCE_H

#include <stdbool.h>
#include <string.h>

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

static inline bool lists(name_list names, const char *name)
{
    for (long i = 0; i < names.count; i++)
        if (strcmp(names.items[i], name) == 0) return true;
    return false;
}

#endif
