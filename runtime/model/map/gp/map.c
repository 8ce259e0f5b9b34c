#include "runtime/model/map/gp/map.h"

#include "runtime/model/map/gp/gp.h"

static cof_status get_posterior(cof_gp_fitted *self, cof_arena *arena, cof_archive *fit)
{
    const cof_node *node = &self->base.node;
    cof_folder folder = cof_node_folder(node, fit);
    const double *group = NULL;
    self->M = cof_measure(&folder, &COF_INDUCING);
    self->groups = cof_measure(&folder, &COF_GP_EIGENVALUES);
    COF_TRY(cof_load(&folder, &COF_INDUCING, &self->Z));
    if (self->M == 0) return COF_DAMAGED(&folder, &COF_INDUCING);
    COF_TRY(cof_load(&folder, &COF_GP_EIGENVALUES, &self->eigenvalues));
    COF_TRY(cof_load(&folder, &COF_GP_BASIS, &self->basis));
    COF_TRY(cof_load_modelled(arena, &folder, &COF_GP_WEIGHTS, &self->weights));
    COF_TRY(cof_load_modelled(arena, &folder, &COF_GP_GROUP, &group));
    for (long d = 0; d < node->D; d++) {
        self->group[d] = (long)group[d];
        if (self->group[d] >= self->groups) return COF_DAMAGED(&folder, &COF_GP_GROUP);
    }
    return COF_OK;
}

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    const cof_kernel *kernel = node->spec->kernel;
    const cof_folder folder = cof_node_folder(node, fit);
    cof_gp_fitted *self = COF_NEW(arena, cof_gp_fitted, 1);
    double *theta = cof_doubles(arena, cof_kernel_size(kernel, node->K));
    long *group = COF_NEW(arena, long, node->D), *all = COF_NEW(arena, long, node->D);
    COF_TRY(cof_arena_status(arena));
    *self = (cof_gp_fitted){{.kind = &cof_gp_map, .node = *node}, .theta = theta, .group = group};
    *map = &self->base;
    COF_TRY(cof_kernel_get(kernel, node->K, &folder, theta));
    COF_TRY(cof_likelihood_open(arena, node, fit, &self->base.likelihood));
    COF_TRY(get_posterior(self, arena, fit));

    if (!node->spec->family->is_gaussian)
        return cof_node_load(node, arena, fit, &COF_INTERCEPT, &self->intercept);
    if (node->spec->dimension_count == 0) return COF_OK; /* no search will call expect */
    self->complete_form = cof_doubles(arena, self->M * self->M);
    COF_TRY(cof_arena_status(arena));
    for (long d = 0; d < node->D; d++) all[d] = d;
    return cof_gp_add_form(self, arena->context, node->D, all, 1, self->complete_form);
}

const cof_map_kind cof_gp_map = {.name = "gp",
                                 .accuracy = COF_ESTIMATE,
                                 .open = open_map,
                                 .predict = cof_gp_predict,
                                 .expect = cof_gp_expect,
                                 .expand = cof_laplace_expand,
                                 .outcome = cof_marginal_outcome};
