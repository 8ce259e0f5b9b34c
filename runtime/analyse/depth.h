/* Relevance in a deep model, where a dimension drives a view through the layers between them. */
#ifndef COF_ANALYSE_DEPTH_H
#define COF_ANALYSE_DEPTH_H

#include "runtime/analyse/sobol.h"

/* change [D] as in cof_sobol_of, when dimension q is shuffled (the inputs, if q is Q) and the
 * hidden blocks follow it, each keeping its residual. */
cof_status cof_sobol_through_layers(const cof_sobol *spread, const cof_exemplars *exemplars, long q,
                                    double *change);

/* Writes the share of each hidden dimension's variance that its parents explain, and warns of a
 * layer that is mostly noise. It needs the views' relevance. */
cof_status cof_layers_measure(const cof_exemplars *exemplars);

/* own [Q]: the share of each dimension's variance that no parent explains. */
cof_status cof_own_shares(const cof_fit *fit, double *own);

#endif
