/* Latents for neighbour graphs, in which a weak dimension should count for little. */
#ifndef COF_ANALYSE_WEIGHTED_H
#define COF_ANALYSE_WEIGHTED_H

#include "runtime/model/fit.h"

/* Multiplies each column of values [rows,Q] by the root of its relevance, summed over the views. */
cof_status cof_weigh_latents(const cof_fit *fit, long rows, double *values);

#endif
