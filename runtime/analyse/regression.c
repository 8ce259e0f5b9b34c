#include "runtime/analyse/regression.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/prior.h"

bool cof_fit_is_regression(const cof_fit *fit)
{
    const cof_model *model = fit->model;
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++)
        if (l->encoder || cof_priors[l->prior].accuracy != COF_EXACT) return false;
    for (long s = 0; s < model->node_count; s++) {
        if (!fit->maps[s] || !fit->maps[s]->kind->evidence) return false;
        const cof_slot_coding *view = &fit->coding.of[model->nodes[s].view];
        if (view->missing_cells > 0 || view->observed_rows < fit->rows) return false;
    }
    return model->slot_count == cof_view_count(model);
}

/* Of the shift of a training row, the share x sum_d Var(w_d) / noise_d is its own pull on the
 * loadings. Those that are points have the variance of least squares. */
static double own_pull(const cof_fit *fit, const cof_map *map, long k)
{
    const double *variance = map->weights.variance;
    if (!variance) return (double)map->node.D / (double)fit->rows;
    double sum = 0;
    for (long d = 0; d < map->node.D; d++)
        sum += variance[d * map->node.K + k] / map->likelihood.dispersion[d];
    return sum;
}

/* Adds the node's share to its view's shifts and precision. */
static cof_status add_node(const cof_regression *self, const cof_map *map, const long *left_out)
{
    const cof_fit *fit = self->fit;
    COF_SCRATCH(scratch, fit->context);
    const long N = self->rows->rows, Q = fit->model->dimension_count;
    const long D = map->node.D, K = map->node.K, view = map->node.spec->view;
    const double *full = map->likelihood.noise_covariance;
    double *gain = cof_copy_doubles(&scratch, map->weights.loadings, D * K);
    double *root = cof_copy_doubles(&scratch, full, full ? D * D : 0);
    double *own = cof_doubles(&scratch, N * K), *shift = self->shift + view * N * Q;
    const cof_evidence evidence = {self->precision + view * Q * Q, cof_doubles(&scratch, Q),
                                   cof_doubles(&scratch, 1), .partial = &(bool){true}};
    cof_data first;
    COF_TRY(cof_batch_of(&scratch, self->rows, 0, 1, COF_NONE, &first));
    COF_TRY(map->kind->evidence(map, fit->context, &first, &evidence));
    if (full && !cof_cholesky(D, root))
        return COF_FAIL_NUMERIC(fit->context, "the noise of view '%s' is singular", map->node.view);
    if (full) cof_cholesky_solve(D, K, root, gain);
    for (long d = 0; !full && d < D; d++)
        cof_scale(K, 1 / map->likelihood.dispersion[d], gain + d * K);
    cof_gemm(COF_N, COF_N, N, K, D, 1, cof_node_block(&map->node, self->rows)->values, gain, 0,
             own);
    for (long k = 0; k < K; k++) {
        const long q = map->node.spec->dimensions[k];
        const double pull = left_out ? own_pull(fit, map, k) : 0;
        for (long n = 0; n < N; n++)
            shift[n * Q + q] +=
                own[n * K + k] - (left_out ? pull * fit->mean[left_out[n] * Q + q] : 0);
    }
    return COF_OK;
}

cof_status cof_regression_open(cof_arena *arena, const cof_fit *fit, const cof_data *rows,
                               const long *left_out, cof_regression *made)
{
    const long V = cof_view_count(fit->model), Q = fit->model->dimension_count;
    *made = (cof_regression){fit, rows, cof_doubles(arena, (V + 1) * Q * Q),
                             cof_doubles(arena, V * rows->rows * Q)};
    cof_static_prior prior;
    COF_TRY(cof_static_prior_of(arena, fit, &prior));
    cof_copy(Q * Q, prior.precision, made->precision + V * Q * Q);
    for (long s = 0; s < fit->model->node_count; s++)
        if (fit->maps[s]->node.D > 0) COF_TRY(add_node(made, fit->maps[s], left_out));
    return COF_OK;
}

/* Sets the posterior's precision [Q,Q], and the centred shifts [rows,Q]. */
static void gather_given(const cof_regression *self, const bool *given, double *precision,
                         double *shift, double *mean /* [Q] zeros */)
{
    const long V = cof_view_count(self->fit->model), Q = self->fit->model->dimension_count;
    const long N = self->rows->rows;
    cof_copy(Q * Q, self->precision + V * Q * Q, precision);
    for (long view = 0; view < V; view++) {
        if (!given[view]) continue;
        cof_axpy(Q * Q, 1, self->precision + view * Q * Q, precision);
        cof_axpy(N * Q, 1, self->shift + view * N * Q, shift);
    }
    for (long n = 0; n < N; n++) cof_axpy(Q, 1 / (double)N, shift + n * Q, mean);
    for (long n = 0; n < N; n++) cof_axpy(Q, -1, mean, shift + n * Q);
}

/* A column is predicted as b's from the shifts s, which gains 2 b'Cov(s, y) - b'Cov(s) b. */
cof_status cof_regression_gain(const cof_regression *self, const bool *given, const bool *used,
                               const cof_map *map, double *gain)
{
    const cof_fit *fit = self->fit;
    COF_SCRATCH(scratch, fit->context);
    const long N = self->rows->rows;
    const long Q = fit->model->dimension_count, D = map->node.D, K = map->node.K;
    double *square = cof_doubles(&scratch, Q * Q), *shift = cof_doubles(&scratch, N * Q);
    double *slopes = cof_doubles(&scratch, Q * D), *worth = cof_doubles(&scratch, Q * D);
    double *mean = cof_doubles(&scratch, Q);
    COF_TRY(cof_arena_status(&scratch));
    gather_given(self, given, square, shift, mean);
    for (long k = 0; k < K; k++) {
        const long q = map->node.spec->dimensions[k];
        for (long d = 0; used[q] && d < D; d++)
            slopes[q * D + d] = map->weights.loadings[d * K + k];
    }
    if (!cof_cholesky(Q, square))
        return COF_FAIL_NUMERIC(fit->context, "the latents' posterior is singular");
    cof_cholesky_solve(Q, D, square, slopes);
    cof_syrk(COF_T, Q, N, 1 / (double)N, shift, 0, square);
    cof_gemm(COF_T, COF_N, Q, D, N, 2 / (double)N, shift,
             cof_node_block(&map->node, self->rows)->values, 0, worth);
    cof_gemm(COF_N, COF_N, Q, D, Q, -1, square, slopes, 1, worth);
    cof_fill(D, 0, gain);
    for (long q = 0; q < Q; q++)
        for (long d = 0; d < D; d++) gain[d] += slopes[q * D + d] * worth[q * D + d];
    return COF_OK;
}
