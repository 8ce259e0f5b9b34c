#include "driver/words.h"

#include <string.h>

void words_add(word_list *list, const char *word)
{
    if (!word) return;
    if (list->count + 1 >= list->capacity) {
        const long capacity = 2 * list->capacity + 16;
        const char **items = COF_NEW(list->arena, const char *, capacity);
        if (!items) return;
        for (long i = 0; i < list->count; i++) items[i] = list->items[i];
        list->items = items;
        list->capacity = capacity;
    }
    list->items[list->count++] = word;
}

void words_add_all(word_list *list, const char *const *words)
{
    for (; words && *words; words++) words_add(list, *words);
}

void words_split(word_list *list, const char *text, const char *separators)
{
    for (text += strspn(text, separators); *text; text += strspn(text, separators)) {
        const size_t length = strcspn(text, separators);
        words_add(list, cof_copy_text(list->arena, text, length));
        text += length;
    }
}

bool words_have(const word_list *list, const char *word)
{
    for (long i = 0; i < list->count; i++)
        if (strcmp(list->items[i], word) == 0) return true;
    return false;
}

const char *words_join(const word_list *list, const char *separator)
{
    size_t length = 1;
    for (long i = 0; i < list->count; i++) length += strlen(list->items[i]) + strlen(separator);
    char *text = COF_NEW(list->arena, char, (long)length), *end = text;
    for (long i = 0; text && i < list->count; i++)
        end = stpcpy(stpcpy(end, i > 0 ? separator : ""), list->items[i]);
    return text ? text : "";
}
