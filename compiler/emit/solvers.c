#include "compiler/emit/solvers.h"

#include "compiler/plan/solvers.h"
#include "compiler/print.h"

#include <string.h>

#define TEXT(...) pool_format(out->memory, __VA_ARGS__)

/* With more latents than this, BLAS and LAPACK are quicker than the marginal solver's loops. */
enum { MOST_UNROLLED = 24 };

static void end_function(writer *out, const char *last)
{
    emit_line(out, "%s;", last);
    emit_close(out);
}

/* An instance of one of the runtime's inline loops, whose sizes are constants in its `call`. It is
 * emitted once, however many nodes ask for it. Gives its name. */
static const char *instance(writer *out, const char *result, const char *verb,
                            const char *parameters, const char *call)
{
    long same_verb = 0;
    for (long i = 0; i < out->instance_count; i++) {
        if (strcmp(out->instances[i].call, call) == 0) return out->instances[i].name;
        same_verb += strncmp(out->instances[i].name, verb, strlen(verb)) == 0;
    }
    const char *name = same_verb > 0 ? TEXT("%s_%ld", verb, same_verb + 1) : verb;
    *POOL_PUSH(out->memory, out->instances, out->instance_count) = (struct instance){name, call};
    emit_function(out, "static %s %s(%s)", result, name, parameters);
    end_function(out, TEXT("%s%s", strcmp(result, "void") == 0 ? "" : "return ", call));
    return name;
}

/* A node's call, under its `~`. */
static void emit_call(writer *out, const graph_model *model, const graph_node *node,
                      const char *call)
{
    emit_comment(out, "%s", node_text(out->memory, model, node));
    if (call) emit_line(out, "%s;", call);
}

static bool is_unrolled(long size) { return size > 0 && size <= MOST_UNROLLED; }

static const char *column_loop(writer *out, const char *result, const char *verb,
                               const graph_node *node)
{
    if (!is_unrolled(node->dimension_count)) return "NULL";
    return instance(out, result, verb, "const cof_term_work *term",
                    TEXT("cof_term_%s(term, %ld)", verb, node->dimension_count));
}

/* Each of these gives the members of its solver's program. */
static const char *emit_marginal(writer *out, const graph_model *model)
{
    const long Q = model->dimension_count;
    const graph_node *first = model->nodes, *end = first + model->node_count;
    for (const graph_node *node = first; node < end; node++) {
        column_loop(out, "void", "inform", node);
        column_loop(out, "double", "explain", node);
    }
    if (is_unrolled(Q))
        instance(out, "bool", "posterior",
                 "long rows, double *M, double *x, double *C, double *logdet",
                 TEXT("cof_small_posterior(%ld, rows, M, x, C, logdet)", Q));
    emit_comment(out, "log p(y) and its gradient, for a run of rows that have the same gaps.");
    emit_function(out, "static cof_status objective(cof_row_run *run)");
    for (const graph_node *node = first; node < end; node++)
        emit_line(out, "COF_TRY(cof_marginal_inform(run, node_%s, %s));", node->symbol,
                  column_loop(out, "void", "inform", node));
    for (long i = 0; i < model->latent_count; i++) emit_call(out, model, node_at(model, i), NULL);
    emit_line(out, "COF_TRY(cof_marginal_infer(run, %s));", is_unrolled(Q) ? "posterior" : "NULL");
    for (const graph_node *node = first; node < end; node++)
        emit_call(out, model, node,
                  TEXT("cof_marginal_explain(run, node_%s, %s)", node->symbol,
                       column_loop(out, "double", "explain", node)));
    end_function(out, "return COF_OK");
    return "objective";
}

/* Between a row's posterior and a node's parents. A block that grows has its sizes at run time. */
static const char *slice_loop(writer *out, const graph_model *model, const char *verb,
                              const graph_node *node)
{
    const long K = node->dimension_count;
    const char *slice = model_grows(model) ? "x->latents, x->slice"
                        : K == 0
                            ? "0, x->slice"
                            : TEXT("%ld, (const long[]){%s}", K, c_longs(out, K, node->dimensions));
    return instance(out, "void", verb, "const cof_arguments *x, const cof_gaussians *rows",
                    TEXT("cof_%s(x, rows, %s)", verb, slice));
}

/* `sizes` are how many unknowns each has, and how many of those are random. */
static const char *gaussian_loop(writer *out, const graph_model *model, const char *verb,
                                 const char *sizes)
{
    return instance(out, "void", verb, "const cof_gaussians *each",
                    TEXT("cof_solve_gaussians(each, %s)",
                         model_grows(model) ? "each->size, each->random" : sizes));
}

