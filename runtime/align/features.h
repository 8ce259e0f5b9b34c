/* What a view's rows look like by themselves, before any model is fitted. */
#ifndef COF_ALIGN_FEATURES_H
#define COF_ALIGN_FEATURES_H

#include "runtime/base/principal.h"
#include "runtime/data/data.h"

/* Principal components, whose variances sum to 1. */
typedef struct {
    cof_components plain;   /* of the cells, in the view's own unit */
    cof_components profile; /* of the rows scaled to length 1, which removes their depth */
    cof_components basis;   /* for regression: the plain ones or, if curved, bumps on them too */
} cof_view_features;

cof_status cof_view_features_of(cof_arena *arena, const cof_slot *slot, const cof_table *table,
                                bool curved, cof_view_features *features);

#endif
