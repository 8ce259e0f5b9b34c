/* How a model is fitted follows from its parts. */
#ifndef COMPILER_PLAN_PLAN_H
#define COMPILER_PLAN_PLAN_H

#include "compiler/diagnostics.h"
#include "compiler/graph.h"

/* Fills in the graph's plan. For a combination that cannot be fitted, it says why, names the
 * nearest that can, and returns false. */
bool plan(diagnostics *diags, graph_model *model);

/* The plan in words: the nodes, the solver, how predictions are made, and the cost. */
const char *explain(pool *memory, const graph_model *model);

#endif
