/* A robust family discounts gross outliers, but measurements by least squares would not. */
#ifndef COF_INFER_OUTLIERS_H
#define COF_INFER_OUTLIERS_H

#include "runtime/model/fit.h"

static inline bool cof_map_is_robust(const cof_map *map) { return map->likelihood.family->temper; }

/* `subset` holds the listed training rows. Makes gaps of the cells that a
 * robust node takes for gross outliers. */
cof_status cof_drop_outliers(cof_arena *arena, const cof_fit *fit, const long *rows,
                             cof_data *subset);

#endif
