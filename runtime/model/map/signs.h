/* An expectation over x ~ N(mean, diag variance) as the average over the points mean +- sd, whose
 * signs are the rows of a Hadamard matrix and their opposites. It is exact for cubics. */
#ifndef COF_MODEL_MAP_SIGNS_H
#define COF_MODEL_MAP_SIGNS_H

#include "runtime/base/vector.h"
#include "runtime/model/map/map.h"

/* One if all the rows are points; otherwise twice the power of two that covers the latents. */
static inline long cof_sign_points(const cof_map *map, const cof_rows *rows)
{
    if (!rows->variance || cof_sum(rows->count * map->node.K, rows->variance) == 0) return 1;
    long points = 2;
    while (points < 2 * map->node.spec->dimension_count) points *= 2;
    return points;
}

static inline double cof_sign_of(long point, long k)
{
    return __builtin_parityl((unsigned long)(point & (2 * k + 1))) ? -1 : 1;
}

#endif
