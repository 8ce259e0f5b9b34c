/* What a fit has found: how much each dimension matters to each view, and so its role. */
#ifndef COF_ANALYSE_STRUCTURE_H
#define COF_ANALYSE_STRUCTURE_H

#include "runtime/model/fit.h"

/* Once, after training, while the training rows are at hand: measures relevance, tests which
 * dimensions are shared, calibrates prediction and measures what each view tells of the others, and
 * writes all that to the archive. Without `calibrate`, as for a checkpoint, the last two wait. */
cof_status cof_fit_complete(const cof_fit *fit, const cof_data *training, uint64_t seed,
                            bool calibrate);

typedef enum { COF_OFF, COF_PRIVATE, COF_SHARED } cof_role;

typedef struct {
    long views;              /* V: the model's first slots */
    const double *relevance; /* [Q,V] share of the view's variance that a dimension drives */
    bool *on;                /* [Q,V] above the threshold and, if in several views, beyond chance */
    cof_role *role;          /* [Q] */
    double *variance_explained; /* [V] */
    double *split;              /* [V,4] shares: shared, private, inputs, noise */
} cof_structure;

cof_status cof_fit_structure(cof_arena *arena, const cof_fit *fit, double threshold,
                             cof_structure *structure);

/* For neighbour graphs, in which a weak dimension should count for little: multiplies each column
 * of values [rows,Q] by the root of its relevance, summed over the views. */
cof_status cof_weigh_latents(const cof_fit *fit, long rows, double *values);

#endif
