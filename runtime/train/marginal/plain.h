/* The model without its latents: least squares on the inputs, with the residuals as noise. */
#ifndef COF_TRAIN_MARGINAL_PLAIN_H
#define COF_TRAIN_MARGINAL_PLAIN_H

#include "runtime/train/marginal/problem.h"

/* Also sets the floors and frames of the full terms. */
cof_status cof_ml_plain(cof_ml_problem *problem, cof_arena *arena, const cof_ml_estimate *plain);

/* As cof_ml_residuals, into a new array; NULL on failure. */
double *cof_ml_new_residuals(const cof_ml_problem *problem, cof_arena *arena, const double *B);

/* S [D,D] of the residuals' columns first .. first + D - 1. */
void cof_ml_covariance(const cof_ml_problem *problem, const double *residual, long first, long D,
                       double *S);

/* Replaces an isotropic term's entries of noise [D] by their mean. */
void cof_ml_pool_noise(const cof_marginal_term *term, double *noise);

#endif
