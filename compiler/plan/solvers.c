#include "compiler/plan/solvers.h"

#include "compiler/limits.h"
#include "compiler/print.h"
#include "compiler/words.h"

/* One solver's look at a model. */
struct review {
    pool *memory;
    const graph_model *model;
    diagnostics *diags; /* NULL while the solver is only being asked */
    const char *reason; /* the first that it gave */
};

PRINTF_LIKE(3) static void decline(review *r, span place, const char *format, ...)
{
    FORMAT_ARGUMENTS(reason, r->memory);
    if (!r->reason) r->reason = reason;
    if (r->diags) diag_error(r->diags, place, "%s", reason);
}

/* What to write instead. The solvers that can be the nearest give this after each reason. */
PRINTF_LIKE(2) static void instead(review *r, const char *format, ...)
{
    if (!r->diags) return;
    FORMAT_ARGUMENTS(help, r->memory);
    diag_help(r->diags, "%s", help);
}

static void see_also(review *r, span place, const char *note)
{
    if (r->diags) diag_note(r->diags, place, "%s", note);
}

const graph_latent *uncertain_parent(const graph_model *model, const graph_node *node)
{
    for (long k = 0; k < node->dimension_count; k++) {
        const graph_latent *latent = latent_of(model, node->dimensions[k]);
        if (!latent->is_point) return latent;
    }
    return NULL;
}

static void decline_growth(review *r, const graph_latent *latent)
{
    decline(r, latent->span, "the data cannot decide the size of '%s' in this model", latent->name);
    instead(r, "give it a size; 'auto' is for a model's only block, with the prior 'normal', when "
               "every map is linear with 'prior = ard' or 'prior = sparse'");
}

/* Whether a `correlate` lists some of the node's child; one that lists its view may. */
static const graph_correlate *correlate_of(const graph_model *model, const graph_node *node)
{
    const graph_latent *latent = latent_child(model, node);
    for (const graph_correlate *each = model->correlates;
         each < model->correlates + model->correlate_count; each++) {
        for (long k = 0; latent && k < each->dimension_count; k++)
            if (latent_holds(latent, each->dimensions[k])) return each;
        for (long i = 0; i < each->list_count; i++)
            if (each->lists[i].view == node->view) return each;
    }
    return NULL;
}

static void decline_parents(review *r, const graph_node *node)
{
    if (node->latent == NO_LATENT || node->form == MAP_NONE) return;
    decline(r, node->map_span, "latent '%s' cannot have parents in this model",
            child_text(r->memory, r->model, node));
    instead(r, "put its parents beside it in the views' maps");
}

static void only_by_likelihood(review *r, span place, const char *what, const char *otherwise)
{
    decline(r, place, "%s is fitted only by maximum likelihood", what);
    instead(r, "make every '~' normal and every map linear, with no 'prior' and no 'infer'; or %s",
            otherwise);
}

static void decline_grouped_maps(review *r, const graph_node *node)
{
    if (node->map_by != NO_SLOT)
        only_by_likelihood(r, node->family_span, "'by' in a map",
                           "make that input an argument of the map, for a mean in each group");
    else if (node->by != NO_SLOT && node->noise == NOISE_FULL)
        only_by_likelihood(
            r, node->family_span, "a covariance matrix for each group",
            "give each group variances alone, without 'correlated' or 'noise = full'");
}

static void decline_groups(review *r, const graph_node *node)
{
    decline_grouped_maps(r, node);
    if (r->reason || node->by == NO_SLOT || node->family == FAMILY_PROCESS) return;
    decline(r, node->family_span, "variances cannot differ between groups in this model");
    instead(r,
            "that needs linear maps and normal latents, without 'student', an encoder or points; "
            "or put that input in the map, for a mean in each group");
}

static void decline_correlate(review *r, const graph_node *node)
{
    const graph_correlate *each = correlate_of(r->model, node);
    if (!each) return;
    only_by_likelihood(r, each->span, "'correlate'",
                       node->latent == NO_LATENT ? "give those columns a latent of their own"
                                                 : "make them one block, with normal(correlated)");
}

