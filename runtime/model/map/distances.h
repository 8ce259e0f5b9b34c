/* `distances(x)`: the points keep the distances between a view's rows. */
#ifndef COF_MODEL_MAP_DISTANCES_H
#define COF_MODEL_MAP_DISTANCES_H

#include "runtime/model/map/map.h"

/* -sum over pairs of (|x_i - x_j| - |y_i - y_j|)^2 / (n - 1), for the n rows of a pass. It
 * publishes the view's `stress`: the root of that sum of squares over the sum of |y_i - y_j|^2. */
extern const cof_term_kind cof_distances_term;

extern const cof_map_kind cof_distances_map;

#endif
