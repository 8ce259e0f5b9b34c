/* `topics(x)`, as a map: the log rate of each word in a document of the training rows' mean
 * length. */
#ifndef COF_MODEL_MAP_TOPICS_MAP_H
#define COF_MODEL_MAP_TOPICS_MAP_H

#include "runtime/model/map/map.h"

extern const cof_map_kind cof_topics_map;

#endif
