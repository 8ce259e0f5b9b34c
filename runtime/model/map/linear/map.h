/* A fitted linear map: f(x) = W x + b. */
#ifndef COF_MODEL_MAP_LINEAR_MAP_H
#define COF_MODEL_MAP_LINEAR_MAP_H

#include "runtime/model/map/map.h"

/* Every solver writes a linear node with this, and with cof_dispersion_put if it is normal. */
void cof_linear_put(const cof_node *node, cof_archive *fit, const cof_linear_weights *weights);

extern const cof_map_kind cof_linear_map;

#endif
