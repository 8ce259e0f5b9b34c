/* Generated code for the gradient solver: the objective, with one call a term. */
#include "compiler/emit/hooks.h"
#include "compiler/print.h"

/* An implementation in the runtime, by its address. */
static const char *kind(writer *out, const char *folder, const char *name)
{
    emit_include(out, pool_format(out->memory, "runtime/model/%s.h", folder));
    return pool_format(out->memory, "&cof_%s", name);
}

const char *posterior_kind(writer *out, const graph_latent *latent)
{
    if (latent->encoder) return kind(out, "encoder/encoder", "encoder_posterior");
    if (latent->is_point) return kind(out, "latent/latent", "point_posterior");
    return kind(out, "latent/latent",
                latent->prior == PRIOR_GP ? "time_posterior" : "gaussian_posterior");
}

static const char *prior_name(const graph_latent *latent)
{
    switch (latent->prior) {
    case PRIOR_NORMAL:
    case PRIOR_LAPLACE:
    case PRIOR_LOGISTIC:
    case PRIOR_GENERALISED_NORMAL: return "independent_prior";
    case PRIOR_CORRELATED: return "correlated_prior";
    case PRIOR_GP: return latent->is_point ? "time_prior" : NULL;
    default: return NULL;
    }
}

const char *prior_kind(writer *out, const graph_latent *latent)
{
    return prior_name(latent) ? kind(out, "latent/latent", prior_name(latent)) : NULL;
}

const char *term_kind(writer *out, const graph_node *statement)
{
    switch (statement->form) {
    case MAP_LINEAR: return kind(out, "map/linear/term", "linear_term");
    case MAP_MLP: return kind(out, "map/network/mlp", "mlp_term");
    case MAP_GP:
        if (statement->family != FAMILY_GAUSSIAN) return kind(out, "map/gp/gp", "sampled_gp_term");
        return kind(out, "map/gp/gp",
                    statement->inducing == ALL_ROWS ? "exact_gp_term" : "gp_term");
    default: return kind(out, "map/distances", "distances_term");
    }
}

const char *map_kind(writer *out, const graph_node *statement)
{
    switch (statement->form) {
    case MAP_LINEAR: return kind(out, "map/linear/map", "linear_map");
    case MAP_MLP: return kind(out, "map/network/mlp", "mlp_map");
    case MAP_GP: return kind(out, "map/gp/gp", "gp_map");
    default: return NULL;
    }
}

solver_symbols emit_gradient_solver(writer *out, const graph_model *model)
{
    emit_include(out, "runtime/train/gradient/gradient.h");
    emit_function(out, "static cof_status objective(cof_pass *pass)");
    for (long i = 0; i < model->latent_count; i++) {
        emit_comment(out, "%s", posterior_text(out->memory, model, &model->latents[i]));
        emit_line(out, "COF_TRY(cof_pass_posterior(pass, latent_%s));", model->latents[i].symbol);
    }
    for (long i = 0; i < model->latent_count; i++) {
        const graph_latent *latent = &model->latents[i];
        const char *prior = prior_text(out->memory, model, latent);
        if (prior_name(latent)) {
            emit_comment(out, "%s", prior);
            emit_line(out, "cof_pass_prior(pass, latent_%s);", latent->symbol);
        } else {
            emit_comment(out, "%s %s.", prior,
                         latent->prior == PRIOR_FLAT ? "adds nothing" : "is in the posterior's KL");
        }
    }
    for (long i = 0; i < model->node_count; i++) {
        emit_comment(out, "%s", statement_text(out->memory, model, &model->nodes[i]));
        emit_line(out, "cof_pass_view(pass, node_%s);", model->nodes[i].symbol);
    }
    emit_line(out, "return cof_pass_sum(pass);");
    emit_close(out);
    emit_blank(out);
    emit_line(out, "static const cof_gradient_program program = {objective};");
    emit_blank(out);
    return (solver_symbols){"&cof_gradient_solver", "&program"};
}
