/* Two views' tables before their rows are matched, and the joined tables of any matching. */
#ifndef COF_ALIGN_TABLES_H
#define COF_ALIGN_TABLES_H

#include "runtime/model/model.h"

typedef struct {
    const cof_model *model;
    const cof_table *of; /* [slot_count] as read, but every view has ids */
    long slot[2];        /* the view with fewer rows, then the other */
    long rows[2];
    long *known; /* [rows[0]] the other view's row with the same id, or COF_NONE */
    long known_count;
} cof_unpaired;

/* `each` has a table for every slot. A view without ids is given its rows' numbers, which make
 * known pairs only `by_position`. */
cof_status cof_unpaired_open(cof_arena *arena, const cof_model *model, cof_table *each,
                             bool by_position, cof_unpaired *unpaired);

/* Tables for the model, whose row n has row rows[v][n] of view slot[v], or none if that is
 * COF_NONE. A view whose list is NULL is left out. A row takes its id, and by that its inputs, from
 * the model's first view if it has that. */
cof_status cof_unpaired_join(cof_arena *arena, const cof_unpaired *unpaired, long count,
                             const long *const rows[2], cof_tables *tables);

#endif
