/* The density of a row under curved maps, by importance sampling. */
#ifndef COF_INFER_IMPORTANCE_H
#define COF_INFER_IMPORTANCE_H

#include "runtime/infer/posterior.h"

/* Overwrites posterior->log_density. Half of a row's draws come from its posterior, which has one
 * mode, and half from the prior, which covers the others. */
cof_status cof_importance_densities(const cof_inference *inference, const cof_data *data,
                                    const cof_row_posterior *posterior);

#endif
