#include "compiler/plan/plan.h"
#include "compiler/plan/solvers.h"
#include "compiler/print.h"

#include <string.h>

enum { MAX_PATTERN_COLUMNS = 24 };

static bool takes_dimension(const graph_node *node, long dimension)
{
    for (long k = 0; k < node->dimension_count; k++)
        if (node->dimensions[k] == dimension) return true;
    return false;
}

/* Consecutive dimensions of one block that the same nodes take. */
typedef struct {
    long first, count;
    const char *heading;
} dimension_group;

static bool taken_alike(const graph_model *model, long a, long b)
{
    for (long s = 0; s < node_total(model); s++)
        if (takes_dimension(node_at(model, s), a) != takes_dimension(node_at(model, s), b))
            return false;
    return latent_of(model, a) == latent_of(model, b);
}

/* Stops at one more than MAX_PATTERN_COLUMNS. */
static long group_dimensions(pool *memory, const graph_model *model, dimension_group *groups)
{
    long *all = POOL_NEW(memory, long, model->dimension_count), count = 0;
    for (long q = 0; q < model->dimension_count; q++) all[q] = q;
    for (long q = 0, end = 1; q < model->dimension_count && count <= MAX_PATTERN_COLUMNS;
         q = end++) {
        while (end < model->dimension_count && taken_alike(model, q, end)) end++;
        const graph_latent *latent = latent_of(model, q);
        groups[count++] =
            (dimension_group){q, end - q,
                              end - q == latent->size && latent->size > 1
                                  ? pool_format(memory, "%s[1..%ld]", latent->name, latent->size)
                                  : dimensions_text(memory, model, end - q, all + q)};
    }
    return count;
}

static void add_pattern(buffer *out, const graph_model *model)
{
    dimension_group groups[MAX_PATTERN_COLUMNS + 1];
    const long count = group_dimensions(out->memory, model, groups);
    if (count == 0 || count > MAX_PATTERN_COLUMNS) return;
    int margin = 0;
    for (long s = 0; s < node_total(model); s++) {
        if (is_root(node_at(model, s))) continue;
        const int width = (int)strlen(child_text(out->memory, model, node_at(model, s)));
        if (width > margin) margin = width < 40 ? width : 40;
    }
    buffer_add(out, "\nLoading pattern (* depends on, . does not)\n  %*s", margin, "");
    for (long g = 0; g < count; g++) buffer_add(out, "  %s", groups[g].heading);
    for (long s = 0; s < node_total(model); s++) {
        const graph_node *node = node_at(model, s);
        if (is_root(node)) continue;
        buffer_add(out, "\n  %-*.*s", margin, margin, child_text(out->memory, model, node));
        for (long g = 0; g < count; g++)
            buffer_add(out, "  %-*s", g + 1 < count ? (int)strlen(groups[g].heading) : 1,
                       takes_dimension(node, groups[g].first) ? "*" : ".");
    }
    buffer_add(out, "\n");
}

/* Multiply-adds a row, from `in` columns to `out`. */
static const char *network_cost(pool *memory, const graph_network *network, const char *in,
                                const char *out)
{
    if (network->depth == 0) return "N D Q";
    long inner = 0;
    for (long i = 1; i < network->depth; i++) inner += network->widths[i - 1] * network->widths[i];
    return pool_format(memory, "N (%ld %s + %s%ld %s)", network->widths[0], in,
                       inner > 0 ? pool_format(memory, "%ld + ", inner) : "",
                       network->widths[network->depth - 1], out);
}

static const char *view_cost(pool *memory, const graph_model *model, const graph_node *node)
{
    if (model->solver == SOLVER_TOPICS) return "Q for each cell that is not 0";
    if (node->family == FAMILY_DISTANCES) return "N^2 Q, after N^2 D once";
    if (node->form == MAP_MLP) return network_cost(memory, &node->network, "Q", "D");
    if (node->form == MAP_GP && node->inducing == ALL_ROWS) return "N^3 + N^2 (D + Q)";
    if (node->form == MAP_GP)
        return pool_format(memory, "%s + N M D + M^3, with M = %ld",
                           node->uncertain ? "N M^2 Q" : "N M (M + Q)", node->inducing);
    if (node->noise == NOISE_FULL) return "N D^2 + D^3";
    return node->family == FAMILY_GAUSSIAN ? "N D Q; with gaps, up to N D Q^2" : "N D Q^2";
}

static bool is_markov(const graph_kernel *kernel)
{
    for (long i = 0; i < kernel->operand_count; i++)
        if (!is_markov(&kernel->operands[i])) return false;
    return kernel->form == KERNEL_SUM || kernel->form == KERNEL_MATERN32 ||
           kernel->form == KERNEL_MATERN52 || kernel->form == KERNEL_WHITE ||
           kernel->form == KERNEL_BIAS;
}

static const char *latent_cost(pool *memory, const graph_model *model, const graph_latent *latent)
{
    const graph_encoder *encoder = latent->encoder;
    if (latent->node.form == MAP_GP) return view_cost(memory, model, &latent->node);
    if (latent->node.family == FAMILY_PROCESS && !is_markov(latent->node.kernel))
        return "T^3 Q for each sequence of T rows";
    if (encoder && encoder->form == ENCODER_KERNEL_MAP)
        return "N M Q, for M centres, after N M D once";
    if (encoder) return network_cost(memory, &encoder->network, "D", "Q");
    return model->solver == SOLVER_MARGINAL || model->solver == SOLVER_VARIATIONAL ? "N Q^2 + Q^3"
                                                                                   : "N Q";
}

