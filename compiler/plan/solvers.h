/* The solvers, each of which says which nodes it declines, and why. */
#ifndef COMPILER_PLAN_SOLVERS_H
#define COMPILER_PLAN_SOLVERS_H

#include "compiler/diagnostics.h"
#include "compiler/graph.h"

typedef struct review review;

/* The solver called NAME is cof_NAME_solver, in runtime/train/NAME. */
typedef struct {
    const char *name;
    void (*declines)(review *r, const graph_node *node);
    const char *inference; /* in words; NULL if that depends on the objective */
    const char *batches;   /* what `--batch` makes of it */
} solver_entry;

extern const solver_entry solvers[SOLVER_COUNT];

/* Sets the model's solver to the first that accepts every node. If none does, reports what the
 * nearest declines, with an alternative for each, and returns false. */
bool choose_solver(diagnostics *diags, graph_model *model);

/* The first block among a node's parents that is not a point, or NULL. */
const graph_latent *uncertain_parent(const graph_model *model, const graph_node *node);

#endif
