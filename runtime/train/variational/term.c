/* The nodes' updates, and each one's share of the bound. */
#include "runtime/train/variational/state.h"

/* Of K^2 D over the nodes: some tens of microseconds, which waking a thread costs. */
static const double WORTH_THREADS = 1e5;

static cof_status update_view(cof_variational *q, cof_vb_term *v)
{
    if (v->groups > 0) cof_vb_weigh_groups(q, v);
    COF_TRY(v->normal ? cof_vb_solve_weights(q, v) : cof_vb_step_columns(q, v));
    cof_vb_summarise(v);
    if (v->prior == COF_LOADINGS_ARD) cof_vb_foresee_alpha(v);
    cof_vb_update_alpha(v);
    if (v->groups > 0) return cof_vb_update_group_noise(q, v);
    return v->normal ? cof_vb_update_noise(q, v) : COF_OK;
}

/* Such an update touches only its own node, and its products are too small for BLAS's threads. */
static bool works_alone(const cof_vb_term *v) { return v->normal && !v->full_noise; }

cof_status cof_update_views(cof_variational *q)
{
    double work = 0, largest = 0;
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        if (!works_alone(v)) COF_TRY(update_view(q, v));
        const double own = works_alone(v) ? (double)(v->size * v->size * v->D) : 0;
        work += own, largest = fmax(largest, own);
    }
    cof_status status = COF_OK;
#pragma omp parallel for schedule(dynamic, 1) if (work - largest > fmax(WORTH_THREADS, work / 8))
    for (long s = 0; s < q->term_count; s++) {
        const cof_status own = works_alone(&q->terms[s]) ? update_view(q, &q->terms[s]) : COF_OK;
        if (own == COF_OK) continue;
#pragma omp critical(cof_vb_failure)
        status = own;
    }
    return status;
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
