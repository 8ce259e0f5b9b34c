#include "runtime/io/index.h"

#include <stdint.h>
#include <string.h>

/* FNV-1a, with the high bits folded into the low ones that choose the cell. */
static uint64_t hash(const char *text)
{
    uint64_t value = 0xcbf29ce484222325U;
    for (; *text; text++) value = (value ^ (unsigned char)*text) * 0x100000001b3U;
    return value ^ (value >> 32);
}

/* The cell that holds the text, or the empty one where it belongs. */
static long *cell_of(const cof_index *index, const char *text)
{
    const uint64_t mask = (uint64_t)index->capacity - 1;
    uint64_t at = hash(text) & mask;
    while (index->cells[at] && strcmp(index->texts[index->cells[at] - 1], text) != 0)
        at = (at + 1) & mask;
    return &index->cells[at];
}

static bool reserve(cof_index *index, long count)
{
    if (index->capacity > 0 && 2 * count <= index->capacity) return true;
    cof_index grown = {.arena = index->arena, .count = index->count, .capacity = 16};
    while (grown.capacity < 2 * count) grown.capacity *= 2;
    grown.texts = COF_NEW(index->arena, const char *, grown.capacity / 2);
    grown.cells = COF_NEW(index->arena, long, grown.capacity);
    if (!grown.texts || !grown.cells) return false;
    for (long i = 0; i < index->count; i++) {
        grown.texts[i] = index->texts[i];
        *cell_of(&grown, grown.texts[i]) = i + 1;
    }
    *index = grown;
    return true;
}

long cof_index_find(const cof_index *index, const char *text)
{
    return index->count > 0 ? *cell_of(index, text) - 1 : -1;
}

long cof_index_add(cof_index *index, const char *text)
{
    if (!reserve(index, index->count + 1)) return -1;
    long *cell = cell_of(index, text);
    if (!*cell) {
        index->texts[index->count] = text;
        *cell = ++index->count;
    }
    return *cell - 1;
}

cof_status cof_index_add_all(cof_index *index, long count, const char *const *texts, long *repeated)
{
    if (repeated) *repeated = -1;
    if (!reserve(index, count)) return COF_FAULT;
    for (long i = 0; i < count; i++) {
        const long known = index->count, number = cof_index_add(index, texts[i]);
        if (number < 0) return COF_FAULT;
        if (number < known && repeated && *repeated < 0) *repeated = i;
    }
    return COF_OK;
}
