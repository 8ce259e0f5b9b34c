/* Families that are written with no map, since their word names one too. Their cells have no
 * likelihoods of their own; model/map/ has what they do. */
#include "runtime/model/family/family.h"

const cof_family cof_distances_family = {.name = "distances", .support = COF_NUMBERS};
const cof_family cof_topics_family = {.name = "topics", .support = COF_RATES};
