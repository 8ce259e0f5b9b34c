#include "compiler/plan/plan.h"

#include "compiler/limits.h"
#include "compiler/plan/methods.h"
#include "compiler/plan/solvers.h"
#include "compiler/print.h"

#include <string.h>

/* A network can tell the training rows apart, and so learn by heart a view that it does not read.
 */
static void warn_of_memorising(diagnostics *diags, const graph_model *model,
                               const graph_latent *latent)
{
    const graph_encoder *encoder = latent->encoder;
    if (!encoder || encoder->form != ENCODER_MLP || encoder->corrupt > 0) return;
    for (const graph_node *s = model->nodes; s < model->nodes + model->node_count; s++) {
        bool uses = false, is_read = false;
        for (long k = 0; k < s->dimension_count; k++)
            uses |= latent_holds(latent, s->dimensions[k]);
        for (long i = 0; i < encoder->view_count; i++) is_read |= encoder->views[i] == s->view;
        if (!uses || is_read) continue;
        diag_warning(diags, encoder->span,
                     "this network does not read view '%s', so it may learn that view's training "
                     "rows by heart and predict new ones badly",
                     model->slots[s->view].name);
        diag_help(diags, "add 'corrupt = 0.1', or let it read that view too");
        return;
    }
}

/* Whether some node takes a part of the block, but not all. */
static bool is_sliced(const graph_model *model, const graph_latent *latent)
{
    for (long i = 0; i < node_total(model); i++) {
        const graph_node *node = node_at(model, i);
        long taken = 0;
        for (long k = 0; k < node->dimension_count; k++)
            taken += latent_holds(latent, node->dimensions[k]);
        if (taken > 0 && taken < latent->size) return true;
    }
    return false;
}

/* With no zeros, loadings W and correlations L L' give the likelihood that L' W gives with none. */
static void warn_of_idle_correlations(diagnostics *diags, const graph_model *model,
                                      const graph_latent *latent)
{
    if (model->solver != SOLVER_MARGINAL || latent->node.noise != NOISE_FULL) return;
    if (latent->size == 1 || is_sliced(model, latent)) return;
    diag_warning(diags, latent->node.family_span,
                 "every map takes all of '%s', so any correlations fit the data equally well",
                 latent->name);
    diag_help(diags,
              "give columns their own factors, as in linear(%s[1]); or write 'normal', and "
              "fit with --rotate oblimin",
              latent->name);
}

/* Distances, and the principal components that maximum likelihood finds under one noise, are
 * defined by the columns' sizes. For them `scale = auto` is one divisor, which keeps those sizes.
 */
static void choose_scaling(graph_model *model, const graph_node *node)
{
    graph_slot *view = &model->slots[node->view];
    const bool is_principal = by_likelihood(model) && node->noise == NOISE_ISOTROPIC;
    if (view->scaling == SCALE_AUTO && (is_principal || node->family == FAMILY_DISTANCES))
        view->scaling = SCALE_VIEW;
}

/* The kinds are listed from the strongest claim to the weakest, and a sum is of its weakest. */
static objective_kind weaker(objective_kind a, objective_kind b) { return a > b ? a : b; }

static objective_kind choose_objective(const graph_model *model)
{
    if (by_likelihood(model)) return OBJECTIVE_LOGLIK;
    if (model->solver == SOLVER_VARIATIONAL) return OBJECTIVE_ELBO;
    objective_kind kind = OBJECTIVE_LOGLIK;
    for (long i = 0; i < model->latent_count; i++) {
        const graph_latent *latent = &model->latents[i];
        kind = weaker(kind, latent->is_point ? OBJECTIVE_LOGPOSTERIOR : OBJECTIVE_ELBO);
        if (latent->node.family == FAMILY_FLAT) kind = OBJECTIVE_LOSS;
    }
    for (long i = 0; i < model->node_count; i++) {
        const graph_node *node = &model->nodes[i];
        if (node->inducing != ALL_ROWS || node->loading_prior != LOADINGS_FREE)
            kind = weaker(kind, OBJECTIVE_ELBO);
        if (node->factorise != NO_SLOT || node->pooled_weights)
            kind = weaker(kind, OBJECTIVE_LOGPOSTERIOR);
        if (node->family == FAMILY_DISTANCES) kind = OBJECTIVE_LOSS;
    }
    return kind;
}

static const char *describe_inference(const graph_model *model)
{
    static const char *const by_objective[] = {
        [OBJECTIVE_LOGLIK] = "gradient ascent on the likelihood",
        [OBJECTIVE_ELBO] = "gradient ascent on a variational bound",
        [OBJECTIVE_LOGPOSTERIOR] = "gradient ascent on the log posterior of latent points",
        [OBJECTIVE_LOSS] = "gradient descent on a loss"};
    const char *own = solvers[model->solver].inference;
    return own ? own : by_objective[model->objective];
}

bool plan(diagnostics *diags, graph_model *model)
{
    for (long i = 0; i < model->latent_count; i++) {
        graph_latent *latent = &model->latents[i];
        if (latent->node.family == FAMILY_FLAT && !latent->infer_span.source)
            latent->is_point = true;
        warn_of_memorising(diags, model, latent);
    }
    if (!choose_solver(diags, model)) return false;
    for (long i = 0; i < node_total(model); i++)
        node_at(model, i)->uncertain = uncertain_parent(model, node_at(model, i)) != NULL;
    for (long i = 0; i < model->node_count; i++) choose_scaling(model, &model->nodes[i]);
    for (long i = 0; i < model->latent_count; i++)
        warn_of_idle_correlations(diags, model, &model->latents[i]);
    choose_methods(model);
    model->objective = choose_objective(model);
    model->inference = describe_inference(model);
    model->resolved = model_text(diags->memory, model);
    if (strlen(model->resolved) <= MAX_SOURCE_BYTES) return true;
    diag_error(diags, model->span, "the model is too long once unrolled: the limit is %d bytes",
               MAX_SOURCE_BYTES);
    return false;
}
