/* The unconstrained numbers that the optimiser moves, chosen to make the likelihood nearly round:
 *
 *     W = A W0            A turns and scales whole factors, which single loadings do only slowly
 *     noise = floor + s^2 so that a variance at its floor is an ordinary maximum, at s = 0
 *     Psi = floor + T L L' T', and weights times T', where T is a full term's frame
 *     Phi = F F' + a ridge, within each correlated block
 *     B = design' slopes.
 *
 * x holds each term's W0 [K,D], slopes [rank,D] and s or L; then F [Q,Q], if Phi is fitted; then A
 * [Q,Q]. */
#ifndef COF_TRAIN_MARGINAL_COORDINATES_H
#define COF_TRAIN_MARGINAL_COORDINATES_H

#include "runtime/train/marginal/pass.h"

typedef struct {
    const cof_ml_problem *problem;
    long n;
    long *weights_at, *noise_at; /* [term_count] */
    long F_at, A_at;
    bool *free;                 /* [n] the other entries never change */
    double *A, *weights, *work; /* scratch for one term */
} cof_ml_coordinates;

cof_status cof_ml_coordinates_init(cof_ml_coordinates *self, cof_arena *arena,
                                   const cof_ml_problem *problem);

cof_status cof_ml_pack(const cof_ml_coordinates *self, const cof_ml_estimate *estimate, double *x);
void cof_ml_unpack(const cof_ml_coordinates *self, const double *x,
                   const cof_ml_estimate *estimate);

/* The gradient of minus the log-likelihood, from the sums at the x that was last unpacked. */
void cof_ml_chain(const cof_ml_coordinates *self, const double *x, const cof_ml_sums *sums,
                  double *gradient);

/* How far A is from the identity, where packing leaves it: the largest change of an entry. */
double cof_ml_drift(const cof_ml_coordinates *self, const double *x);

/* Multiplies A into W0, and makes it the identity. The estimate stays as it is. */
void cof_ml_absorb(const cof_ml_coordinates *self, double *x);

/* scale [n]: about 1 / sqrt(curvature), from the diagonal of Fisher's information; 0 if fixed. */
void cof_ml_scales(const cof_ml_coordinates *self, const double *x, const cof_ml_sums *sums,
                   double *scale);

#endif
