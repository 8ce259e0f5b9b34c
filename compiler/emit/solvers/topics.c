/* Generated code for the topics solver: the loops over a document's words, at the model's size. */
#include "compiler/emit/hooks.h"
#include "compiler/print.h"

solver_symbols emit_topics_solver(writer *out, const graph_model *model)
{
    emit_include(out, "runtime/train/topics/solver.h");
    for (long i = 0; i < model->node_count; i++)
        emit_comment(out, "%s", statement_text(out->memory, model, &model->nodes[i]));
    emit_function(out, "static void share_out(const cof_words *words)");
    emit_line(out, "cof_words_share_out(words, %ld);", model->dimension_count);
    emit_close(out);
    emit_blank(out);
    emit_function(out, "static void count_in(const cof_words *words, double *counts)");
    emit_line(out, "cof_words_count_in(words, %ld, counts);", model->dimension_count);
    emit_close(out);
    emit_blank(out);
    emit_line(out, "static const cof_topics_program program = {share_out, count_in};");
    emit_blank(out);
    return (solver_symbols){"&cof_topics_solver", "&program"};
}
