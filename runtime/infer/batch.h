/* New rows, as queries take them: checked, and a batch at a time. */
#ifndef COF_INFER_BATCH_H
#define COF_INFER_BATCH_H

#include "runtime/model/fit.h"

static inline bool cof_view_is_mapped(const cof_fit *fit, long view)
{
    return fit->views[view].count > 0;
}

/* Fails, saying that the view cannot be `done`, unless it has a map. With COF_EVERY_VIEW, some
 * view must, and the others get a warning. */
cof_status cof_check_mapped(const cof_fit *fit, long view, const char *done);

/* Whether `data` holds a view that has a map. */
bool cof_has_mapped_cells(const cof_fit *fit, const cof_data *data);

/* Fails unless `data` has the inputs of every view that it holds, and of the view `wanted`, which
 * may also be COF_NONE or COF_EVERY_VIEW. */
cof_status cof_check_inputs(const cof_fit *fit, const cof_data *data, long wanted);

/* How many rows to take at once. Rows that a time prior couples are taken together. */
long cof_batch_size(const cof_fit *fit, const cof_data *data);

/* Up to `count` rows from `first`, without the slot `withheld` (or COF_NONE). It points into
 * `data`, and has no log Jacobians. */
cof_status cof_batch_of(cof_arena *arena, const cof_data *data, long first, long count,
                        long withheld, cof_data *batch);

/* Row n's cells [D] of a node; NULL if it has none. */
const double *cof_row_cells(const cof_node *node, const cof_data *data, long n);

/* Whether row n has a cell in any view that has a map. */
bool cof_row_is_observed(const cof_fit *fit, const cof_data *data, long n);

/* The first block with a time prior, or NULL. */
const cof_latent *cof_timed_latent(const cof_model *model);

#endif
