/* Generated code for the marginal solver: each statement's loops at its own number of latents,
 * the posterior at the model's size, and the objective as one call a term. */
#include "compiler/emit/hooks.h"
#include "compiler/print.h"

#include <string.h>

/* With more latents than this, BLAS and LAPACK are quicker than unrolled loops. */
enum { MOST_UNROLLED = 24 };

static bool is_unrolled(long size) { return size > 0 && size <= MOST_UNROLLED; }

/* Statements with as many latents share the loops of the first. */
static const graph_node *loop_owner(const graph_model *model, const graph_node *statement)
{
    const graph_node *owner = model->nodes;
    while (owner->dimension_count != statement->dimension_count) owner++;
    return owner;
}

static const char *loop_name(writer *out, const graph_model *model, const char *verb,
                             const graph_node *statement)
{
    if (!is_unrolled(statement->dimension_count)) return "NULL";
    return pool_format(out->memory, "%s_%s", verb, loop_owner(model, statement)->symbol);
}

static void emit_term_loop(writer *out, const char *result, const char *verb,
                           const graph_node *statement)
{
    emit_function(out, "static %s %s_%s(const cof_term_work *band)", result, verb,
                  statement->symbol);
    emit_line(out, "%scof_term_%s(band, %ld);", strcmp(result, "void") ? "return " : "", verb,
              statement->dimension_count);
    emit_close(out);
    emit_blank(out);
}

static void emit_loops(writer *out, const graph_model *model)
{
    for (long i = 0; i < model->node_count; i++) {
        const graph_node *statement = &model->nodes[i];
        const long K = statement->dimension_count;
        if (!is_unrolled(K) || loop_owner(model, statement) != statement) continue;
        emit_comment(out, "The loops over columns that load on %ld latent dimension%s.", K,
                     K == 1 ? "" : "s");
        emit_term_loop(out, "void", "inform", statement);
        emit_term_loop(out, "double", "explain", statement);
    }
    if (!is_unrolled(model->dimension_count)) return;
    emit_function(out, "static bool posterior(long rows, double *M, double *x, double *C, "
                       "double *logdet)");
    emit_line(out, "return cof_small_posterior(%ld, rows, M, x, C, logdet);",
              model->dimension_count);
    emit_close(out);
    emit_blank(out);
}

solver_symbols emit_marginal_solver(writer *out, const graph_model *model)
{
    const graph_node *first = model->nodes, *end = first + model->node_count;
    emit_include(out, "runtime/train/marginal/solver.h");
    emit_loops(out, model);
    emit_comment(out, "log p(y) and its gradient, for a run of rows that have the same gaps.");
    emit_function(out, "static cof_status objective(cof_row_run *run)");
    for (const graph_node *statement = first; statement < end; statement++)
        emit_line(out, "COF_TRY(cof_marginal_inform(run, node_%s, %s));", statement->symbol,
                  loop_name(out, model, "inform", statement));
    emit_line(out, "COF_TRY(cof_marginal_infer(run, %s));",
              is_unrolled(model->dimension_count) ? "posterior" : "NULL");
    for (const graph_node *statement = first; statement < end; statement++) {
        emit_comment(out, "%s", statement_text(out->memory, model, statement));
        emit_line(out, "cof_marginal_explain(run, node_%s, %s);", statement->symbol,
                  loop_name(out, model, "explain", statement));
    }
    emit_line(out, "return COF_OK;");
    emit_close(out);
    emit_blank(out);
    emit_line(out, "static const cof_marginal_program program = {objective};");
    emit_blank(out);
    return (solver_symbols){"&cof_marginal_solver", "&program"};
}
