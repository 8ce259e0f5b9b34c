/* Views with an mlp map, under any likelihood. */
#ifndef COF_MODEL_MAP_NETWORK_MLP_H
#define COF_MODEL_MAP_NETWORK_MLP_H

#include "runtime/model/map/map.h"

/* log p(y | f(x)) at points; for uncertain arguments, at one draw of each row's x. */
extern const cof_term_kind cof_mlp_term;

/* The fitted map. It takes expectations over x by a rule that is exact up to cubics. */
extern const cof_map_kind cof_mlp_map;

#endif