/* What the marginal and variational solvers both need: a normal posterior in closed form. */
static void linear_declines(review *r, const graph_node *node)
{
    const graph_latent *latent = latent_child(r->model, node);
    if (node->form != MAP_LINEAR && !is_root(node))
        decline(r, node->map_span, "it needs a linear map");
    else if (latent && node->family != FAMILY_GAUSSIAN)
        decline(r, node->family_span, "it needs a normal prior");
    else if (latent && (latent->is_point || latent->encoder))
        decline(r, latent->infer_span, "it finds each row's posterior itself, with no %s",
                latent->encoder ? "encoder" : "points");
}

static void likelihood_declines(review *r, const graph_node *node)
{
    const graph_latent *latent = latent_child(r->model, node);
    linear_declines(r, node);
    if (node->family != FAMILY_GAUSSIAN)
        decline(r, node->family_span, "it integrates latents out only under normal noise");
    if (node->loading_prior != LOADINGS_FREE || node->noise == NOISE_POOLED)
        decline(r, node->map_span, "maximum likelihood has no prior on %s",
                node->loading_prior != LOADINGS_FREE ? "loadings" : "noise");
    if (latent && latent->grows) decline_growth(r, latent);
}

/* Its cost is linear in the columns, as their noises are independent from one node to the next. */
static void marginal_declines(review *r, const graph_node *node)
{
    likelihood_declines(r, node);
    if (node->latent != NO_LATENT && !is_root(node))
        decline(r, node->map_span, "its latents have no parents");
    if (node->by != NO_SLOT || node->map_by != NO_SLOT)
        decline(r, node->family_span, "it has no groups");
    if (correlate_of(r->model, node)) decline(r, node->span, "it has no 'correlate'");
}

/* A block can grow until a dimension stays off only if every map can switch one off. */
static bool can_grow(const graph_model *model, const graph_latent *latent)
{
    for (const graph_node *node = model->nodes; node < model->nodes + model->node_count; node++)
        if (node->dimension_count > 0 && node->loading_prior == LOADINGS_FREE) return false;
    return model->latent_count == 1 && latent->node.noise != NOISE_FULL;
}

