/* From a model's resolved statements to its graph. */
#ifndef COMPILER_CHECK_CHECK_H
#define COMPILER_CHECK_CHECK_H

#include "compiler/check/resolve.h"
#include "compiler/graph.h"

/* The graph without its plan, or NULL after an error. */
graph_model *check(diagnostics *diags, const model_closure *closure, syntax_list statements);

#endif
