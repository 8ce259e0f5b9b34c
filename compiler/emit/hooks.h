/* The parts of the emitter that each know one engine. Every one asks for the headers it needs. */
#ifndef COMPILER_EMIT_HOOKS_H
#define COMPILER_EMIT_HOOKS_H

#include "compiler/emit/writer.h"
#include "compiler/graph.h"

/* C expressions for the last two members of the cof_model. */
typedef struct {
    const char *engine;  /* "&cof_gradient_engine" */
    const char *program; /* "&program", or "NULL" */
} engine_symbols;

/* An engine's generated code follows these enums, which index the model's lists:
 *
 *     slot_SYMBOL   latent_SYMBOL   statement_SYMBOL
 *
 * Names that start so, or with kernel_, network_ or model_, are taken. */
engine_symbols emit_gradient_engine(writer *out, const graph_model *model);
engine_symbols emit_likelihood_engine(writer *out, const graph_model *model);
engine_symbols emit_updates_engine(writer *out, const graph_model *model);
engine_symbols emit_topics_engine(writer *out, const graph_model *model);

/* C expressions for the runtime's kinds of posterior, term and fitted map; NULL if there is none.
 */
const char *posterior_kind(writer *out, const graph_latent *latent);
const char *prior_kind(writer *out, const graph_latent *latent);
const char *term_kind(writer *out, const graph_statement *statement);
const char *map_kind(writer *out, const graph_statement *statement);

#endif
