/* The start of a GP of inputs alone, which has no latents to move towards its lengthscales. */
#ifndef COF_MODEL_MAP_GP_SURVEY_H
#define COF_MODEL_MAP_GP_SURVEY_H

#include "runtime/model/map/gp/hyper.h"

/* Moves hyper->theta to the lengthscales and periods that suit the rows. If they find a signal, it
 * also sets the share of the variance that is noise. */
cof_status cof_gp_survey(cof_hyper *hyper, const cof_rows *all, cof_random *random,
                         double *noise_share);

#endif
