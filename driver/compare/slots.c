/* Which table a model's slot takes. */
#include "driver/compare/comparison.h"

#include <string.h>

const char *table_of_slot(const comparison *work, const graph_model *graph, long slot)
{
    const bool one_view = graph->slot_count == 1 || graph->slots[1].is_input;
    return work->sole && one_view && slot == 0 ? work->sole : graph->slots[slot].name;
}

long slot_of_table(const comparison *work, const graph_model *graph, const char *name)
{
    for (long s = 0; graph && s < graph->slot_count; s++)
        if (strcmp(table_of_slot(work, graph, s), name) == 0) return s;
    return NO_SLOT;
}

const char *role_of(const comparison *work, const char *name)
{
    const char *role = words_have(&work->categories, name) ? "input" : NULL;
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++)
        for (long s = 0; row->graph && s < row->graph->slot_count; s++) {
            if (strcmp(table_of_slot(work, row->graph, s), name) != 0) continue;
            if (!row->graph->slots[s].is_input) return "view";
            role = "input";
        }
    return role;
}
