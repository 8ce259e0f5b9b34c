/* What a view's rows look like by themselves, before any model is fitted. */
#ifndef COF_ALIGN_FEATURES_H
#define COF_ALIGN_FEATURES_H

#include "runtime/base/principal.h"
#include "runtime/data/data.h"

/* Principal components, whose variances sum to 1. */
typedef struct {
    cof_components plain;   /* of the cells, in the view's own unit */
    cof_components profile; /* of the rows scaled to length 1, which removes their depth */
    cof_components basis;   /* for regression: the plain ones, unless it is bent */
} cof_view_features;

cof_status cof_view_features_of(cof_arena *arena, const cof_slot *slot, const cof_table *table,
                                cof_view_features *features);

/* Makes the basis one that can follow a curved map: these components of N rows, and bumps on them.
 */
cof_status cof_bend_basis(cof_arena *arena, long N, const cof_components *from,
                          cof_view_features *features);

#endif
