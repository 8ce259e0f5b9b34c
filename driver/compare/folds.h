/* Which rows are held out together, and which may depend on each other. */
#ifndef DRIVER_COMPARE_FOLDS_H
#define DRIVER_COMPARE_FOLDS_H

#include "runtime/io/table.h"

#include <stdint.h>

enum { ALWAYS_TRAINED = -1, DEFAULT_FOLDS = 5 };

/* What is known of how N rows hang together. Each array is [N], or NULL. */
typedef struct {
    long rows;
    const long *sequence, *group; /* numbered from 0 and below N; -1 for a row in none */
    const double *time;
} ordering;

typedef struct {
    long fold_count;
    long *fold; /* [N] where each row is held out, or ALWAYS_TRAINED */
    long cluster_count;
    long *cluster; /* [N] the units that a standard error takes as independent */
    const char
        *unit; /* what folds keep whole: "rows", "groups", "sequences", "stretches of time" */
} split;

/* At most `count` folds, as even as whole sequences and groups allow. A lone series is cut into
 * stretches. Otherwise each class of `labels` [N], which may be NULL, is spread evenly. */
cof_status split_at_random(cof_arena *arena, const ordering *order, const double *labels,
                           long count, uint64_t seed, split *made);

/* Takes `fold` [N] as given. */
cof_status split_as_given(cof_arena *arena, const ordering *order, long count, long *fold,
                          split *made);

/* Sorts rows [count] by sequence, and by time within one. */
cof_status order_in_time(cof_context *context, const ordering *order, long count, long *rows);

#endif
