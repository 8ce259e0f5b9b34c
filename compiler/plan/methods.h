/* Which pieces of the runtime compute each node. */
#ifndef COMPILER_PLAN_METHODS_H
#define COMPILER_PLAN_METHODS_H

#include "compiler/graph.h"

/* Once the solver is chosen: each node's term and map, and each latent's posterior. */
void choose_methods(graph_model *model);

#endif
