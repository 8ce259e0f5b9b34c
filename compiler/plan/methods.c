#include "compiler/plan/methods.h"

#include <stddef.h>

/* clang-format off */
static const graph_method maps[] = {
    [MAP_LINEAR] = {.symbol = "linear_map", "map/linear/map"},
    [MAP_GP] = {.symbol = "gp_map", "map/gp/gp"},
    [MAP_MLP] = {.symbol = "mlp_map", "map/network/mlp"}};
static const graph_method
    joint_map = {.symbol = "joint_map", "map/linear/joint"},
    paths_map = {.symbol = "paths_map", "map/linear/paths"},
    topics_map = {.symbol = "topics_map", "map/topics/map"},
    distances_map = {.symbol = "distances_map", "map/distances"};

/* The gradient solver's posteriors. */
static const graph_method
    encoded = {"encoder_posterior", "encoder/encoder", .method = "an encoder's output for each row"},
    points = {"point_posterior", "latent/latent", .method = "a point for each row"},
    sequences = {"time_posterior", "latent/latent", .method = "a normal for each sequence"},
    normals = {"gaussian_posterior", "latent/latent", .method = "a diagonal normal for each row"};

/* Its terms. */
static const graph_method
    flat = {.method = "no prior"},
    in_posterior = {.method = "its KL divergence from the process"},
    process = {"time_prior", "latent/latent", .method = "the log density of the process"},
    independent = {"independent_prior", "latent/latent", .method = "the log prior of each dimension"},
    correlated = {"correlated_prior", "latent/latent", .method = "the log prior, with fitted correlations"},
    linear = {"linear_term", "map/linear/term", .method = "the expected log density under its loadings"},
    solvable = {"linear_term", "map/linear/term", "the expected log density under its loadings",
                "with no gaps and no minibatches, the loadings are solved by least squares"},
    paths = {"paths_term", "map/linear/paths", .method = "the expected log density about its parents' paths"},
    network = {"mlp_term", "map/network/mlp", .method = "the log density at the network's output"},
    exact_gp = {"exact_gp_term", "map/gp/gp", "the exact GP's marginal likelihood",
                "with minibatches, that of each minibatch by itself"},
    collapsed_gp = {"gp_term", "map/gp/gp", "the collapsed bound of a sparse GP",
                    "with minibatches, the uncollapsed bound"},
    sampled_gp = {"sampled_gp_term", "map/gp/gp", .method = "the uncollapsed bound of a sparse GP"},
    distances = {"distances_term", "map/distances", .method = "the stress between distances"};

/* The other solvers compute each node themselves. */
static const struct { graph_method latent, view; } built_in[SOLVER_COUNT] = {
    [SOLVER_MARGINAL] = {{.method = "integrated out"},
                         {.method = "loadings and noise at their maximum"}},
    [SOLVER_STRUCTURAL] = {{.method = "integrated out, with any paths and covariances at their maximum"},
                           {.method = "loadings and noise at their maximum"}},
    [SOLVER_VARIATIONAL] = {{.method = "a normal for each row, in closed form"},
                            {.method = "updates of its loadings and of its family's parameters"}},
    [SOLVER_TOPICS] = {{.method = "a Dirichlet for each row"},
                       {.method = "expected counts of each word in each topic"}}};
/* clang-format on */

static const graph_method *gradient_posterior(const graph_latent *latent)
{
    if (latent->encoder) return &encoded;
    if (latent->is_point) return &points;
    return latent->node.family == FAMILY_PROCESS ? &sequences : &normals;
}

static const graph_method *gradient_term(const graph_node *node, const graph_latent *child)
{
    const bool is_gaussian = node->family == FAMILY_GAUSSIAN, is_full = node->noise == NOISE_FULL;
    switch (node->form) {
    case MAP_LINEAR:
        if (child) return &paths;
        return is_gaussian && !is_full && node->loading_prior == LOADINGS_FREE ? &solvable
                                                                               : &linear;
    case MAP_MLP: return &network;
    case MAP_GP:
        if (!is_gaussian) return &sampled_gp;
        return node->inducing == ALL_ROWS ? &exact_gp : &collapsed_gp;
    case MAP_NONE: break;
    }
    if (!child) return &distances;
    if (node->family == FAMILY_FLAT) return &flat;
    if (node->family == FAMILY_PROCESS) return child->is_point ? &process : &in_posterior;
    return is_full ? &correlated : &independent;
}

void choose_methods(graph_model *model)
{
    const bool by_gradient = model->solver == SOLVER_GRADIENT;
    for (long i = 0; i < model->latent_count && by_gradient; i++)
        model->latents[i].posterior = gradient_posterior(&model->latents[i]);
    for (long i = 0; i < node_total(model); i++) {
        graph_node *node = node_at(model, i);
        const graph_latent *child = latent_child(model, node);
        node->map = node->form == MAP_NONE ? NULL : &maps[node->form];
        if (!child && !node->map)
            node->map = node->family == FAMILY_TOPICS ? &topics_map : &distances_map;
        if (child && node->form == MAP_LINEAR) node->map = &paths_map;
        if (model->solver == SOLVER_STRUCTURAL) node->map = child ? NULL : &joint_map;
        if (by_gradient)
            node->term = gradient_term(node, child);
        else
            node->term = child ? &built_in[model->solver].latent : &built_in[model->solver].view;
    }
}
