/* From a planned model to one C file. */
#ifndef COMPILER_EMIT_EMIT_H
#define COMPILER_EMIT_EMIT_H

#include "compiler/graph.h"
#include "compiler/pool.h"

/* It defines `const cof_model cof_model_NAME` and, unless COF_NO_MAIN is defined, a main. */
const char *emit(pool *memory, const graph_model *model);

#endif
