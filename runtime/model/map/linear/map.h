/* A fitted linear map: f(x) = W x + b. */
#ifndef COF_MODEL_MAP_LINEAR_MAP_H
#define COF_MODEL_MAP_LINEAR_MAP_H

#include "runtime/model/map/map.h"

typedef struct {
    const double *loadings;  /* [D,K] W, or its posterior mean */
    const double *intercept; /* [D] b; when writing, NULL stands for zeros */
    const double *variance;  /* [D,K] posterior variances of W's entries, or NULL */
} cof_linear_weights;

typedef struct {
    cof_map base;
    cof_linear_weights weights;
} cof_linear_fitted;

/* Every solver writes a linear node with this, and with cof_dispersion_put if it is normal. */
void cof_linear_put(const cof_node *node, cof_archive *fit, const cof_linear_weights *weights);

extern const cof_map_kind cof_linear_map; /* opens a cof_linear_fitted */

#endif
