/* Maximum likelihood for any linear normal model: latents with parents, noises that correlate, and
 * groups. It works with dense matrices over all columns, by Fisher scoring, where the marginal
 * solver keeps to each node's own. docs/mathematics/likelihood.md derives it. */
#ifndef COF_TRAIN_STRUCTURAL_SOLVER_H
#define COF_TRAIN_STRUCTURAL_SOLVER_H

#include "runtime/train/solver.h"

extern const cof_solver cof_structural_solver;

#endif
