/* Generated code for the updates engine. */
#include "compiler/emit/hooks.h"

engine_symbols emit_updates_engine(writer *out, const graph_model *model)
{
    (void)model;
    emit_include(out, "runtime/train/updates/engine.h");
    return (engine_symbols){"&cof_updates_engine", "NULL"};
}
