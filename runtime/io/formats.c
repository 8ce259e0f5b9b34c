/* What the readers share. */
#include "runtime/io/formats.h"

#include <string.h>

cof_status cof_check_size(cof_context *context, const char *source, double rows, double columns,
                          double copies)
{
    if (rows < 1 || columns < 1)
        return COF_FAIL(context, "%s has no %s", source, rows < 1 ? "rows" : "columns");
    if (rows > COF_MAX_ROWS || columns > COF_MAX_COLUMNS)
        return COF_FAIL(context,
                        "%s has %.0f rows and %.0f columns, and a table may have at most %d and %d",
                        source, rows, columns, COF_MAX_ROWS, COF_MAX_COLUMNS);
    const double names = 16 * (rows + columns);
    return cof_memory_check(context, copies * rows * columns * sizeof(double) + names,
                            "reading %s, with about %.0f rows of %.0f columns,", source, rows,
                            columns);
}

cof_status cof_split_list(cof_arena *arena, const char *list, cof_names *items)
{
    char *text = cof_format(arena, "%s", list), *rest = NULL;
    *items = (cof_names){0, COF_NEW(arena, const char *, (long)strlen(list) / 2 + 1)};
    COF_TRY(cof_arena_status(arena));
    for (char *item = strtok_r(text, ",", &rest); item; item = strtok_r(NULL, ",", &rest))
        items->names[items->count++] = item + strspn(item, " ");
    return COF_OK;
}

bool cof_list_has(const char *list, const char *name)
{
    const size_t length = strlen(name);
    for (const char *at = list; length > 0 && *at; at += strcspn(at, ",")) {
        at += strspn(at, ", ");
        if (strncmp(at, name, length) == 0 && (!at[length] || at[length] == ',')) return true;
    }
    return false;
}
