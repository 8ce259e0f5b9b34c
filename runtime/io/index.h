/* A hash table that numbers distinct texts in order of arrival. It borrows the texts. */
#ifndef COF_IO_INDEX_H
#define COF_IO_INDEX_H

#include "runtime/base/memory.h"

/* Start one as {.arena = arena}. */
typedef struct {
    cof_arena *arena;
    long count;
    const char **texts; /* [count] */
    long capacity;      /* of `cells`: a power of two, at least twice the count */
    long *cells;        /* a text's number plus one, or 0 */
} cof_index;

/* The text's number, or -1. */
long cof_index_find(const cof_index *index, const char *text);

/* The text's number, which is new if it equals the old count; -1 if memory runs out. */
long cof_index_add(cof_index *index, const char *text);

/* Adds texts [count]. `repeated`, which may be NULL, receives the position of the first that was
 * there already, or -1. */
cof_status cof_index_add_all(cof_index *index, long count, const char *const *texts,
                             long *repeated);

#endif
