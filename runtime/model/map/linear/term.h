/* A linear view as a term of the gradient solver, under any likelihood and loading prior. */
#ifndef COF_MODEL_MAP_LINEAR_TERM_H
#define COF_MODEL_MAP_LINEAR_TERM_H

#include "runtime/model/map/linear/map.h"

/* It hands normal views with free loadings, isotropic or diagonal noise and no gaps to the second,
 * which solves for the loadings and the noise, and so has no parameters. */
extern const cof_term_kind cof_linear_term;
extern const cof_term_kind cof_solved_linear_term;

/* The least noise variance: this share of the mean square of the node's cells. */
#define COF_LINEAR_NOISE_FLOOR 1e-6

/* Warns of the columns whose noise [D] has fallen to about `floor`. */
void cof_linear_warn_of_floor(const cof_node *node, const double *noise, double floor,
                              cof_archive *fit);

#endif
