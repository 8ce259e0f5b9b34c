/* From a Gaussian posterior about the latents to the cells of a view. */
#ifndef COF_INFER_OUTCOME_H
#define COF_INFER_OUTCOME_H

#include "runtime/infer/posterior.h"

/* The moments [rows,D] of one node's cells, in modelled units. */
typedef struct {
    double *mean;
    double *variance; /* NULL if not wanted */
} cof_outcome;

/* What the posterior implies for the node's gaps; the results for observed cells mean nothing. */
cof_status cof_posterior_outcome(const cof_fit *fit, const cof_map *map, const cof_data *data,
                                 const cof_row_posterior *posterior, const cof_outcome *outcome);

#endif
