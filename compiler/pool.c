#include "compiler/pool.h"

#include <stdlib.h>
#include <string.h>

struct pool_chunk {
    struct pool_chunk *next;
    max_align_t content[];
};

void *pool_allocate(pool *memory, long count, size_t size)
{
    struct pool_chunk *chunk = calloc(1, sizeof *chunk + (size_t)count * size);
    if (!chunk) {
        fputs("cofactor: error: out of memory\n", stderr);
        exit(1);
    }
    chunk->next = memory->chunks;
    memory->chunks = chunk;
    return chunk->content;
}

char *pool_text(pool *memory, const char *text, size_t length)
{
    return memcpy(POOL_NEW(memory, char, (long)length + 1), text, length);
}

char *pool_vformat(pool *memory, const char *format, va_list arguments)
{
    buffer text = {.memory = memory};
    buffer_vadd(&text, format, arguments);
    return text.bytes;
}

char *pool_format(pool *memory, const char *format, ...)
{
    FORMAT_ARGUMENTS(text, memory);
    return text;
}

void pool_free(pool *memory)
{
    while (memory->chunks) {
        struct pool_chunk *next = memory->chunks->next;
        free(memory->chunks);
        memory->chunks = next;
    }
}

/* The capacity is the next power of two, so an array is full when its count is one. */
void *pool_grow(pool *memory, void *items, long count, size_t size)
{
    if (count == 0) return pool_allocate(memory, 1, size);
    if (count & (count - 1)) return items;
    return memcpy(pool_allocate(memory, 2 * count, size), items, (size_t)count * size);
}

void buffer_vadd(buffer *text, const char *format, va_list arguments)
{
    va_list trial;
    va_copy(trial, arguments);
    const size_t added = (size_t)vsnprintf(NULL, 0, format, trial);
    va_end(trial);
    if (!text->bytes || text->length + added >= text->capacity) {
        text->capacity = 2 * text->length + added + 1;
        char *bytes = POOL_NEW(text->memory, char, (long)text->capacity);
        text->bytes = memcpy(bytes, buffer_text(text), text->length);
    }
    vsnprintf(text->bytes + text->length, added + 1, format, arguments);
    text->length += added;
}

void buffer_add(buffer *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    buffer_vadd(text, format, arguments);
    va_end(arguments);
}
