#include "compiler/plan.h"

#include "compiler/limits.h"
#include "compiler/print.h"
#include "compiler/words.h"

#include <string.h>

/* The first block of a statement that is not a point, or NULL. */
static const graph_latent *uncertain_latent(const graph_model *model, const graph_node *statement)
{
    for (long k = 0; k < statement->dimension_count; k++) {
        const graph_latent *latent = latent_of(model, statement->dimensions[k]);
        if (!latent->is_point) return latent;
    }
    return NULL;
}

static bool is_topic_model(const graph_model *model)
{
    for (long i = 0; i < model->node_count; i++)
        if (model->nodes[i].family == FAMILY_TOPICS) return true;
    return false;
}

static void check_topics(diagnostics *diags, const graph_model *model, const graph_node *statement)
{
    if (statement->family != FAMILY_TOPICS) {
        diag_error(diags, statement->family_span, "'%s' cannot be fitted beside 'topics'",
                   statement->distribution->name);
        diag_help(diags, "model the counts with poisson(linear(x)), which mixes with any view; or, "
                         "for a class, use topics(x, factorise = INPUT)");
        return;
    }
    const graph_latent *latent = &model->latents[0];
    bool is_whole = model->latent_count == 1 && statement->dimension_count == latent->size;
    for (long k = 0; is_whole && k < latent->size; k++) is_whole = statement->dimensions[k] == k;
    if (!is_whole) {
        diag_error(diags, statement->map_span, "all topics come from one whole latent block");
        diag_help(diags, "write topics(%s); 'factorise = INPUT' finds which topics are private",
                  latent->name);
    } else if (latent->prior != PRIOR_DIRICHLET) {
        diag_error(diags, statement->map_span,
                   "topics need shares that sum to 1, but '%s' is not "
                   "dirichlet",
                   latent->name);
        diag_help(diags, "write '%s ~ dirichlet'", latent->name);
    } else if (latent->is_point || latent->encoder) {
        diag_error(diags, latent->infer_span, "topics are fitted by their own variational updates");
        diag_help(diags, "leave out this 'infer'");
    } else if (statement->factorise != model->nodes[0].factorise) {
        diag_error(diags, statement->map_span,
                   "the views share their topics, so they need the same "
                   "'factorise'");
        diag_note(diags, model->nodes[0].map_span, "the first is here");
    }
}

static void check_latent(diagnostics *diags, const graph_latent *latent)
{
    if (latent->prior == PRIOR_DIRICHLET) {
        diag_error(diags, latent->prior_span, "a dirichlet latent can only be used by 'topics'");
        diag_help(diags, "write 'VIEW ~ topics(%s)', or give '%s' a normal prior", latent->name,
                  latent->name);
    } else if (latent->prior == PRIOR_FLAT && !latent->is_point) {
        diag_error(diags, latent->infer_span,
                   "a variational posterior needs a proper prior, but '%s' is flat", latent->name);
        diag_note(diags, latent->prior_span, "its prior is here");
        diag_help(diags, "use 'point' here, or '%s ~ normal'", latent->name);
    } else if (latent->prior == PRIOR_GP && latent->encoder && !latent->is_point) {
        diag_error(
            diags, latent->infer_span,
            "a gp prior ties rows together, but a variational encoder sees one row at a time");
        diag_help(diags, "use 'variational' without an encoder, or point(%s(...))",
                  word_name(WORD_ENCODER, (int)latent->encoder->form));
    }
}

/* The first part of a kernel whose expectations under a normal have no closed form, or NULL. */
static const graph_kernel *intractable_part(const graph_kernel *kernel)
{
    if (kernel->form == KERNEL_SUM) {
        for (long i = 0; i < kernel->operand_count; i++)
            if (intractable_part(&kernel->operands[i])) return &kernel->operands[i];
        return NULL;
    }
    const bool is_closed = kernel->form == KERNEL_RBF || kernel->form == KERNEL_LINEAR ||
                           kernel->form == KERNEL_BIAS || kernel->form == KERNEL_WHITE;
    return is_closed ? NULL : kernel;
}

/* Whether k(x, z) for distinct rows depends on x. */
static bool reads_arguments(const graph_kernel *kernel)
{
    bool reads =
        kernel->operand_count == 0 && kernel->form != KERNEL_BIAS && kernel->form != KERNEL_WHITE;
    for (long i = 0; i < kernel->operand_count; i++) {
        if (kernel->form == KERNEL_PRODUCT && kernel->operands[i].form == KERNEL_WHITE)
            return false;
        reads |= reads_arguments(&kernel->operands[i]);
    }
    return reads;
}

static void check_map_kernel(diagnostics *diags, const graph_kernel *kernel)
{
    if (reads_arguments(kernel)) return;
    diag_error(diags, kernel->span,
               "this kernel ignores its arguments, so the map can learn nothing");
    diag_help(diags, "add one that reads them, as in rbf + %s", kernel_text(diags->memory, kernel));
}

