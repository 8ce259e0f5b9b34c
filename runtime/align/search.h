/* A quick search for the matching, which gives the model its first pairs to learn from.
 *
 * It is EM for regularised canonical correlation between the views' own components, with the
 * matching as the hidden variable. Each half of the rows is scored by directions that were found on
 * the other half, so that a wrong pair cannot hold itself in place. The ridge falls as it goes:
 * coarse structure is matched first. */
#ifndef COF_ALIGN_SEARCH_H
#define COF_ALIGN_SEARCH_H

#include "runtime/align/features.h"
#include "runtime/align/matching.h"
#include "runtime/base/random.h"

enum { COF_SEARCH_STEPS = 40 };

/* Takes matching->P, a coupling, to the next one. `step` counts from 0. */
cof_status cof_search_step(cof_context *context, const cof_view_features features[2], long step,
                           cof_random *random, cof_matching *matching);

/* Adds to matching->P `weight` times the log ratios of regularised canonical correlation, fitted
 * to the pairs partner [A]. Each cell is scored without its row's pair and without its column's: a
 * column that was trained on scores lower, which would favour the pairs as they are. */
cof_status cof_add_canonical_scores(cof_context *context, const cof_view_features features[2],
                                    const long *partner, double weight,
                                    const cof_matching *matching);

#endif
