/* A linear map as one part of a joint normal model: see model/ram.h. Inference, predictions and
 * draws come from the whole, in each row's group. The node's own weights and noise, which serve
 * summaries, are the groups' averages. */
#ifndef COF_MODEL_MAP_LINEAR_JOINT_H
#define COF_MODEL_MAP_LINEAR_JOINT_H

#include "runtime/model/map/map.h"

extern const cof_map_kind cof_joint_map;

#endif