static void check_uncertain_gp(diagnostics *diags, const graph_node *statement,
                               const graph_latent *latent)
{
    const graph_kernel *part = intractable_part(statement->kernel);
    if (part) {
        diag_error(
            diags, part->span,
            "%s has no closed-form expectation under the variational "
            "posterior of '%s'",
            part->form == KERNEL_PRODUCT
                ? "a product of kernels"
                : pool_format(diags->memory, "'%s'", word_name(WORD_KERNEL, (int)part->form)),
            latent->name);
        diag_help(diags,
                  "use a sum of rbf, linear, bias and white, or keep this kernel with "
                  "'infer %s = point'",
                  latent->name);
    }
    if (statement->inducing == ALL_ROWS) {
        diag_error(diags, statement->map_span,
                   "an exact GP needs its arguments as points, but '%s' is variational",
                   latent->name);
        diag_help(diags, "use 'inducing = 50', or add 'infer %s = point'", latent->name);
    } else if (statement->inducing > MAX_VARIATIONAL_INDUCING) {
        diag_error(diags, statement->map_span,
                   "%ld inducing points cost %ld exponentials a row under a variational posterior",
                   statement->inducing, statement->inducing * (statement->inducing + 1) / 2);
        diag_help(diags, "use at most %d (100 is usually enough), or add 'infer %s = point'",
                  MAX_VARIATIONAL_INDUCING, latent->name);
    }
}

static void check_gp(diagnostics *diags, const graph_node *statement, const graph_latent *uncertain)
{
    if (statement->family != FAMILY_GAUSSIAN && statement->inducing == ALL_ROWS) {
        diag_error(diags, statement->family_span,
                   "an exact GP is integrated out, which needs normal noise, not '%s'",
                   statement->distribution->name);
        diag_help(diags, "use 'inducing = 50'");
    }
    if (statement->dimension_count > MAX_GP_DIMENSIONS) {
        diag_error(diags, statement->map_span,
                   "a gp map takes at most %d latent dimensions, not %ld", MAX_GP_DIMENSIONS,
                   statement->dimension_count);
        diag_help(diags, "use fewer, or a linear or mlp map");
    }
    check_map_kernel(diags, statement->kernel);
    if (uncertain) check_uncertain_gp(diags, statement, uncertain);
}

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
            uses |= s->dimensions[k] >= latent->offset &&
                    s->dimensions[k] < latent->offset + latent->size;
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

/* A block can grow until a dimension stays off only if the fit can switch one off. */
static void check_growth(diagnostics *diags, const graph_model *model, const graph_latent *latent)
{
    if (!latent->grows) return;
    bool switches = model->solver == SOLVER_VARIATIONAL && latent->prior == PRIOR_NORMAL;
    for (long i = 0; i < model->node_count; i++)
        switches &=
            model->nodes[i].dimension_count == 0 || model->nodes[i].loading_prior != LOADINGS_FREE;
    if (switches && model->latent_count == 1) return;
    diag_error(diags, latent->span, "the data cannot decide the size of '%s' in this model",
               latent->name);
    diag_help(diags, "give it a size; 'auto' is for a model's only block, with the prior 'normal', "
                     "when every map is linear with 'prior = ard' or 'prior = sparse'");
}

static void check_statement(diagnostics *diags, const graph_model *model,
                            const graph_node *statement)
{
    const graph_latent *uncertain = uncertain_latent(model, statement);
    if (statement->form == MAP_GP) check_gp(diags, statement, uncertain);
    if (statement->family == FAMILY_DISTANCES && uncertain) {
        diag_error(diags, statement->map_span,
                   "distances are kept between points, but '%s' is variational", uncertain->name);
        diag_help(diags, "write '%s ~ flat' and 'infer %s = point'", uncertain->name,
                  uncertain->name);
    }
    if (statement->noise == NOISE_POOLED && model->solver != SOLVER_VARIATIONAL) {
        diag_error(
            diags, statement->family_span,
            "pooled noise needs linear maps and normal latents, without an encoder or points");
        diag_help(diags, "use 'noise = diagonal' or 'noise = isotropic'");
    }
    if (statement->noise != NOISE_FULL) return;
    if (statement->family != FAMILY_GAUSSIAN) {
        diag_error(diags, statement->family_span,
                   "the cells of '%s' are independent, so its noise cannot be full",
                   statement->distribution->name);
        diag_help(diags, "use 'noise = diagonal', and a private latent for what the columns share");
        return;
    }
    const bool is_sparse = statement->loading_prior == LOADINGS_SPARSE;
    if (statement->form != MAP_LINEAR || (is_sparse && model->solver == SOLVER_GRADIENT)) {
        diag_error(diags, statement->family_span, "full noise cannot be fitted with %s",
                   is_sparse ? "sparse loadings in this model" : "a gp or mlp map");
        diag_help(diags, "use 'noise = diagonal', and a private latent for what the columns share");
    }
}

