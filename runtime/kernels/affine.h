/* The linear and bias summands' share of the Psi statistics, with their cross terms. */
#ifndef COF_KERNELS_AFFINE_H
#define COF_KERNELS_AFFINE_H

#include "runtime/kernels/psi.h"

/* Reads theta, and adds to psi0 and Psi1. */
void cof_affine_load(cof_psi *psi);

/* Adds to Psi2 [M,M] every product that has an affine factor. */
void cof_affine_psi2(cof_psi *psi, long group, double *Psi2);

/* Adds to the job's gradients, to `value` [count], to each bump's dPsi1 and d_weights, and to the
 * affine part's d_weights and d_bias. Products with a bump are left out of `value`. */
void cof_affine_backprop(cof_psi *psi, long groups, const double *dPsi2, double *value);

/* Adds d_weights and d_bias to d_theta. */
void cof_affine_collect(const cof_psi *psi, double *d_theta);

#endif
