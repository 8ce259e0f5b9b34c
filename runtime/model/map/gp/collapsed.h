/* The state of cof_gp_term. */
#ifndef COF_MODEL_MAP_GP_COLLAPSED_H
#define COF_MODEL_MAP_GP_COLLAPSED_H

#include "runtime/model/map/gp/block.h"
#include "runtime/model/map/gp/tied.h"

typedef struct {
    cof_term base;
    cof_hyper hyper;
    cof_inducing inducing;
    cof_bound bound;
    cof_gp_block *blocks; /* [threads] */
    cof_ties ties;        /* if base.gains_from_ties */
    double rows;          /* over all ranks */
} cof_collapsed;

#endif
