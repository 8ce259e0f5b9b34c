/* Views with a gp map. */
#ifndef COF_MODEL_MAP_GP_GP_H
#define COF_MODEL_MAP_GP_GP_H

#include "runtime/kernels/kernel.h"
#include "runtime/model/map/map.h"

/* `inducing = M`: the collapsed bound of Titsias and Lawrence (2010), for uncertain arguments or
 * for points. */
extern const cof_term_kind cof_gp_term;

/* What that becomes under minibatches: the uncollapsed bound. */
extern const cof_term_kind cof_uncollapsed_gp_term;

/* The uncollapsed bound for a view that is not normal. */
extern const cof_term_kind cof_sampled_gp_term;

/* `inducing = all`: the exact marginal likelihood, for points and inputs. */
extern const cof_term_kind cof_exact_gp_term;

/* The fitted map of any of these. */
extern const cof_map_kind cof_gp_map;

#endif
