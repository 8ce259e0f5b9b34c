/* The orientation, order and sign of factors, chosen from their loadings. */
#ifndef COF_TRAIN_FACTORS_ORIENT_H
#define COF_TRAIN_FACTORS_ORIENT_H

#include "runtime/train/solver.h"

/* The linear nodes of a model, with their D columns side by side. */
typedef struct {
    long D;
    double *W;                 /* [Q,D] loadings, zero where a node lacks a dimension */
    double *Phi;               /* [Q,Q] the latents' correlations */
    const double *noise;       /* [D] variances */
    const double *information; /* [Q,Q] W Psi^-1 W' */
    const bool *own_noise; /* [D] the column has a noise of its own, so its units mean nothing */
} cof_factors;

/* Replaces W by T W and Phi by that of the new latents, which are T^-T x. If they are not NULL,
 * sets T and mixing = T^-T, both [Q,Q]. */
cof_status cof_factors_orient(cof_context *context, const cof_model *model, cof_rotation rotation,
                              const cof_factors *factors, double *T, double *mixing);

/* 1 or -1: the sign that makes the sum of loadings / unit [D] positive, as in R. */
double cof_factor_sign(long D, const double *loadings, const double *unit);

/* Writes each block's correlations, where its prior or the rotation allows any, and names the
 * rotation. cof_factors_arrange leaves such a fit alone. */
void cof_factors_put(const cof_model *model, cof_rotation rotation, const double *Phi,
                     cof_archive *fit);

/* Whether a block's dimensions may be correlated in a fit. */
bool cof_latent_is_oblique(const cof_model *model, const cof_latent *latent, cof_rotation rotation);

#endif
