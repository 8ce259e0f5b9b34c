/* The collapsed bound as a term. Its sums are dZ [M,K], then d_theta. */
#include "runtime/model/map/gp/collapsed.h"

#include "runtime/model/map/gp/gp.h"
#include "runtime/model/map/gp/warps.h"

static cof_status create(const cof_setup *setup, cof_term **term)
{
    if (setup->batch > 0) return cof_uncollapsed_gp_term.create(setup, term);
    cof_collapsed *self = COF_NEW(setup->arena, cof_collapsed, 1);
    COF_TRY(cof_arena_status(setup->arena));
    COF_TRY(cof_hyper_create(&self->hyper, setup));
    COF_TRY(cof_inducing_create(&self->inducing, &self->hyper, setup));
    COF_TRY(cof_gp_check_memory(&self->inducing));
    const cof_columns *columns = &self->hyper.columns;
    const long M = self->inducing.M;
    COF_TRY(cof_bound_init(&self->bound, setup->arena, &self->hyper, columns, M, false));
    const bool ties = setup->uncertain && cof_ties_apply(&self->hyper);
    if (ties) COF_TRY(cof_ties_init(&self->ties, setup->arena, &self->inducing));
    COF_TRY(cof_gp_blocks_new(setup->arena, &self->inducing, columns, setup->uncertain, ties,
                              &self->blocks));
    self->rows = (double)setup->data->total_rows;
    self->base = (cof_term){.statistics = cof_gp_statistics_size(columns, M),
                            .sums = M * setup->node->K + self->hyper.size,
                            .block = COF_PSI_ROWS,
                            .self_contained = true,
                            .gains_from_ties = ties,
                            .points = self->inducing.Z};
    *term = &self->base;
    return COF_OK;
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    cof_collapsed *self = (cof_collapsed *)term;
    COF_TRY(cof_hyper_start(&self->hyper, all, random));
    return cof_inducing_start(&self->inducing, all, random);
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    cof_collapsed *self = (cof_collapsed *)term;
    cof_inducing_rescale(&self->inducing, self->rows, fmax(self->bound.freedom, 1), curvature);
    cof_inducing_precondition(&self->inducing, self->bound.inverse, self->bound.dKuu);
}

static cof_status warps(cof_term *term, const cof_rows *all, const cof_warps *found)
{
    const cof_collapsed *self = (cof_collapsed *)term;
    return cof_gp_warps(&self->inducing, self->bound.inverse, all, found);
}

static cof_status factor_covariance(cof_collapsed *self, cof_bound *bound)
{
    cof_hyper_read(&self->hyper);
    return cof_inducing_factor(&self->inducing, bound->inverse);
}

static cof_status prepare(cof_term *term)
{
    cof_collapsed *self = (cof_collapsed *)term;
    return factor_covariance(self, &self->bound);
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    cof_collapsed *self = (cof_collapsed *)term;
    if (term->gains_from_ties && rows->first == 0) cof_ties_note(&self->ties, rows);
    cof_gp_block_accumulate(&self->blocks[rows->thread], rows, statistics);
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    cof_collapsed *self = (cof_collapsed *)term;
    cof_gp_statistics sums =
        cof_gp_statistics_at(&self->hyper.columns, self->inducing.M, statistics);
    const double *products = sums.Psi2;
    if (self->ties.active) sums.Psi2 = cof_ties_psi2(&self->ties, products);
    COF_TRY(cof_bound_evaluate(&self->bound, &sums, value));
    if (self->ties.active) cof_ties_backprop(&self->ties, products, self->bound.adjoint.Psi2);
    cof_inducing_backprop(&self->inducing, self->bound.dKuu);
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    cof_collapsed *self = (cof_collapsed *)term;
    cof_gp_block_backprop(&self->blocks[rows->thread], rows, &self->bound.adjoint, sums,
                          sums + self->inducing.Z->spec.count);
    if (self->ties.active && rows->first == 0)
        cof_axpy(self->hyper.node.K, 1, self->ties.d_variance, rows->d_variance);
}

static void collect(cof_term *term, const double *sums)
{
    cof_inducing_collect(&((cof_collapsed *)term)->inducing, sums);
}

/* The posterior needs every row and the view's own columns, which training may not have seen
 * together, so it makes a pass of its own. */
static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    cof_collapsed *self = (cof_collapsed *)term;
    const long M = self->inducing.M;
    COF_SCRATCH(scratch, self->hyper.context);
    cof_columns columns;
    cof_bound bound;
    cof_gp_posterior posterior;
    cof_gp_block *blocks = NULL;
    double *statistics = NULL;
    COF_TRY(cof_columns_unreduced(&self->hyper.columns, &scratch, &columns));
    COF_TRY(cof_bound_init(&bound, &scratch, &self->hyper, &columns, M, true));
    COF_TRY(cof_gp_blocks_new(&scratch, &self->inducing, &columns, self->blocks->psi.uncertain,
                              false, &blocks));
    COF_TRY(cof_gp_posterior_init(&posterior, &scratch, &self->hyper, M, self->inducing.Z->value));

    COF_TRY(factor_covariance(self, &bound));
    COF_TRY(cof_gp_blocks_sum(&scratch, blocks, all, &statistics));
    COF_TRY(cof_bound_posterior(&bound, statistics, &posterior));
    posterior.jitter = self->inducing.jitter;
    return cof_gp_publish(&self->hyper, &posterior, fit);
}

const cof_term_kind cof_gp_term = {.create = create,
                                   .start = start,
                                   .rescale = rescale,
                                   .warps = warps,
                                   .prepare = prepare,
                                   .accumulate = accumulate,
                                   .finish = finish,
                                   .backprop = backprop,
                                   .collect = collect,
                                   .publish = publish};
