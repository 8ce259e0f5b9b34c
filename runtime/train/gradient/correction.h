/* What a tied pass lacks of the bound, to first order about one point, the anchor. The gap is
 * nearly linear in the rows' variances, and changes slowly with all else. So a tied pass with this
 * added has the bound's value and gradient at the anchor, and stays close for many steps (as in
 * the multigrid optimisation of Nash 2000). */
#ifndef COF_TRAIN_GRADIENT_CORRECTION_H
#define COF_TRAIN_GRADIENT_CORRECTION_H

#include "runtime/base/checkpoint.h"
#include "runtime/model/latent/posterior.h"

typedef struct {
    const cof_context *context;
    long rows, count;
    struct cof_slopes *slopes; /* [count] for the means, the variances, and each parameter */
    double level;
} cof_correction;

/* It is linear in the moments, and in the parameters from `first` on. It starts as 0. */
cof_status cof_correction_init(cof_correction *correction, cof_arena *arena,
                               const cof_moments *moments, const cof_parameter *first);

void cof_correction_clear(cof_correction *correction);

/* Adds `sign` times the tangent of the last pass, whose value is given. */
void cof_correction_take(cof_correction *correction, double sign, double value);

/* Adds to a pass's gradients, and returns what to add to its value. */
double cof_correction_apply(const cof_correction *correction);

void cof_correction_keep(cof_correction *correction, const cof_checkpoint *checkpoint);

#endif
