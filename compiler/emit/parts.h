/* The kernels and networks of a model. Those that would compile to the same code are emitted once.
 */
#ifndef COMPILER_EMIT_PARTS_H
#define COMPILER_EMIT_PARTS_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

/* C expressions for their addresses, or NULL where there is none. */
typedef struct {
    const char *kernel, *network;
} part_symbols;

typedef struct {
    part_symbols *of_node; /* in the order of node_at */
    part_symbols *of_encoder;
} model_parts;

model_parts emit_parts(writer *out, const graph_model *model);

#endif
