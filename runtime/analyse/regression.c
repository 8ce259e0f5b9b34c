#include "runtime/analyse/regression.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/posterior.h"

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

/* shift [rows,Q] += Y R^-1 W. */
static cof_status add_shifts(const cof_regression *self, const cof_map *map, double *shift)
{
    const cof_fit *fit = self->fit;
    const double *Y = cof_node_block(&map->node, self->given)->values;
    if (!Y) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    const long N = self->given->rows, Q = fit->model->dimension_count;
    const long D = map->node.D, K = map->node.K;
    const double *full = map->likelihood.noise_covariance;
    double *gain = cof_copy_doubles(&scratch, map->weights.loadings, D * K);
    double *root = cof_copy_doubles(&scratch, full, full ? D * D : 0);
    double *own = cof_doubles(&scratch, N * K);
    COF_TRY(cof_arena_status(&scratch));
    if (full && !cof_cholesky(D, root))
        return COF_FAIL_NUMERIC(fit->context, "the noise of view '%s' is singular", map->node.view);
    if (full) cof_cholesky_solve(D, K, root, gain);
    for (long d = 0; !full && d < D; d++)
        cof_scale(K, 1 / map->likelihood.dispersion[d], gain + d * K);
    cof_gemm(COF_N, COF_N, N, K, D, 1, Y, gain, 0, own);
    for (long k = 0; k < K; k++) {
        const long q = map->node.spec->dimensions[k];
        const double pull = self->row ? own_pull(fit, map, k) : 0;
        for (long n = 0; n < N; n++)
            shift[n * Q + q] +=
                own[n * K + k] - (self->row ? pull * fit->mean[self->row[n] * Q + q] : 0);
    }
    return COF_OK;
}

cof_status cof_regression_predict(const cof_regression *self, long count,
                                  const cof_map *const *maps, double *mean)
{
    const cof_fit *fit = self->fit;
    COF_SCRATCH(scratch, fit->context);
    const long N = self->given->rows, Q = fit->model->dimension_count;
    long W = 0;
    for (long p = 0; p < count; p++) W += maps[p]->node.D;
    double *shift = cof_doubles(&scratch, N * Q), *loadings = cof_doubles(&scratch, W * Q);
    double *slopes = cof_doubles(&scratch, W * Q);
    cof_data first;
    cof_inference inference;
    cof_row_posterior posterior;
    COF_TRY(cof_batch_of(&scratch, self->given, 0, 1, COF_NONE, &first));
    COF_TRY(cof_inference_open(&scratch, fit, &first, &inference));
    COF_TRY(cof_infer_rows(&scratch, &inference, &first, false, &posterior));
    for (long s = 0; s < fit->model->node_count; s++)
        COF_TRY(add_shifts(self, fit->maps[s], shift));

    for (long p = 0, j = 0; p < count; p++)
        for (long d = 0, K = maps[p]->node.K; d < maps[p]->node.D; d++, j++)
            for (long k = 0; k < K; k++) {
                const long q = maps[p]->node.spec->dimensions[k];
                if (self->used[q]) loadings[j * Q + q] = maps[p]->weights.loadings[d * K + k];
            }
    cof_gemm(COF_N, COF_N, W, Q, Q, 1, loadings, posterior.covariance, 0, slopes);
    cof_gemm(COF_N, COF_T, N, W, Q, 1, shift, slopes, 0, mean);
    return COF_OK;
}
