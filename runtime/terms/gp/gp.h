/* Views with a gp map and normal noise, isotropic or diagonal. */
#ifndef COF_TERMS_GP_GP_H
#define COF_TERMS_GP_GP_H

#include "runtime/kernels/kernel.h"
#include "runtime/terms/map.h"

/* `inducing = M`: the collapsed bound of Titsias and Lawrence (2010), for uncertain arguments or
 * for points. */
extern const cof_term_kind cof_gp_term;

/* `inducing = all`: the exact marginal likelihood, for points and inputs. */
extern const cof_term_kind cof_exact_gp_term;

/* The fitted map of either. */
extern const cof_map_kind cof_gp_map;

#endif