static solver_choice choose_solver(const graph_model *model)
{
    if (is_topic_model(model)) return SOLVER_TOPICS;
    bool needs_updates = false;
    for (long i = 0; i < model->node_count; i++) {
        const graph_node *statement = &model->nodes[i];
        const bool has_dispersion =
            statement->family == FAMILY_CELLS && word_has_option(statement->distribution, "noise");
        if (statement->form != MAP_LINEAR || has_dispersion) return SOLVER_GRADIENT;
        needs_updates |= statement->loading_prior != LOADINGS_FREE ||
                         statement->family != FAMILY_GAUSSIAN || statement->noise == NOISE_POOLED;
    }
    for (long i = 0; i < model->latent_count; i++) {
        const graph_latent *latent = &model->latents[i];
        const bool is_normal = latent->prior == PRIOR_NORMAL || latent->prior == PRIOR_CORRELATED;
        if (!is_normal || latent->is_point || latent->encoder) return SOLVER_GRADIENT;
    }
    return needs_updates ? SOLVER_VARIATIONAL : SOLVER_MARGINAL;
}

/* Distances, and the principal components that maximum likelihood finds under one noise, are
 * defined by the columns' sizes. For them `scale = auto` is one divisor, which keeps those sizes.
 */
static void choose_scaling(graph_model *model, const graph_node *statement)
{
    graph_slot *view = &model->slots[statement->view];
    const bool is_principal =
        model->solver == SOLVER_MARGINAL && statement->noise == NOISE_ISOTROPIC;
    if (view->scaling == SCALE_AUTO && (is_principal || statement->family == FAMILY_DISTANCES))
        view->scaling = SCALE_VIEW;
}

/* The kinds are listed from the strongest claim to the weakest, and a sum is of its weakest. */
static objective_kind weaker(objective_kind a, objective_kind b) { return a > b ? a : b; }

static objective_kind choose_objective(const graph_model *model)
{
    if (model->solver == SOLVER_MARGINAL) return OBJECTIVE_LOGLIK;
    if (model->solver == SOLVER_VARIATIONAL) return OBJECTIVE_ELBO;
    objective_kind kind = OBJECTIVE_LOGLIK;
    for (long i = 0; i < model->latent_count; i++) {
        const graph_latent *latent = &model->latents[i];
        kind = weaker(kind, latent->is_point ? OBJECTIVE_LOGPOSTERIOR : OBJECTIVE_ELBO);
        if (latent->prior == PRIOR_FLAT) kind = OBJECTIVE_LOSS;
    }
    for (long i = 0; i < model->node_count; i++) {
        const graph_node *statement = &model->nodes[i];
        if (statement->inducing != ALL_ROWS || statement->loading_prior != LOADINGS_FREE)
            kind = weaker(kind, OBJECTIVE_ELBO);
        if (statement->factorise != NO_SLOT) kind = weaker(kind, OBJECTIVE_LOGPOSTERIOR);
        if (statement->family == FAMILY_DISTANCES) kind = OBJECTIVE_LOSS;
    }
    return kind;
}

static const char *describe_inference(const graph_model *model)
{
    static const char *const by_solver[] = {
        [SOLVER_MARGINAL] = "maximum likelihood, with the latents integrated out exactly",
        [SOLVER_VARIATIONAL] = "variational Bayes, by coordinate updates",
        [SOLVER_TOPICS] = "collapsed variational updates"};
    static const char *const by_objective[] = {
        [OBJECTIVE_LOGLIK] = "gradient ascent on the likelihood",
        [OBJECTIVE_ELBO] = "gradient ascent on a variational bound",
        [OBJECTIVE_LOGPOSTERIOR] = "gradient ascent on the log posterior of latent points",
        [OBJECTIVE_LOSS] = "gradient descent on a loss"};
    return model->solver == SOLVER_GRADIENT ? by_objective[model->objective]
                                            : by_solver[model->solver];
}

bool plan(diagnostics *diags, graph_model *model)
{
    const long errors = diags->errors;
    for (long i = 0; i < model->latent_count; i++) {
        graph_latent *latent = &model->latents[i];
        if (latent->prior == PRIOR_FLAT && !latent->infer_span.source) latent->is_point = true;
    }
    model->solver = choose_solver(model);
    for (long i = 0; i < model->latent_count; i++) check_growth(diags, model, &model->latents[i]);
    for (long i = 0; i < model->latent_count && model->solver != SOLVER_TOPICS; i++) {
        const graph_encoder *encoder = model->latents[i].encoder;
        check_latent(diags, &model->latents[i]);
        warn_of_memorising(diags, model, &model->latents[i]);
        if (encoder && encoder->kernel) check_map_kernel(diags, encoder->kernel);
    }
    for (long i = 0; i < model->node_count; i++) {
        graph_node *statement = &model->nodes[i];
        choose_scaling(model, statement);
        statement->uncertain = uncertain_latent(model, statement) != NULL;
        (model->solver == SOLVER_TOPICS ? check_topics : check_statement)(diags, model, statement);
    }
    if (diags->errors > errors) return false;
    model->objective = choose_objective(model);
    model->inference = describe_inference(model);
    model->resolved = model_text(diags->memory, model);
    if (strlen(model->resolved) <= MAX_SOURCE_BYTES) return true;
    diag_error(diags, model->span, "the model is too long once unrolled: the limit is %d bytes",
               MAX_SOURCE_BYTES);
    return false;
}
