/* Readable factors for models whose maps are all linear: a fixed order and sign, a rotation where
 * the model leaves it free, and how well the starts of a run agree. */
#ifndef COF_TRAIN_FACTORS_FACTORS_H
#define COF_TRAIN_FACTORS_FACTORS_H

#include "runtime/train/solver.h"

extern const char *const cof_rotation_names[];

/* Before training: a usage fault, with the reason, if the model leaves nothing to rotate. */
cof_status cof_factors_check(cof_context *context, const cof_model *model, cof_rotation rotation);

/* Orders, signs and rotates in place the factors that a solver has published: each field that
 * declares how it turns, and a block's correlation.
 * A dimension with an encoder, a time prior or a map that is not linear stays as it is. */
cof_status cof_factors_arrange(const cof_model *model, const cof_coding *coding,
                               cof_rotation rotation, cof_archive *fit);

/* A rotation mixes the latents, so their new variances need the posterior's covariances, unless
 * those are 0. A solver leaves them in the fit for cof_factors_arrange, which removes them: each
 * row's lower triangle, [N, Q (Q + 1) / 2], of which only the correlations count. */
void cof_factors_put_covariance(long N, long Q, const double *covariance, cof_archive *fit);

/* Writes latents/NAME/stability: for each dimension of `fit`, the mean absolute correlation with
 * its match in each of `count` other starts, whose latent means are others[i] [N,Q]. */
cof_status cof_factors_stability(const cof_model *model, long count, const double *const *others,
                                 cof_archive *fit);

#endif
