/* The weights and dispersion of a node that is not normal. Each column moves towards the optimum of
 * the cells' quadratic, which is uphill, and is put back if it went too far. */
#include "runtime/train/variational/rows.h"

typedef struct {
    const cof_variational *q;
    const cof_vb_term *v;
} scoring;

static void score_block(void *closure, int thread, long first, long count, double *fit)
{
    const cof_variational *q = ((const scoring *)closure)->q;
    const cof_vb_term *v = ((const scoring *)closure)->v;
    cof_vb_block *block = cof_vb_block_at(q, thread, first, count);
    const cof_vb_cells *cells = &block->cells[v - q->terms][0];
    cof_vb_block_load(q, block);
    cof_vb_other_cells(q, block, v, cells);
    for (long n = 0; n < count; n++) cof_axpy(v->D, 1, cells->value + n * v->D, fit);
}

/* value [D] = each column's share of the bound, up to what its weights do not change. */
static void value_columns(const cof_vb_term *v, const double *fit, const double *log_odds,
                          double *value)
{
    const long D = v->D;
    cof_copy(D, fit, value);
    cof_vb_add_dispersion_priors(v, value);
    if (v->restraint.penalty) cof_axpy(D, -1, v->restraint.penalty, value);
    if (v->prior == COF_LOADINGS_ARD) cof_axpy(D, 0.5, v->w.log_det, value);
    for (long k = 0; k < v->K && v->prior != COF_LOADINGS_FREE; k++)
        for (long d = 0; d < D; d++)
            value[d] += v->prior == COF_LOADINGS_SPARSE
                            ? cof_vb_sparse_weight_bound(v, k, d, log_odds[k])
                            : -0.5 * v->alpha[k] *
                                  (cof_square(v->w.mean[k * D + d]) +
                                   v->w.covariance[cof_packed_at(k, k) * D + d]);
}

static void shorten_steps(cof_vb_term *v)
{
    const long D = v->D;
    if (cof_sum(D, v->step) == (double)D) return;
    for (long i = 0; i < v->w.entries; i++) {
        double *now = v->w.all + i * D;
        const double *old = v->old_weights + i * D;
        for (long d = 0; d < D; d++) now[d] = v->step[d] * now[d] + (1 - v->step[d]) * old[d];
    }
    if (v->prior == COF_LOADINGS_SPARSE) cof_vb_sparse_moments(v);
    if (v->prior != COF_LOADINGS_ARD) return;
    const cof_gaussians columns = cof_vb_columns(v);
    cof_vb_log_dets(&columns, v->loops->solve_columns, v->column[0]);
}

cof_status cof_vb_step_columns(cof_variational *q, cof_vb_term *v)
{
    cof_vb_restrain(q, v);
    cof_vb_restraint_pull(v);
    cof_vb_dispersion_prior(v);
    if (q->trusts_steps) {
        cof_vb_move_dispersion(v, NULL);
        v->data_bound = cof_sum(v->D, v->fit);
        return cof_vb_solve_weights(q, v);
    }
    const long D = v->D;
    double *before = v->column[1], *after = v->column[2], *fit = v->column[0];
    double *log_odds = v->small[1];
    for (long k = 0; k < v->K && v->prior == COF_LOADINGS_SPARSE; k++)
        log_odds[k] = cof_vb_sparse_odds(v, k);
    value_columns(v, v->fit, log_odds, before);
    cof_copy(v->w.entries * D, v->w.all, v->old_weights);
    cof_copy(v->dispersions, v->dispersion, v->old_dispersion);
    cof_vb_move_dispersion(v, v->step);
    COF_TRY(cof_vb_solve_weights(q, v));
    shorten_steps(v);
    cof_vb_prepare(v);
    cof_vb_reduce(q, D, COF_VB_BLOCK, score_block, &(scoring){q, v}, fit);
    cof_vb_restrain(q, v);
    value_columns(v, fit, log_odds, after);

    for (long first = 0, end = 0; first < D; first = end) {
        end = cof_vb_group_end(v, first);
        const bool kept = cof_vb_no_worse(cof_sum(end - first, after + first),
                                          cof_sum(end - first, before + first));
        for (long d = first; d < end; d++) {
            v->step[d] = cof_vb_next_step(v->step[d], kept);
            if (kept) v->fit[d] = fit[d];
            const long P = v->dispersions / D;
            if (!kept) cof_copy(P, v->old_dispersion + d * P, v->dispersion + d * P);
            for (long i = 0; !kept && i < v->w.entries; i++)
                v->w.all[i * D + d] = v->old_weights[i * D + d];
        }
    }
    v->log_det = cof_sum(D, v->w.log_det);
    v->data_bound = cof_sum(D, v->fit);
    return COF_OK;
}
