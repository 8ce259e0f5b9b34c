/* One node's update, and its share of the bound. */
#include "runtime/train/variational/state.h"

cof_status cof_update_view(cof_variational *q, long node_index)
{
    cof_vb_term *v = &q->terms[node_index];
    if (v->groups > 0) cof_vb_weigh_groups(q, v);
    COF_TRY(v->normal ? cof_vb_solve_weights(q, v) : cof_vb_step_columns(q, v));
    cof_vb_summarise(v);
    if (v->prior == COF_LOADINGS_ARD) cof_vb_foresee_alpha(v);
    cof_vb_update_alpha(v);
    if (v->groups > 0) return cof_vb_update_group_noise(q, v);
    return v->normal ? cof_vb_update_noise(q, v) : COF_OK;
}

double cof_view_bound(const cof_variational *q, long node_index)
{
    cof_vb_term *v = &q->terms[node_index];
    double bound = v->data_bound + cof_vb_dispersion_prior(v) - cof_vb_restrain(q, v);
    if (v->prior == COF_LOADINGS_FREE) return bound;
    if (v->prior == COF_LOADINGS_SPARSE) return bound + cof_vb_sparse_bound(v);
    bound += 0.5 * (v->log_det + (double)(v->D * v->K));
    for (long k = 0; k < v->K; k++)
        bound += cof_vb_gamma_bound(v, (double)v->D, v->second[k * v->K + k], v->alpha[k]);
    return bound;
}
