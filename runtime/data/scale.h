/* What the numbers of a view or an input are divided by. */
#ifndef COF_DATA_SCALE_H
#define COF_DATA_SCALE_H

#include "runtime/data/data.h"

/* Of the observed cells of each table column. */
typedef struct {
    const double *count, *mean, *variance, *kurtosis;
} cof_column_summary;

/* Sets scale [table columns] at the D listed columns, none of which is constant. */
cof_status cof_scale_columns(cof_context *context, const cof_slot *slot, const cof_table *table,
                             const cof_column_summary *moments, long D, const long *columns,
                             double *scale);

/* What `scale = auto` made of a view, in words. NULL if it had no part, or if memory runs out. */
const char *cof_scale_text(cof_arena *arena, const cof_slot *slot, const cof_slot_coding *coding);

#endif
