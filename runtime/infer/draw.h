/* Latent points drawn from the prior. */
#ifndef COF_INFER_DRAW_H
#define COF_INFER_DRAW_H

#include "runtime/model/fit.h"

/* Overwrites X [rows,Q]. A time prior takes its times and sequences from `inputs`; if that is NULL,
 * the rows are one sequence at the training rows' usual interval. */
cof_status cof_draw_from_prior(const cof_fit *fit, const cof_data *inputs, long rows,
                               cof_random *random, double *X);

#endif
