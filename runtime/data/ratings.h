/* The order of a column's levels. */
#ifndef COF_DATA_RATINGS_H
#define COF_DATA_RATINGS_H

#include "runtime/data/data.h"

/* Sets `levels`, from the lowest: the cut's, if it declares some; else the column's own numbers,
 * or its text in the order that the file declares. A column of one value has just that level. */
cof_status cof_learn_ratings(cof_arena *arena, const cof_slot *slot, const cof_cut *cut,
                             const cof_table *table, long column, cof_levels *levels);

#endif
