#include "runtime/train/factors/kinds.h"

#include "runtime/model/map/map.h"
#include "runtime/train/factors/factors.h"

bool cof_correlate_lists(const cof_correlate *correlate, long dimension)
{
    for (long k = 0; k < correlate->dimension_count; k++)
        if (correlate->dimensions[k] == dimension) return true;
    return false;
}

bool cof_dimension_within(const cof_model *model, long inner, long outer)
{
    for (long i = 0; i < model->correlate_count; i++)
        if (cof_correlate_lists(&model->correlates[i], inner) &&
            !cof_correlate_lists(&model->correlates[i], outer))
            return false;
    for (long s = 0; s < cof_node_total(model); s++) {
        const cof_node_spec *spec = cof_node_at(model, s);
        if (cof_node_takes(spec, inner) && !cof_node_takes(spec, outer)) return false;
    }
    return true;
}

long cof_list_kind(const cof_model *model, long first, long *members)
{
    const cof_latent *latent = cof_latent_of(model, first);
    long size = 0;
    for (long q = latent->offset; q < latent->offset + latent->size; q++) {
        if (!cof_same_nodes(model, first, q)) continue;
        if (q < first) return 0;
        members[size++] = q;
    }
    return size;
}

bool cof_dimension_moves(const cof_model *model, long dimension)
{
    const cof_latent *latent = cof_latent_of(model, dimension);
    if (latent->encoder || cof_priors[latent->prior].is_timed) return false;
    if (latent->node.map && !latent->node.map->turns) return false;
    for (long s = 0; s < cof_node_total(model); s++) {
        const cof_node_spec *spec = cof_node_at(model, s);
        if (spec->map && !spec->map->turns && cof_node_takes(spec, dimension)) return false;
    }
    return true;
}

/* Why a dimension's orientation is not free, or NULL if it is. */
static const char *what_fixes(const cof_model *model, long dimension)
{
    const cof_prior prior = cof_latent_of(model, dimension)->prior;
    if (!cof_dimension_moves(model, dimension))
        return "only latents under linear maps, with no encoder or time prior, can be rotated";
    if (model->objective == COF_ELBO && cof_latent_of(model, dimension)->node.by != COF_NONE)
        return "the latents' variances in each group already fix their orientation";
    if (prior != COF_PRIOR_NORMAL && prior != COF_PRIOR_CORRELATED && prior != COF_PRIOR_FLAT)
        return "the latents' prior already fixes their orientation";
    for (long s = 0; s < cof_node_total(model); s++) {
        const cof_node_spec *spec = cof_node_at(model, s);
        if (spec->loading_prior != COF_LOADINGS_FREE &&
            (cof_node_takes(spec, dimension) || spec == &cof_latent_of(model, dimension)->node))
            return "the prior on the loadings already fixes their orientation";
    }
    return NULL;
}

bool cof_dimension_rotates(const cof_model *model, long dimension)
{
    return !what_fixes(model, dimension);
}

bool cof_model_rotates(const cof_model *model)
{
    for (long q = 0; q < model->dimension_count; q++)
        for (long other = cof_latent_of(model, q)->offset; other < q; other++)
            if (cof_dimension_rotates(model, q) && cof_same_nodes(model, q, other)) return true;
    return false;
}

cof_status cof_factors_check(cof_context *context, const cof_model *model, cof_rotation rotation)
{
    if (rotation == COF_ROTATE_NONE || cof_model_rotates(model)) return COF_OK;
    const char *reason = "no two dimensions of a latent block load on the same columns";
    for (long q = 0; q < model->dimension_count; q++) {
        const char *fixed = what_fixes(model, q);
        if (fixed) reason = fixed;
    }
    return COF_FAIL_USAGE(context, "model '%s' leaves nothing to rotate: %s; drop --rotate",
                          model->name, reason);
}
