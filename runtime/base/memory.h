/* Arenas: allocate what a job needs, check once, and free it all together. */
#ifndef COF_BASE_MEMORY_H
#define COF_BASE_MEMORY_H

#include "runtime/base/status.h"

#include <stddef.h>

/* Start one as {.context = context}. An arena belongs to one thread at a time. */
typedef struct cof_arena {
    cof_context *context;
    struct cof_chunk *chunks;
    char *text; /* short strings share a chunk, which has text_left bytes free from here */
    size_t text_left;
    double bytes; /* in all its chunks */
    bool failed;
} cof_arena;

/* An arena that is freed when its scope is left, by any path. */
#define COF_SCRATCH(name, its_context)                                                             \
    __attribute__((cleanup(cof_arena_free))) cof_arena name = {.context = (its_context)}

/* Zeroed and 64-byte aligned. Failure gives NULL, sets the message and marks the arena. */
void *cof_allocate(cof_arena *arena, long count, size_t size);
#define COF_NEW(arena, type, count) ((type *)cof_allocate((arena), (count), sizeof(type)))
/* One object, on which `release` is called when the arena is freed: for what holds a file open. */
void *cof_allocate_owner(cof_arena *arena, size_t size, void (*release)(void *object));
double *cof_doubles(cof_arena *arena, long count);
double *cof_copy_doubles(cof_arena *arena, const double *values, long count);
char *cof_copy_text(cof_arena *arena, const char *text, size_t length);
char *cof_format(cof_arena *arena, const char *format, ...) COF_PRINTF(2);

/* COF_FAULT if any allocation has failed. Call it before using what was allocated. */
static inline cof_status cof_arena_status(const cof_arena *arena)
{
    return arena->failed ? COF_FAULT : COF_OK;
}

/* Frees every allocation. The arena can then be used again. */
void cof_arena_free(cof_arena *arena);

/* Bytes this process may use: the machine's memory, or a lower resource limit. */
double cof_memory_limit(void);

/* Fails, before anything is allocated, when the job that `format` names would not fit. */
cof_status cof_memory_check(cof_context *context, double bytes, const char *format, ...)
    COF_PRINTF(3);

#endif
