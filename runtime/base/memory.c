#include "runtime/base/memory.h"

#include "runtime/base/machine.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    ALIGNMENT = 64,
    TEXT_CHUNK = 4096,
    CHECKED_FROM = 1 << 26, /* a smaller arena is not worth reading the limits for */
    MAPPED_FROM = 1 << 22   /* larger chunks come zeroed from the kernel, in huge pages if it can */
};

/* Stands in the first ALIGNMENT bytes of each allocation. */
struct cof_chunk {
    struct cof_chunk *next;
    size_t bytes;
    void (*release)(void *object);
};

/* Beyond this the kernel would not refuse memory, but end the process as it is used. */
static double resident_limit(void)
{
    return fmin((double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE),
                cof_cgroup_memory(""));
}

double cof_memory_limit(void)
{
    const double mappable = cof_address_limit();
    if (!isfinite(mappable)) return resident_limit();
    return fmin(resident_limit(), fmax(mappable - cof_address_overhead(), 0));
}

cof_status cof_memory_check(cof_context *context, double bytes, const char *format, ...)
{
    const double limit = bytes < MAPPED_FROM ? INFINITY : cof_memory_limit();
    if (bytes <= limit) return COF_OK;
    COF_FORMATTED(job);
    return COF_FAIL(context, "%s needs about %.3g GB of memory, and only %.3g GB is available", job,
                    bytes / 1e9, limit / 1e9);
}

static struct cof_chunk *zeroed_chunk(size_t bytes)
{
    void *memory = NULL;
    if (bytes < MAPPED_FROM) {
        if (posix_memalign(&memory, ALIGNMENT, bytes) != 0) return NULL;
        return memset(memory, 0, bytes);
    }
    memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) return NULL;
    madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void *cof_allocate(cof_arena *arena, long count, size_t size)
{
    const double wanted = (double)count * (double)size;
    const bool possible =
        count >= 0 && (wanted < MAPPED_FROM || arena->bytes + wanted < CHECKED_FROM ||
                       arena->bytes + wanted < resident_limit());
    const size_t bytes = possible ? ALIGNMENT + (size_t)count * size : 0;
    struct cof_chunk *chunk = possible ? zeroed_chunk(bytes) : NULL;
    if (!chunk) {
        arena->failed = true;
        cof_set_error(arena->context,
                      "out of memory for a further %.3g MB; use fewer rows, columns, latent "
                      "dimensions or inducing points",
                      wanted / 1e6);
        return NULL;
    }
    *chunk = (struct cof_chunk){arena->chunks, bytes, NULL};
    arena->chunks = chunk;
    arena->bytes += wanted;
    return (char *)chunk + ALIGNMENT;
}

void *cof_allocate_owner(cof_arena *arena, size_t size, void (*release)(void *object))
{
    void *object = cof_allocate(arena, 1, size);
    if (object) arena->chunks->release = release;
    return object;
}

double *cof_doubles(cof_arena *arena, long count) { return COF_NEW(arena, double, count); }

double *cof_copy_doubles(cof_arena *arena, const double *values, long count)
{
    double *copy = cof_doubles(arena, count);
    if (copy && count > 0) memcpy(copy, values, (size_t)count * sizeof *copy);
    return copy;
}

static char *text_space(cof_arena *arena, size_t bytes)
{
    if (bytes > TEXT_CHUNK / 8) return COF_NEW(arena, char, (long)bytes);
    if (bytes > arena->text_left) {
        arena->text = COF_NEW(arena, char, TEXT_CHUNK);
        arena->text_left = arena->text ? TEXT_CHUNK : 0;
        if (!arena->text) return NULL;
    }
    arena->text += bytes;
    arena->text_left -= bytes;
    return arena->text - bytes;
}

char *cof_copy_text(cof_arena *arena, const char *text, size_t length)
{
    char *copy = text_space(arena, length + 1);
    if (copy && length > 0) memcpy(copy, text, length);
    return copy;
}

char *cof_format(cof_arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const size_t bytes = (size_t)vsnprintf(NULL, 0, format, arguments) + 1;
    va_end(arguments);
    char *text = text_space(arena, bytes);
    if (!text) return NULL;
    va_start(arguments, format);
    vsnprintf(text, bytes, format, arguments);
    va_end(arguments);
    return text;
}

void cof_arena_free(cof_arena *arena)
{
    for (struct cof_chunk *chunk = arena->chunks, *next = NULL; chunk; chunk = next) {
        next = chunk->next;
        if (chunk->release) chunk->release((char *)chunk + ALIGNMENT);
        if (chunk->bytes < MAPPED_FROM)
            free(chunk);
        else
            munmap(chunk, chunk->bytes);
    }
    *arena = (cof_arena){.context = arena->context};
}
