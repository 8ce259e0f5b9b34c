/* The hidden layers of a fit: blocks that are a map of their parents, plus noise. A new row's block
 * is normal about the map's mean, with the map's variance and the noise's, and with the block's
 * part of the fit's `correlation`. */
#ifndef COF_MODEL_LAYERS_H
#define COF_MODEL_LAYERS_H

#include "runtime/model/fit.h"

/* Whether some layer takes this input slot or, with COF_NONE, any. */
bool cof_layers_take_input(const cof_model *model, long slot);

/* mean and sd [count,size] of a layer's block, given the points' parents. sd may be NULL. */
cof_status cof_layer_moments(const cof_map *layer, cof_context *context, const cof_points *points,
                             double *mean, double *sd);

/* X [count,Q], which are the points' means, hold draws of unit variance in the hidden dimensions.
 * Makes draws from the layers of them, but for those marked in kept [Q], which may be NULL. */
cof_status cof_layers_draw(const cof_fit *fit, const cof_points *points, const bool *kept,
                           double *X);

/* log_ratio [count] += the log density of the points' hidden blocks, less that of their
 * standardised residuals' distribution, which stands for them wherever the prior is taken as one
 * Gaussian. */
cof_status cof_layers_log_ratio(const cof_fit *fit, const cof_points *points, double *log_ratio);

/* Adds that ratio to an expansion, with its Gauss-Newton curvature. */
cof_status cof_layers_expand(const cof_fit *fit, cof_expansion *at);

/* X [count,Q], the means of `to`, are those of `from` with some dimensions or inputs changed. Moves
 * every hidden dimension, but `held` (or COF_NONE), as far as its mean given its parents moves.
 * With `stretch`, its residual also grows as its standard deviation does. */
cof_status cof_layers_follow(const cof_fit *fit, const cof_points *from, const cof_points *to,
                             long held, bool stretch, double *X);

#endif
