/* From a Gaussian belief about the latents to the cells of a view. */
#ifndef COF_INFER_OUTCOME_H
#define COF_INFER_OUTCOME_H

#include "runtime/infer/posterior.h"

/* The moments [rows,D] of one part's cells, in modelled units. */
typedef struct {
    double *mean;
    double *variance; /* NULL if not wanted */
} cof_outcome;

/* What the belief implies for the part's gaps; the results for observed cells mean nothing. */
cof_status cof_belief_outcome(const cof_fit *fit, const cof_map *map, const cof_data *data,
                              const cof_belief *belief, const cof_outcome *outcome);

#endif
