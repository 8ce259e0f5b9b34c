/* Some of the rows, in memory: for minibatches, for samples and for ranks. */
#ifndef COF_DATA_SUBSET_H
#define COF_DATA_SUBSET_H

#include "runtime/data/data.h"

/* A copy of the listed rows, which are read if they are not in memory. */
cof_status cof_data_subset(cof_arena *arena, const cof_data *data, long count, const long *rows,
                           cof_data *subset);

/* The same for one rank's rows, which keep the totals and the kinds of gaps of all. With
 * `leave_stored`, tables that are in their files stay there. */
cof_status cof_data_share(cof_arena *arena, const cof_data *data, long count, const long *rows,
                          bool leave_stored, cof_data *share);

/* About `most` rows over all ranks, spread through the data, or all if there are no more. A block
 * of it counts as complete only if the data's is. index [rows] tells which they are. */
cof_status cof_data_sample(cof_arena *arena, const cof_data *data, long most, cof_data *sample,
                           const long **index);

/* Shows the rows in `count` consecutive pieces. index [piece's rows] tells which they are. */
typedef cof_status cof_data_visitor(void *closure, const cof_data *piece, const long *index);
cof_status cof_data_scan(cof_context *context, const cof_data *data, long count,
                         cof_data_visitor *visit, void *closure);

#endif
