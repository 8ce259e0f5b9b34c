/* Generated code for the likelihood engine. */
#include "compiler/emit/hooks.h"

engine_symbols emit_likelihood_engine(writer *out, const graph_model *model)
{
    (void)model;
    emit_include(out, "runtime/train/likelihood/engine.h");
    return (engine_symbols){"&cof_likelihood_engine", "NULL"};
}
