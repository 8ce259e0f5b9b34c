/* Rotations to simple structure. docs/mathematics/likelihood.md gives the criteria. */
#ifndef COF_TRAIN_FACTORS_ROTATE_H
#define COF_TRAIN_FACTORS_ROTATE_H

#include "runtime/train/solver.h"

/* A [k,D] holds the standardised loadings of k uncorrelated factors, and has full rank. The
 * rotated loadings are G A, for G [k,k], and their factors still have unit variance. */
cof_status cof_rotate(cof_context *context, cof_rotation rotation, long k, long D, const double *A,
                      double *G);

#endif
