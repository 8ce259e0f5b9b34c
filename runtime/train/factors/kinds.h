/* Which latent dimensions a model cannot tell apart. */
#ifndef COF_TRAIN_FACTORS_KINDS_H
#define COF_TRAIN_FACTORS_KINDS_H

#include "runtime/model/node.h"

bool cof_correlate_lists(const cof_correlate *correlate, long dimension);

/* Whether every node or `correlate` that takes dimension `inner` also takes `outer`. */
bool cof_dimension_within(const cof_model *model, long inner, long outer);

static inline bool cof_same_nodes(const cof_model *model, long a, long b)
{
    return cof_dimension_within(model, a, b) && cof_dimension_within(model, b, a);
}

/* A kind is the dimensions of one block that the same nodes take. If `first` is the lowest
 * of its kind, lists the kind in members [Q] and returns its size; otherwise returns 0. */
long cof_list_kind(const cof_model *model, long first, long *members);

/* Whether a dimension may change its sign, and its place within its kind. */
bool cof_dimension_moves(const cof_model *model, long dimension);

/* Whether it may also be mixed with the rest of its kind. */
bool cof_dimension_rotates(const cof_model *model, long dimension);

/* Whether any kind has two dimensions that may be mixed. */
bool cof_model_rotates(const cof_model *model);

#endif
