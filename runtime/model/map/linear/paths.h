/* A latent block with linear parents, under the gradient solver: h = B u + e, where e is normal
 * with unit variances, and correlated under `noise = full`. There is no intercept. */
#ifndef COF_MODEL_MAP_LINEAR_PATHS_H
#define COF_MODEL_MAP_LINEAR_PATHS_H

#include "runtime/model/map/linear/map.h"

extern const cof_term_kind cof_paths_term;
extern const cof_map_kind cof_paths_map;

#endif
