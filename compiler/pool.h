/* The compiler's arena. Its limits keep every model small, so allocation never fails quietly:
 * without memory the process says so and exits. */
#ifndef COMPILER_POOL_H
#define COMPILER_POOL_H

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#define PRINTF_LIKE(format_at) __attribute__((format(printf, (format_at), (format_at) + 1)))
#define COUNT_OF(array) ((long)(sizeof(array) / sizeof((array)[0])))

/* Start one as {0}. */
typedef struct {
    struct pool_chunk *chunks;
} pool;

/* Zeroed, and never NULL. */
void *pool_allocate(pool *memory, long count, size_t size) __attribute__((returns_nonnull));
#define POOL_NEW(memory, type, count) ((type *)pool_allocate((memory), (count), sizeof(type)))

char *pool_text(pool *memory, const char *text, size_t length);
char *pool_format(pool *memory, const char *format, ...) PRINTF_LIKE(2);
char *pool_vformat(pool *memory, const char *format, va_list arguments);
void pool_free(pool *memory);

/* In a function that ends in `format, ...`: declares `name` as the text that they make. */
#define FORMAT_ARGUMENTS(name, memory)                                                             \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    char *const name = pool_vformat((memory), format, arguments);                                  \
    va_end(arguments)

/* Adds a zeroed item to an array that began empty and has only grown this way, and points at it.
 * The array may move. */
#define POOL_PUSH(memory, items, count)                                                            \
    ((items) = pool_grow((memory), (items), (count), sizeof(__typeof__(*(items)))),                \
     &(items)[(count)++])
void *pool_grow(pool *memory, void *items, long count, size_t size)
    __attribute__((returns_nonnull));

/* A text under construction. Start one as {.memory = memory}. */
typedef struct {
    pool *memory;
    char *bytes;
    size_t length, capacity;
} buffer;

void buffer_add(buffer *text, const char *format, ...) PRINTF_LIKE(2);
void buffer_vadd(buffer *text, const char *format, va_list arguments);
static inline const char *buffer_text(const buffer *text) { return text->bytes ? text->bytes : ""; }

#endif
