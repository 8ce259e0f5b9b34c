/* Generated code for the variational solver: its inner loops at this model's sizes, the sweep and
 * the bound. Statements that need the same loop share the first one's. Under `latent x[auto]` the
 * loops take their sizes at run time. */
#include "compiler/emit/hooks.h"
#include "compiler/print.h"

#include <string.h>

typedef bool likeness(const graph_node *a, const graph_node *b);

static bool same_slice(const graph_node *a, const graph_node *b)
{
    const size_t bytes = (size_t)a->dimension_count * sizeof *a->dimensions;
    return a->dimension_count == b->dimension_count &&
           (bytes == 0 || memcmp(a->dimensions, b->dimensions, bytes) == 0);
}

/* How many weights a column has, or -1 if that depends on the inputs' tables. */
static long weight_count(const graph_node *statement)
{
    return statement->input_count > 0 ? -1 : statement->dimension_count;
}

static bool same_columns(const graph_node *a, const graph_node *b)
{
    return weight_count(a) == weight_count(b) &&
           (a->loading_prior == LOADINGS_FREE) == (b->loading_prior == LOADINGS_FREE);
}

static const graph_node *first_like(const graph_model *model, const graph_node *statement,
                                    likeness *alike)
{
    const graph_node *first = model->nodes;
    while (!alike(first, statement)) first++;
    return first;
}

static void emit_row_solver(writer *out, const graph_model *model)
{
    emit_comment(out, "Each row's posterior over the latent dimensions, where rows differ.");
    emit_function(out, "static void solve_rows(const cof_gaussians *rows)");
    emit_line(out, "cof_solve_gaussians(rows, %ld, %ld);", model->dimension_count,
              model->dimension_count);
    emit_close(out);
    emit_blank(out);
}

static void emit_slice_loop(writer *out, const char *verb, const graph_node *statement)
{
    const long count = statement->dimension_count;
    emit_function(out, "static void %s_%s(const cof_arguments *x, const cof_gaussians *rows)", verb,
                  statement->symbol);
    emit_line(out, "cof_%s_slice(x, rows, %ld, %s);", verb, count,
              count > 0 ? pool_format(out->memory, "slice_%s", statement->symbol) : "x->slice");
    emit_close(out);
    emit_blank(out);
}

static void emit_slice_loops(writer *out, const graph_model *model, const graph_node *statement)
{
    const long count = statement->dimension_count;
    if (count > 0) {
        emit_comment(out, "Between a row's posterior and a map of %s.",
                     dimensions_text(out->memory, model, count, statement->dimensions));
        emit_line(out, "static const long slice_%s[] = {%s};", statement->symbol,
                  c_longs(out, count, statement->dimensions));
        emit_blank(out);
    }
    emit_slice_loop(out, "send", statement);
    emit_slice_loop(out, "take", statement);
}

static void emit_column_solver(writer *out, const graph_node *statement)
{
    const long count = weight_count(statement);
    const bool is_point = statement->loading_prior == LOADINGS_FREE;
    emit_comment(out, "Each column's %s weights, and its intercept.",
                 is_point ? "best" : "posterior over its");
    emit_function(out, "static void solve_columns_%s(const cof_gaussians *columns)",
                  statement->symbol);
    if (count < 0)
        emit_line(out, "cof_solve_gaussians(columns, columns->size, %s);",
                  is_point ? "0" : "columns->random");
    else
        emit_line(out, "cof_solve_gaussians(columns, %ld + 1, %ld);", count, is_point ? 0 : count);
    emit_close(out);
    emit_blank(out);
}

static void emit_loops_of_any_size(writer *out, const graph_model *model)
{
    emit_function(out, "static void solve_rows(const cof_gaussians *block)");
    emit_line(out, "cof_solve_gaussians(block, block->size, block->random);");
    emit_close(out);
    emit_blank(out);
    static const char *const verbs[] = {"send", "take"};
    for (long i = 0; i < COUNT_OF(verbs); i++) {
        emit_function(out, "static void %s_any(const cof_arguments *x, const cof_gaussians *rows)",
                      verbs[i]);
        emit_line(out, "cof_%s_slice(x, rows, x->latents, x->slice);", verbs[i]);
        emit_close(out);
        emit_blank(out);
    }
    emit_open(out, "static const cof_view_loops loops[] =");
    for (long i = 0; i < model->node_count; i++)
        emit_line(out, "[node_%s] = {send_any, take_any, solve_rows},", model->nodes[i].symbol);
    emit_close_with(out, ";");
    emit_blank(out);
}

static void emit_loops(writer *out, const graph_model *model)
{
    emit_row_solver(out, model);
    for (long i = 0; i < model->node_count; i++) {
        const graph_node *statement = &model->nodes[i];
        if (first_like(model, statement, same_slice) == statement)
            emit_slice_loops(out, model, statement);
        if (first_like(model, statement, same_columns) == statement)
            emit_column_solver(out, statement);
    }
    emit_open(out, "static const cof_view_loops loops[] =");
    for (long i = 0; i < model->node_count; i++) {
        const graph_node *statement = &model->nodes[i];
        const char *slice = first_like(model, statement, same_slice)->symbol;
        emit_line(out, "[node_%s] = {send_%s, take_%s, solve_columns_%s},", statement->symbol,
                  slice, slice, first_like(model, statement, same_columns)->symbol);
    }
    emit_close_with(out, ";");
    emit_blank(out);
}

static void emit_sweep(writer *out, const graph_model *model)
{
    emit_function(out, "static cof_status sweep(cof_variational *q)");
    emit_line(out, "COF_TRY(cof_update_latents(q));");
    for (long i = 0; i < model->node_count; i++) {
        emit_comment(out, "%s", statement_text(out->memory, model, &model->nodes[i]));
        emit_line(out, "COF_TRY(cof_update_view(q, node_%s));", model->nodes[i].symbol);
    }
    emit_line(out, "return %s;", model->dimension_count > 0 ? "cof_update_rotation(q)" : "COF_OK");
    emit_close(out);
    emit_blank(out);
}

static void emit_bound(writer *out, const graph_model *model)
{
    emit_function(out, "static double bound(const cof_variational *q)");
    emit_line(out, "double sum = cof_latents_bound(q);");
    for (long i = 0; i < model->node_count; i++)
        emit_line(out, "sum += cof_view_bound(q, node_%s);", model->nodes[i].symbol);
    emit_line(out, "return sum;");
    emit_close(out);
    emit_blank(out);
}

solver_symbols emit_variational_solver(writer *out, const graph_model *model)
{
    emit_include(out, "runtime/train/variational/solver.h");
    (model_grows(model) ? emit_loops_of_any_size : emit_loops)(out, model);
    emit_sweep(out, model);
    emit_bound(out, model);
    emit_line(out,
              "static const cof_variational_program program = {sweep, bound, solve_rows, loops};");
    emit_blank(out);
    return (solver_symbols){"&cof_variational_solver", "&program"};
}
