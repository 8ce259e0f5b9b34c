/* Exemplars: a bounded sample of the training rows. Their posteriors stand for the region of the
 * latent space that data occupies, so that no query has to scan every training row. */
#ifndef COF_INFER_EXEMPLARS_EXEMPLARS_H
#define COF_INFER_EXEMPLARS_EXEMPLARS_H

#include "runtime/model/fit.h"

typedef struct {
    const cof_fit *fit;
    long count;              /* A, at least 1 */
    long *row;               /* [A] among the training rows */
    double *mean, *variance; /* [A,Q] */
    cof_data inputs;         /* A rows, with only the inputs that maps take */
} cof_exemplars;

/* Chooses them, and writes them to the fit. */
cof_status cof_exemplars_choose(const cof_fit *fit, const cof_data *training, uint64_t seed);
cof_status cof_exemplars_load(cof_arena *arena, const cof_fit *fit, cof_exemplars *exemplars);

/* The exemplars with the inputs of row n. Hidden blocks that depend on those move with them. */
cof_status cof_exemplars_at(cof_arena *arena, const cof_exemplars *exemplars, const cof_data *data,
                            long n, cof_points *points);

/* Whether some map takes an input as an argument. */
bool cof_fit_maps_inputs(const cof_fit *fit);

#endif
