/* Parts of a checked model as source text, with every default written out. */
#ifndef COMPILER_PRINT_H
#define COMPILER_PRINT_H

#include "compiler/graph.h"
#include "compiler/pool.h"

const char *kernel_text(pool *memory, const graph_kernel *kernel);    /* rbf(ard = true) + white */
const char *network_text(pool *memory, const graph_network *network); /* hidden = [8], ... */

/* x[1..2], own.gene: columns of the [N,Q] moments. */
const char *dimensions_text(pool *memory, const graph_model *model, long count,
                            const long *dimensions);

const char *column_text(pool *memory, column_ref column); /* x1, "a b" or 3 */

/* x or tests[x1, x2], and the whole `tests[x1, x2] ~ normal(...)`. */
const char *child_text(pool *memory, const graph_model *model, const graph_node *node);
const char *node_text(pool *memory, const graph_model *model, const graph_node *node);

/* `infer x = point`. */
const char *posterior_text(pool *memory, const graph_model *model, const graph_latent *latent);

/* The resolved source. */
const char *model_text(pool *memory, const graph_model *model);

#endif