static void add_costs(buffer *out, const graph_model *model)
{
    if (model->solver == SOLVER_STRUCTURAL) {
        buffer_add(out, "\nCost of a step, with D columns in all and p parameters\n"
                        "  p^3 + D^3 in each group; with gaps, N D^2 more\n");
        return;
    }
    buffer_add(out, "\nCost of a pass over N rows, with D columns in a view and Q = %ld\n",
               model->dimension_count);
    for (long i = 0; i < model->latent_count; i++)
        buffer_add(out, "  latent %s: %s\n", model->latents[i].name,
                   latent_cost(out->memory, model, &model->latents[i]));
    for (long s = 0; s < model->node_count; s++)
        buffer_add(out, "  view %s: %s\n", child_text(out->memory, model, &model->nodes[s]),
                   view_cost(out->memory, model, &model->nodes[s]));
}

static void add_solver(buffer *out, const graph_model *model)
{
    const solver_entry *solver = &solvers[model->solver];
    buffer_add(out, "\nSolver: %s\n", solver->name);
    for (long i = 0; i < model->solver; i++) {
        const graph_refusal *own = &model->refusals[i];
        if (i == SOLVER_STRUCTURAL && strcmp(own->reason, own[-1].reason) == 0) continue;
        buffer_add(out, "  %s declines %s: %s\n", solvers[i].name,
                   child_text(out->memory, model, own->node), own->reason);
    }
    const char *batches = solver->batches;
    for (long i = 0; i < model->latent_count; i++)
        if (model->latents[i].node.family == FAMILY_PROCESS)
            batches = "is refused: a gp prior ties rows together";
        else if (model->latents[i].node.map)
            batches = "is refused: a latent with parents is fitted to all rows at once";
    buffer_add(out, "  --batch %s\n", batches);
}

static void add_nodes(buffer *out, const graph_model *model)
{
    buffer_add(out, "\nNodes\n");
    for (long i = 0; i < node_total(model); i++) {
        const graph_node *node = node_at(model, i);
        const graph_latent *latent = latent_child(model, node);
        buffer_add(out, "  %s %s: ", latent ? "latent" : "view",
                   child_text(out->memory, model, node));
        if (latent && latent->posterior) buffer_add(out, "%s; ", latent->posterior->method);
        buffer_add(out, "%s\n", node->term->method);
        if (node->term->twin && !(latent && node->form == MAP_GP))
            buffer_add(out, "    %s\n", node->term->twin);
    }
}

/* How the latents of a new row are found where no encoder gives them. */
static const char *row_inference(const graph_model *model, bool is_curved)
{
    if (model->solver == SOLVER_STRUCTURAL)
        return "the joint normal of a row's latents and cells, in its group, given those it has";
    if (model->dimension_count == 0) return "each map is taken at a new row's inputs";
    if (model->solver == SOLVER_TOPICS)
        return "a new row's shares come from the same updates, with the topics fixed";
    if (is_curved)
        return "a mixture over exemplars, which are training rows: each is weighed and corrected\n"
               "    by a new row's cells, with settings calibrated after training";
    for (long i = 0; i < model->node_count; i++)
        if (model->nodes[i].map)
            return "a normal posterior of a new row's latents, given its cells, passes through the "
                   "maps";
    return NULL;
}

static void add_predictions(buffer *out, const graph_model *model)
{
    bool is_curved = false;
    for (const graph_node *node = model->nodes; node < model->nodes + model->node_count; node++)
        is_curved |=
            node->form != MAP_NONE && node->form != MAP_LINEAR && node->dimension_count > 0;
    for (long i = 0; i < model->latent_count; i++)
        is_curved |= model->latents[i].node.form == MAP_GP;
    const char *usual = row_inference(model, is_curved);
    buffer_add(out, "\nPredictions\n");
    if (usual) buffer_add(out, "  %s\n", usual);
    for (long i = 0; i < node_total(model); i++) {
        const graph_node *node = node_at(model, i);
        const graph_latent *latent = latent_child(model, node);
        const char *child = child_text(out->memory, model, node);
        if (latent && latent->encoder)
            buffer_add(out,
                       "  latent %s: from its encoder, for a row with the views that it reads\n",
                       child);
        if (node->family == FAMILY_PROCESS)
            buffer_add(
                out, "  latent %s: the rows of a sequence inform one another, by %s\n", child,
                is_curved ? "HMM smoothing where that predicts better" : "expectation propagation");
        if (node->family == FAMILY_DISTANCES)
            buffer_add(out, "  view %s: cannot be predicted, as it has no map\n", child);
    }
}

const char *explain(pool *memory, const graph_model *model)
{
    static const char *const objectives[] = {
        [OBJECTIVE_LOGLIK] = "loglik, the log-likelihood (higher is better)",
        [OBJECTIVE_ELBO] = "elbo, a lower bound on the log evidence (higher is better)",
        [OBJECTIVE_LOGPOSTERIOR] = "logposterior, the log posterior density (higher is better)",
        [OBJECTIVE_LOSS] = "loss (lower is better)"};
    buffer out = {.memory = memory};
    buffer_add(&out, "%s", model->resolved);
    add_pattern(&out, model);
    add_solver(&out, model);
    buffer_add(&out, "Inference: %s\nObjective: %s\n", model->inference,
               objectives[model->objective]);
    add_nodes(&out, model);
    add_predictions(&out, model);
    add_costs(&out, model);
    return buffer_text(&out);
}
