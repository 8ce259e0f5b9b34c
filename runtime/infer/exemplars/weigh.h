/* The exemplars' weights for each new row: its own tempered likelihoods, smoothed by the hidden
 * chain if it is part of a sequence. */
#ifndef COF_INFER_EXEMPLARS_WEIGH_H
#define COF_INFER_EXEMPLARS_WEIGH_H

#include "runtime/infer/exemplars/ensemble.h"
#include "runtime/infer/exemplars/tuning.h"

/* One row's, under each of the tuning's bandwidths. */
typedef struct {
    double *weight[COF_MOST_BANDWIDTHS]; /* [A] */
    double temperature[COF_MOST_BANDWIDTHS];
} cof_weights;

typedef struct {
    /* Receives row n, which the ensemble has in hand. */
    cof_status (*visit)(void *closure, long n, const cof_weights *weights);
    void *closure;
    const bool *wanted; /* [rows] which to visit; NULL for all */
} cof_visitor;

cof_status cof_weigh_rows(cof_ensemble *ensemble, const cof_data *data, const cof_tuning *tuning,
                          const cof_visitor *visitor);

/* Sets mean [rows,Q] to that of each row's heaviest exemplar. */
cof_status cof_heaviest_exemplars(cof_ensemble *ensemble, const cof_data *data, double *mean);

#endif
