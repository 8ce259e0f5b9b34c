/* Generated code for the topics engine. */
#include "compiler/emit/hooks.h"

engine_symbols emit_topics_engine(writer *out, const graph_model *model)
{
    (void)model;
    emit_include(out, "runtime/train/topics/engine.h");
    return (engine_symbols){"&cof_topics_engine", "NULL"};
}
