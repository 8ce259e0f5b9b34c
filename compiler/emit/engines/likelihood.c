/* Generated code for the likelihood engine: each statement's loops at its own slice of the latents,
 * the posterior at the model's size, and the objective as one call a term. */
#include "compiler/emit/hooks.h"
#include "compiler/print.h"

#include <string.h>

/* Statements of the same slice share the loops of the first. */
static const graph_statement *loop_owner(const graph_model *model, const graph_statement *statement)
{
    const graph_statement *owner = model->statements;
    const size_t bytes = (size_t)statement->dimension_count * sizeof(long);
    while (owner->dimension_count != statement->dimension_count ||
           memcmp(owner->dimensions, statement->dimensions, bytes) != 0)
        owner++;
    return owner;
}

/* NULL for a statement that has no latents. */
static const char *loop_name(writer *out, const graph_model *model, const char *verb,
                             const graph_statement *statement)
{
    if (statement->dimension_count == 0) return "NULL";
    return pool_format(out->memory, "%s_%s", verb, loop_owner(model, statement)->symbol);
}

static void emit_band_loop(writer *out, const char *result, const char *verb,
                           const graph_statement *statement)
{
    emit_function(out, "static %s %s_%s(const cof_band_work *band)", result, verb,
                  statement->symbol);
    emit_line(out, "%scof_band_%s(band, %ld, slice_%s);", strcmp(result, "void") ? "return " : "",
              verb, statement->dimension_count, statement->symbol);
    emit_close(out);
    emit_blank(out);
}

static void emit_loops(writer *out, const graph_model *model)
{
    for (long i = 0; i < model->statement_count; i++) {
        const graph_statement *statement = &model->statements[i];
        const long K = statement->dimension_count;
        if (K == 0 || loop_owner(model, statement) != statement) continue;
        emit_comment(out, "The loops over columns that load on %s.",
                     dimensions_text(out->memory, model, K, statement->dimensions));
        emit_line(out, "static const long slice_%s[%ld] = {%s};", statement->symbol, K,
                  c_longs(out, K, statement->dimensions));
        emit_blank(out);
        emit_band_loop(out, "void", "inform", statement);
        emit_band_loop(out, "double", "explain", statement);
    }
    emit_function(out, "static bool posterior(long rows, double *M, double *x, double *C, "
                       "double *logdet)");
    emit_line(out, "return cof_small_posterior(%ld, rows, M, x, C, logdet);",
              model->dimension_count);
    emit_close(out);
    emit_blank(out);
}

engine_symbols emit_likelihood_engine(writer *out, const graph_model *model)
{
    const graph_statement *first = model->statements, *end = first + model->statement_count;
    emit_include(out, "runtime/train/likelihood/engine.h");
    emit_loops(out, model);
    emit_comment(out, "log p(y) and its gradient, for a run of rows that have the same gaps.");
    emit_function(out, "static cof_status objective(cof_row_run *run)");
    for (const graph_statement *statement = first; statement < end; statement++)
        emit_line(out, "COF_TRY(cof_likelihood_inform(run, statement_%s, %s));", statement->symbol,
                  loop_name(out, model, "inform", statement));
    emit_line(out, "COF_TRY(cof_likelihood_infer(run, posterior));");
    for (const graph_statement *statement = first; statement < end; statement++) {
        emit_comment(out, "%s", statement_text(out->memory, model, statement));
        emit_line(out, "cof_likelihood_explain(run, statement_%s, %s);", statement->symbol,
                  loop_name(out, model, "explain", statement));
    }
    emit_line(out, "return COF_OK;");
    emit_close(out);
    emit_blank(out);
    emit_line(out, "static const cof_likelihood_program program = {objective};");
    emit_blank(out);
    return (engine_symbols){"&cof_likelihood_engine", "&program"};
}
