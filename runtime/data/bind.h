/* Which table becomes which view or input. */
#ifndef COF_DATA_BIND_H
#define COF_DATA_BIND_H

#include "runtime/data/data.h"
#include "runtime/io/source.h"

/* The views of `view ...`: those of --views (`listed`, which may be NULL), or else the sources
 * that are neither `claimed` by a declared view or input nor named as times or labels are. */
cof_status cof_sources_views(cof_arena *arena, const cof_sources *sources, const char *listed,
                             cof_names claimed, cof_names *views);

/* Gives sources to slots, in the slots' order, and says which became which through cof_note.
 * Training needs `every` slot; new rows need at least one. */
cof_status cof_sources_bind(cof_arena *arena, const cof_sources *sources, long slot_count,
                            const cof_slot *slots, bool every, cof_sources *bound);

/* Has new rows read as the training rows were, where no option says otherwise. */
void cof_sources_recall(const cof_coding *coding, cof_sources *bound);

/* Reads every source, into tables [count]; and does so and joins them. */
cof_status cof_tables_read_apart(cof_arena *arena, const cof_sources *sources, cof_table **tables);
cof_status cof_tables_read(cof_arena *arena, const cof_sources *sources, cof_tables *tables);

#endif
