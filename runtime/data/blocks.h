/* Answers about rows, a block at a time, so that a table in its file is never dense as a whole. */
#ifndef COF_DATA_BLOCKS_H
#define COF_DATA_BLOCKS_H

#include "runtime/data/data.h"

/* Whether a slot's table may be left in its file: inputs, labels and ratings are read whole. */
bool cof_slot_may_stay(const cof_slot *slot);

/* Counts are mostly zeros, so a small file may hold a table that is too large to be dense. */
bool cof_slot_holds_counts(const cof_slot *slot);

/* Sets answers [count] about `block`, whose tables are in memory and may be overwritten. Each has
 * the block's rows and the same columns every time, or is left as it came: all zeros. */
typedef cof_status cof_block_job(void *closure, cof_arena *arena, cof_tables *block,
                                 cof_table *answers);

/* Sets answers [count] about all rows. Unless some table is stored and the rows are `separable`,
 * they are one block, whose answers may have any rows. No warning is given twice. */
cof_status cof_answer_in_blocks(cof_arena *arena, cof_tables *tables, bool separable,
                                cof_block_job *job, void *closure, long count, cof_table *answers);

#endif
