/* A kernel's features are nearly collinear, so their weights are trained in coordinates where the
 * features are uncorrelated: phi = (c - mean) P'. */
#ifndef COF_MODEL_MAP_NETWORK_WHITEN_H
#define COF_MODEL_MAP_NETWORK_WHITEN_H

#include "runtime/model/encoder/features.h"

typedef struct {
    long M;
    double *mean; /* [M] */
    double *P;    /* [M,M] */
    double *phi;  /* [N,M] of the training rows */
} cof_whitening;

cof_status cof_whitening_learn(cof_whitening *whitening, cof_arena *arena,
                               const cof_features *features, const cof_data *data);

/* From an affine map of phi, as weights [outputs,M] and bias, to the same map of c. */
void cof_whitening_undo(const cof_whitening *whitening, long outputs, const double *of_phi,
                        double *of_c);

#endif