static void variational_declines(review *r, const graph_node *node)
{
    const graph_latent *latent = latent_child(r->model, node);
    linear_declines(r, node);
    decline_parents(r, node);
    decline_grouped_maps(r, node);
    decline_correlate(r, node);
    if (node->family == FAMILY_CELLS && word_has_option(node->distribution, "noise"))
        decline(r, node->family_span, "it has no update for the noise of '%s'",
                node->distribution->name);
    if (latent && latent->grows && !can_grow(r->model, latent)) decline_growth(r, latent);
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

static void review_kernel(review *r, const graph_kernel *kernel)
{
    if (reads_arguments(kernel)) return;
    decline(r, kernel->span, "this kernel ignores its arguments, so the map can learn nothing");
    instead(r, "add one that reads them, as in rbf + %s", kernel_text(r->memory, kernel));
}

static void review_uncertain_gp(review *r, const graph_node *node, const graph_latent *latent)
{
    const graph_kernel *part = intractable_part(node->kernel);
    if (part) {
        decline(r, part->span,
                "%s has no closed-form expectation under the variational "
                "posterior of '%s'",
                part->form == KERNEL_PRODUCT
                    ? "a product of kernels"
                    : pool_format(r->memory, "'%s'", word_name(WORD_KERNEL, (int)part->form)),
                latent->name);
        instead(r,
                "use a sum of rbf, linear, bias and white, or keep this kernel with "
                "'infer %s = point'",
                latent->name);
    }
    if (node->inducing == ALL_ROWS) {
        decline(r, node->map_span,
                "an exact GP needs its arguments as points, but '%s' is variational", latent->name);
        instead(r, "use 'inducing = 50', or add 'infer %s = point'", latent->name);
    } else if (node->inducing > MAX_VARIATIONAL_INDUCING) {
        decline(r, node->map_span,
                "%ld inducing points cost %ld exponentials a row under a variational posterior",
                node->inducing, node->inducing * (node->inducing + 1) / 2);
        instead(r, "use at most %d (100 is usually enough), or add 'infer %s = point'",
                MAX_VARIATIONAL_INDUCING, latent->name);
    }
}

static void review_gp(review *r, const graph_node *node, const graph_latent *uncertain)
{
    if (node->family != FAMILY_GAUSSIAN && node->inducing == ALL_ROWS) {
        decline(r, node->family_span,
                "an exact GP is integrated out, which needs normal noise, not '%s'",
                node->distribution->name);
        instead(r, "use 'inducing = 50'");
    }
    if (node->dimension_count > MAX_GP_DIMENSIONS) {
        decline(r, node->map_span, "a gp map takes at most %d latent dimensions, not %ld",
                MAX_GP_DIMENSIONS, node->dimension_count);
        instead(r, "use fewer, or a linear or mlp map");
    }
    review_kernel(r, node->kernel);
    if (uncertain) review_uncertain_gp(r, node, uncertain);
}

static void review_posterior(review *r, const graph_latent *latent)
{
    const graph_node *node = &latent->node;
    const graph_encoder *encoder = latent->encoder;
    if (latent->grows) decline_growth(r, latent);
    if (encoder && encoder->kernel) review_kernel(r, encoder->kernel);
    if (node->family == FAMILY_DIRICHLET) {
        decline(r, node->family_span, "a dirichlet latent can only be used by 'topics'");
        instead(r, "write 'VIEW ~ topics(%s)', or give '%s' a normal prior", latent->name,
                latent->name);
    } else if (node->family == FAMILY_FLAT && !latent->is_point) {
        decline(r, latent->infer_span,
                "a variational posterior needs a proper prior, but '%s' is flat", latent->name);
        see_also(r, node->family_span, "its prior is here");
        instead(r, "use 'point' here, or '%s ~ normal'", latent->name);
    } else if (node->family == FAMILY_PROCESS && encoder && !latent->is_point) {
        decline(r, latent->infer_span,
                "a gp prior ties rows together, but a variational encoder sees one row at a time");
        instead(r, "use 'variational' without an encoder, or point(%s(...))",
                word_name(WORD_ENCODER, (int)encoder->form));
    }
}

static void review_noise(review *r, const graph_node *node)
{
    if (node->noise == NOISE_POOLED) {
        decline(r, node->family_span,
                "pooled noise needs linear maps and normal latents, without 'student', an encoder "
                "or points");
        instead(r, "use 'noise = diagonal' or 'noise = isotropic'");
    }
    if (node->noise != NOISE_FULL) return;
    if (node->family != FAMILY_GAUSSIAN)
        decline(r, node->family_span,
                "the cells of '%s' are independent, so its noise cannot be full",
                node->distribution->name);
    else if (node->form == MAP_GP || node->form == MAP_MLP)
        decline(r, node->family_span, "full noise cannot be fitted with a gp or mlp map");
    else
        return;
    instead(r, "use 'noise = diagonal', and a private latent for what the columns share");
}

/* A latent's term takes a child that has variances: the collapsed bound, or linear paths. */
static void review_layer(review *r, const graph_latent *latent)
{
    const graph_node *node = &latent->node;
    if (node->form == MAP_MLP) {
        decline(r, node->map_span, "the parents of latent '%s' need a linear or a gp map",
                latent->name);
        instead(r, "use gp for a curved one; or put its parents beside it in the views' maps");
    } else if (latent->is_point || latent->encoder) {
        decline(r, latent->infer_span, "'%s' has parents, so each row needs a normal of its own",
                latent->name);
        instead(r, "leave out 'infer %s'", latent->name);
    } else if (node->form == MAP_GP && node->inducing == ALL_ROWS) {
        decline(r, node->map_span, "the map of latent '%s' cannot be an exact GP", latent->name);
        instead(r, "use 'inducing = 50'");
    }
}

static void gradient_declines(review *r, const graph_node *node)
{
    const graph_latent *latent = latent_child(r->model, node);
    const graph_latent *uncertain = uncertain_parent(r->model, node);
    if (latent && !is_root(node)) review_layer(r, latent);
    decline_groups(r, node);
    decline_correlate(r, node);
    if (latent) review_posterior(r, latent);
    if (node->form == MAP_GP) review_gp(r, node, uncertain);
    if (node->family == FAMILY_TOPICS) decline(r, node->family_span, "it has no term for topics");
    if (node->family == FAMILY_DISTANCES && uncertain) {
        decline(r, node->map_span, "distances are kept between points, but '%s' is variational",
                uncertain->name);
        instead(r, "write '%s ~ flat' and 'infer %s = point'", uncertain->name, uncertain->name);
    }
    review_noise(r, node);
}

/* A latent is judged by the views that use it. */
static void topics_declines(review *r, const graph_node *node)
{
    const graph_model *model = r->model;
    const graph_latent *child = latent_child(model, node);
    decline_parents(r, node);
    decline_groups(r, node);
    decline_correlate(r, node);
    if (child && child->grows) decline_growth(r, child);
    if (child) return;
    if (node->family != FAMILY_TOPICS) {
        decline(r, node->family_span, "'%s' cannot be fitted beside 'topics'",
                node->distribution->name);
        instead(r, "model the counts with poisson(linear(x)), which mixes with any view; or, "
                   "for a class, use topics(x, factorise = INPUT)");
        return;
    }
    const graph_latent *latent = model->latents;
    if (!latent) return; /* the checker refuses topics of no latent */
    bool is_whole = model->latent_count == 1 && node->dimension_count == latent->size;
    for (long k = 0; is_whole && k < latent->size; k++) is_whole = node->dimensions[k] == k;
    if (!is_whole) {
        decline(r, node->map_span, "all topics come from one whole latent block");
        instead(r, "write topics(%s); 'factorise = INPUT' finds which topics are private",
                latent->name);
    } else if (latent->node.family != FAMILY_DIRICHLET) {
        decline(r, node->map_span, "topics need shares that sum to 1, but '%s' is not dirichlet",
                latent->name);
        instead(r, "write '%s ~ dirichlet'", latent->name);
    } else if (latent->is_point || latent->encoder) {
        decline(r, latent->infer_span, "topics are fitted by their own variational updates");
        instead(r, "leave out this 'infer'");
    } else if (node->factorise != model->nodes[0].factorise) {
        decline(r, node->map_span,
                "the views share their topics, so they need the same 'factorise'");
        see_also(r, model->nodes[0].map_span, "the first is here");
        instead(r, "give both the same input, or leave it out of both");
    }
}

const solver_entry solvers[SOLVER_COUNT] = {
    [SOLVER_MARGINAL] = {"marginal", marginal_declines,
                         "maximum likelihood, with the latents integrated out exactly",
                         "is refused: it uses all rows at once"},
    [SOLVER_STRUCTURAL] = {"structural", likelihood_declines,
                           "maximum likelihood of the whole path model, by Fisher scoring",
                           "is refused: it uses all rows at once"},
    [SOLVER_VARIATIONAL] = {"variational", variational_declines,
                            "variational Bayes, by coordinate updates",
                            "streams the rows, for stochastic updates of the same bound"},
    [SOLVER_GRADIENT] = {"gradient", gradient_declines, NULL, "takes Adam steps on minibatches"},
    [SOLVER_TOPICS] = {"topics", topics_declines, "collapsed variational updates",
                       "is refused: a sweep costs only the cells that are not 0"}};

/* The first node that the solver declines; with `diags`, it reports them all. */
static graph_refusal ask(pool *memory, diagnostics *diags, const graph_model *model, long solver)
{
    graph_refusal first = {0};
    for (long i = 0; i < node_total(model) && (diags || !first.node); i++) {
        review r = {memory, model, diags, NULL};
        solvers[solver].declines(&r, node_at(model, i));
        if (r.reason && !first.node) first = (graph_refusal){node_at(model, i), r.reason};
    }
    return first;
}

bool choose_solver(diagnostics *diags, graph_model *model)
{
    for (long solver = 0; solver < SOLVER_COUNT; solver++) {
        model->solver = (solver_choice)solver;
        model->refusals[solver] = ask(diags->memory, NULL, model, solver);
        if (!model->refusals[solver].node) return true;
    }
    /* The gradient solver is the most general, but only one solver knows topics. */
    solver_choice nearest = SOLVER_GRADIENT;
    for (long i = 0; i < model->node_count; i++)
        if (model->nodes[i].family == FAMILY_TOPICS) nearest = SOLVER_TOPICS;
    ask(diags->memory, diags, model, nearest);
    return false;
}
