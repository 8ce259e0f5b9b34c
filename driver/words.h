/* A growing list of strings, which can serve as the arguments of a program. */
#ifndef DRIVER_WORDS_H
#define DRIVER_WORDS_H

#include "runtime/base/memory.h"

/* Start one as {.arena = arena}, and check the arena's status before using what was added. */
typedef struct {
    cof_arena *arena;
    long count, capacity;
    const char **items; /* [count], then NULL */
} word_list;

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Words are not copied. */
void words_add(word_list *list, const char *word);
void words_add_all(word_list *list, const char *const *words); /* up to a NULL */

/* Adds copies of the non-empty pieces of `text` between any of the `separators`. */
void words_split(word_list *list, const char *text, const char *separators);

bool words_have(const word_list *list, const char *word);
const char *words_join(const word_list *list, const char *separator);

#endif