/* Each column's weights and intercept. How many weights the inputs add depends on their tables. */
static const char *weight_loop(writer *out, const graph_model *model, const graph_node *node)
{
    const long K = node->dimension_count;
    const bool is_point = node->loading_prior == LOADINGS_FREE;
    return gaussian_loop(out, model, "solve_columns",
                         node->input_count > 0
                             ? TEXT("each->size, %s", is_point ? "0" : "each->random")
                             : TEXT("%ld + 1, %ld", K, is_point ? 0 : K));
}

static const char *emit_variational(writer *out, const graph_model *model)
{
    const long Q = model->dimension_count;
    const graph_node *nodes = model->nodes;
    const char *rows = gaussian_loop(out, model, "solve_rows", TEXT("%ld, %ld", Q, Q));
    const char **loops = POOL_NEW(out->memory, const char *, model->node_count);
    for (long i = 0; i < model->node_count; i++) {
        const char *send = slice_loop(out, model, "send_slice", &nodes[i]);
        const char *take = slice_loop(out, model, "take_slice", &nodes[i]);
        loops[i] = TEXT("{%s, %s, %s}", send, take, weight_loop(out, model, &nodes[i]));
    }
    emit_open(out, "static const cof_view_loops loops[] =");
    for (long i = 0; i < model->node_count; i++)
        emit_line(out, "[node_%s] = %s,", nodes[i].symbol, loops[i]);
    emit_close_with(out, ";");

    emit_function(out, "static cof_status sweep(cof_variational *q)");
    for (long i = 0; i < model->latent_count; i++) emit_call(out, model, node_at(model, i), NULL);
    emit_line(out, "COF_TRY(cof_update_latents(q));");
    for (long i = 0; i < model->node_count; i++) emit_call(out, model, &nodes[i], NULL);
    emit_line(out, "COF_TRY(cof_update_views(q));");
    end_function(out, Q > 0 ? "return cof_update_rotation(q)" : "return COF_OK");

    emit_function(out, "static double bound(const cof_variational *q)");
    emit_line(out, "double sum = cof_latents_bound(q);");
    for (long i = 0; i < model->node_count; i++)
        emit_line(out, "sum += cof_view_bound(q, node_%s);", nodes[i].symbol);
    end_function(out, "return sum");
    return TEXT("sweep, bound, %s, loops", rows);
}

static const char *emit_gradient(writer *out, const graph_model *model)
{
    emit_function(out, "static cof_status objective(cof_pass *pass)");
    for (long i = 0; i < model->latent_count; i++) {
        emit_comment(out, "%s", posterior_text(out->memory, model, &model->latents[i]));
        emit_line(out, "COF_TRY(cof_pass_posterior(pass, latent_%s));", model->latents[i].symbol);
    }
    for (long i = 0; i < node_total(model); i++) {
        const graph_node *node = node_at(model, i);
        const char *call = node->latent == NO_LATENT
                               ? TEXT("cof_pass_view(pass, node_%s)", node->symbol)
                               : TEXT("cof_pass_prior(pass, latent_%s)", node->symbol);
        emit_call(out, model, node, node->term->symbol ? call : NULL);
    }
    end_function(out, "return cof_pass_sum(pass)");
    return "objective";
}

static const char *emit_topics(writer *out, const graph_model *model)
{
    const long Q = model->dimension_count;
    for (long i = 0; i < node_total(model); i++) emit_call(out, model, node_at(model, i), NULL);
    instance(out, "void", "share_out", "const cof_words *words",
             TEXT("cof_words_share_out(words, %ld)", Q));
    instance(out, "void", "count_in", "const cof_words *words, double *counts",
             TEXT("cof_words_count_in(words, %ld, counts)", Q));
    return "share_out, count_in";
}

void emit_program(writer *out, const graph_model *model)
{
    static const struct {
        const char *header;
        const char *(*emit)(writer *out, const graph_model *model);
    } emitters[SOLVER_COUNT] = {[SOLVER_MARGINAL] = {"solver", emit_marginal},
                                [SOLVER_STRUCTURAL] = {"solver", NULL},
                                [SOLVER_VARIATIONAL] = {"solver", emit_variational},
                                [SOLVER_GRADIENT] = {"gradient", emit_gradient},
                                [SOLVER_TOPICS] = {"solver", emit_topics}};
    const char *name = solvers[model->solver].name;
    emit_include(out, TEXT("runtime/train/%s/%s.h", name, emitters[model->solver].header));
    if (!emitters[model->solver].emit) return; /* its work is all dense algebra */
    const char *members = emitters[model->solver].emit(out, model);
    emit_line(out, "static const cof_%s_program program = {%s};", name, members);
    emit_blank(out);
}
