/* The warps of its arguments that a sparse GP can follow at little cost; see cof_warps. */
#ifndef COF_MODEL_MAP_GP_WARPS_H
#define COF_MODEL_MAP_GP_WARPS_H

#include "runtime/model/map/gp/inducing.h"

/* `inverse` is that of cof_inducing_factor. */
cof_status cof_gp_warps(const cof_inducing *inducing, const double *inverse, const cof_rows *all,
                        const cof_warps *warps);

#endif
