/* The code that a solver runs: inner loops at the model's sizes, and one call a node. */
#ifndef COMPILER_EMIT_SOLVERS_H
#define COMPILER_EMIT_SOLVERS_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

/* Defines `program`. It follows these enums, which index the model's lists:
 *
 *     slot_SYMBOL   latent_SYMBOL   node_SYMBOL
 *
 * Names that start so, or with kernel_, network_ or model_, are taken. */
void emit_program(writer *out, const graph_model *model);

#endif
