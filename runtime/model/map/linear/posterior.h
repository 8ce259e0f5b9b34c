/* Between a fitted linear map and a row's posterior, which has a full covariance. These are the
 * operations of map.h. */
#ifndef COF_MODEL_MAP_LINEAR_POSTERIOR_H
#define COF_MODEL_MAP_LINEAR_POSTERIOR_H

#include "runtime/model/map/map.h"

cof_status cof_linear_expand(const cof_map *map, cof_context *context, cof_expansion *at);

/* For normal noise. */
cof_status cof_linear_evidence(const cof_map *map, cof_context *context, const cof_data *data,
                               const cof_evidence *evidence);

cof_status cof_linear_outcome(const cof_map *map, cof_context *context, const cof_data *data,
                              const cof_row_posterior *posterior, const cof_outcome *outcome);

cof_status cof_linear_singular(const cof_map *map, cof_context *context); /* fails, saying so */

#endif
