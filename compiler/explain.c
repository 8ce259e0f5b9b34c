#include "compiler/plan.h"
#include "compiler/print.h"

#include <string.h>

enum { MAX_PATTERN_COLUMNS = 24 };

static bool takes_dimension(const graph_node *statement, long dimension)
{
    for (long k = 0; k < statement->dimension_count; k++)
        if (statement->dimensions[k] == dimension) return true;
    return false;
}

/* Consecutive dimensions of one block that the same statements take. */
typedef struct {
    long first, count;
    const char *heading;
} dimension_group;

static bool taken_alike(const graph_model *model, long a, long b)
{
    for (long s = 0; s < model->node_count; s++)
        if (takes_dimension(&model->nodes[s], a) != takes_dimension(&model->nodes[s], b))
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
    for (long s = 0; s < model->node_count; s++) {
        const int width = (int)strlen(subject_text(out->memory, model, &model->nodes[s]));
        if (width > margin) margin = width < 40 ? width : 40;
    }
    buffer_add(out, "\nLoading pattern (* depends on, . does not)\n  %*s", margin, "");
    for (long g = 0; g < count; g++) buffer_add(out, "  %s", groups[g].heading);
    for (long s = 0; s < model->node_count; s++) {
        const graph_node *statement = &model->nodes[s];
        buffer_add(out, "\n  %-*.*s", margin, margin, subject_text(out->memory, model, statement));
        for (long g = 0; g < count; g++)
            buffer_add(out, "  %-*s", g + 1 < count ? (int)strlen(groups[g].heading) : 1,
                       takes_dimension(statement, groups[g].first) ? "*" : ".");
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

static const char *view_cost(pool *memory, const graph_model *model, const graph_node *statement)
{
    if (model->solver == SOLVER_TOPICS) return "Q for each cell that is not 0";
    if (statement->family == FAMILY_DISTANCES) return "N^2 Q, after N^2 D once";
    if (statement->form == MAP_MLP) return network_cost(memory, &statement->network, "Q", "D");
    if (statement->form == MAP_GP && statement->inducing == ALL_ROWS) return "N^3 + N^2 (D + Q)";
    if (statement->form == MAP_GP)
        return pool_format(memory, "%s + N M D + M^3, with M = %ld",
                           statement->uncertain ? "N M^2 Q" : "N M (M + Q)", statement->inducing);
    if (statement->noise == NOISE_FULL) return "N D^2 + D^3";
    return statement->family == FAMILY_GAUSSIAN ? "N D Q; with gaps, up to N D Q^2" : "N D Q^2";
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
    if (latent->prior == PRIOR_GP && !is_markov(latent->kernel))
        return "T^3 Q for each sequence of T rows";
    if (encoder && encoder->form == ENCODER_KERNEL_MAP)
        return "N M Q, for M centres, after N M D once";
    if (encoder) return network_cost(memory, &encoder->network, "D", "Q");
    return model->solver == SOLVER_MARGINAL || model->solver == SOLVER_VARIATIONAL ? "N Q^2 + Q^3"
                                                                                   : "N Q";
}

static void add_costs(buffer *out, const graph_model *model)
{
    buffer_add(out, "\nCost of a pass over N rows, with D columns in a view and Q = %ld\n",
               model->dimension_count);
    for (long i = 0; i < model->latent_count; i++)
        buffer_add(out, "  latent %s: %s\n", model->latents[i].name,
                   latent_cost(out->memory, model, &model->latents[i]));
    for (long s = 0; s < model->node_count; s++)
        buffer_add(out, "  view %s: %s\n", subject_text(out->memory, model, &model->nodes[s]),
                   view_cost(out->memory, model, &model->nodes[s]));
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
    buffer_add(&out, "\nInference: %s\nObjective: %s\n", model->inference,
               objectives[model->objective]);
    add_costs(&out, model);
    return buffer_text(&out);
}
