/* Within the coding: which table columns a cut takes, and how each is read. */
#ifndef COF_DATA_LAYOUT_H
#define COF_DATA_LAYOUT_H

#include "runtime/data/data.h"

static inline const char *cof_slot_kind(const cof_slot *slot)
{
    return slot->is_input ? "input" : "view";
}

/* The table columns of each cut, in the order written. */
typedef struct {
    long *cut_of;  /* [columns] the cut that takes each column, or -1 */
    long *start;   /* [cut_count + 1] cut i has columns[start[i]] up to columns[start[i + 1]] */
    long *columns; /* [start[cut_count]] */
} cof_division;

cof_status cof_divide_columns(cof_arena *arena, const cof_slot *slot, long columns,
                              const char **names, cof_division *division);

/* Sets coding->layouts from the rest of the coding. */
cof_status cof_lay_out(cof_arena *arena, const cof_slot *slot, const cof_division *division,
                       cof_slot_coding *coding);

/* Codes one slot's table, which is in memory; see cof_data_code. */
cof_status cof_slot_code(cof_arena *arena, const cof_coding *coding, long slot,
                         const cof_table *table, bool consume, cof_slot_data *data);

/* Sets `complete`, unless it is already known to be true, and the Jacobian. */
void cof_block_measure(const cof_slot_coding *coding, const cof_cut *cut, const cof_layout *layout,
                       long N, cof_block *block);

/* Whether a text column spells out true and false, or yes and no. truth [count] receives 0 and 1.
 */
bool cof_levels_are_truths(const cof_levels *levels, double *truth);

/* Whether a text column stands for numbers: truths such as yes and no where `content` is binary,
 * and months or times of day in a covariate. values [count] receives them. */
bool cof_levels_are_numbers(cof_content content, const cof_levels *levels, double *values);

/* Fails, naming the cell, unless the column holds numbers that suit `content`. Infinities are
 * looked for only if `thorough`: the callers' own sums show whether there is one. */
cof_status cof_check_numbers(cof_context *context, const cof_slot *slot, cof_content content,
                             const cof_table *table, long column, bool thorough);

/* Whether every column would pass that as counts. It goes row by row, which is far quicker. */
bool cof_holds_only_counts(const cof_table *table);

#endif
