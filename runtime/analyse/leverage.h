/* The few training rows, if any, that hold most of the latents' variance along some direction. */
#ifndef COF_ANALYSE_LEVERAGE_H
#define COF_ANALYSE_LEVERAGE_H

#include "runtime/model/fit.h"

#define COF_OUTLYING 10.0 /* robust standard deviations */

/* Replaces shares [wanted] by those quantiles of a thousand or so of x [N], evenly spaced. */
void cof_rough_quantiles(long N, const double *x, long wanted, double *shares);

/* Looks among the dimensions marked in used [Q], and names the rows and the dimensions nearest to
 * their directions. */
cof_status cof_find_leverage(cof_arena *arena, const cof_fit *fit, const bool *used, cof_names *ids,
                             cof_names *driven);

#endif
