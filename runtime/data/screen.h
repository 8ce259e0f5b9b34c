/* Looking for slips that would give a wrong fit and no error. Only tables from files are screened,
 * and --as-is says that a table is what it seems. */
#ifndef COF_DATA_SCREEN_H
#define COF_DATA_SCREEN_H

#include "runtime/data/data.h"

/* Refuses a covariance or correlation matrix. */
cof_status cof_screen_shape(cof_context *context, const cof_table *table);

/* Refuses tables [count], not yet joined, whose rows would be paired wrongly, and tells of those
 * that are paired by position or only in part. */
cof_status cof_screen_join(cof_context *context, long count, const cof_table *each);

/* Refuses a modelled column of ids, and warns of levels that differ only in case or spaces. */
cof_status cof_screen_columns(cof_context *context, const cof_slot *slot,
                              const cof_slot_coding *coding, const cof_table *table);

/* Refuses numbers such as -99 that stand for gaps. `used` [table columns] are looked at. */
cof_status cof_screen_codes(cof_context *context, const cof_table *table, const bool *used);

/* How to reshape a table that has a row for each sample and feature; NULL if it is not one. */
const char *cof_long_table_advice(cof_arena *arena, const cof_table *table);

#endif
