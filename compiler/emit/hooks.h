/* The parts of the emitter that each know one solver. Every one asks for the headers it needs. */
#ifndef COMPILER_EMIT_HOOKS_H
#define COMPILER_EMIT_HOOKS_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

/* C expressions for the last two members of the cof_model. */
typedef struct {
    const char *solver;  /* "&cof_gradient_solver" */
    const char *program; /* "&program", or "NULL" */
} solver_symbols;

/* A solver's generated code follows these enums, which index the model's lists:
 *
 *     slot_SYMBOL   latent_SYMBOL   statement_SYMBOL
 *
 * Names that start so, or with kernel_, network_ or model_, are taken. */
solver_symbols emit_gradient_solver(writer *out, const graph_model *model);
solver_symbols emit_marginal_solver(writer *out, const graph_model *model);
solver_symbols emit_variational_solver(writer *out, const graph_model *model);
solver_symbols emit_topics_solver(writer *out, const graph_model *model);

/* C expressions for the runtime's kinds of posterior, term and fitted map; NULL if there is none.
 */
const char *posterior_kind(writer *out, const graph_latent *latent);
const char *prior_kind(writer *out, const graph_latent *latent);
const char *term_kind(writer *out, const graph_node *statement);
const char *map_kind(writer *out, const graph_node *statement);

#endif
