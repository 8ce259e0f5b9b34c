/* Writes the posterior to a fit. */
#include "runtime/model/map/linear/map.h"
#include "runtime/model/resize.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/factors/kinds.h"
#include "runtime/train/variational/rows.h"

/* Sets scale [Q] to each dimension's prior standard deviation, and writes the correlations. */
static cof_status put_correlations(const cof_variational *q, double *scale, cof_archive *fit)
{
    const long Q = q->Q;
    double *covariance = q->small[0];
    cof_copy(Q * Q, q->omega, covariance);
    if (!cof_invert_spd(Q, covariance, NULL))
        return COF_FAIL_NUMERIC(q->context, "the latents' correlations became singular");
    for (long k = 0; k < Q; k++) scale[k] = sqrt(covariance[k * Q + k]);
    for (long b = 0; b < q->model->latent_count; b++) {
        const cof_latent *latent = &q->model->latents[b];
        if (latent->prior != COF_PRIOR_CORRELATED) continue;
        const long n = latent->size;
        const cof_folder folder = cof_latent_folder(latent, fit);
        double *correlation = cof_save_zeros(&folder, &COF_CORRELATION);
        for (long i = 0; correlation && i < n * n; i++) {
            const long j = latent->offset + i / n, k = latent->offset + i % n;
            correlation[i] = j == k ? 1 : covariance[j * Q + k] / (scale[j] * scale[k]);
        }
    }
    return COF_OK;
}

static cof_status put_noise(const cof_variational *q, const cof_vb_term *v, cof_archive *fit)
{
    const long D = v->D;
    double *noise = v->full_noise ? v->large[0] : v->column[0];
    if (v->full_noise) {
        cof_copy(D * D, v->lambda, noise);
        if (!cof_invert_spd(D, noise, NULL)) return cof_vb_broke(q, v, "noise covariance");
    } else {
        for (long d = 0; d < D; d++) noise[d] = 1 / v->tau[d];
    }
    cof_dispersion_put(&v->node, fit, noise);
    const cof_folder folder = cof_node_folder(&v->node, fit);
    if (cof_vb_pools(v) == 1) cof_save_number(&folder, &COF_NOISE_SHAPE, v->pool[0]);
    return COF_OK;
}

/* variance [D,K] of each weight. */
static void marginal_variances(const cof_vb_term *v, double *variance)
{
    const long D = v->D;
    cof_vb_variances(v, v->work);
    if (!v->full_noise) {
        cof_transpose(v->K, D, v->work, variance);
        return;
    }
    for (long i = 0; i < D * D; i++) v->large[0][i] = cof_square(v->axes[i]);
    cof_gemm(COF_T, COF_T, D, v->K, D, 1, v->large[0], v->work, 0, variance);
}

/* The dimensions that a fit holds. */
typedef struct {
    const cof_model *model; /* with as many */
    long *kept;             /* [its Q] */
    double *scale;          /* [Q] each one's prior standard deviation */
} selection;

/* One dead dimension is kept, to show that there was room for more. */
static cof_status select_dimensions(cof_arena *arena, const cof_variational *q, selection *shown)
{
    *shown = (selection){.kept = COF_NEW(arena, long, q->Q), .scale = cof_doubles(arena, q->Q)};
    COF_TRY(cof_arena_status(arena));
    long count = 0, dead = 0;
    for (long k = 0; k < q->Q; k++)
        if (!cof_vb_is_dead(q, k) || dead++ == 0) shown->kept[count++] = k;
    return cof_model_resize(arena, q->model, count, &shown->model);
}

/* The doubt [K,K] of the shown arguments; see cof_linear_weights. */
static const double *doubt_of(const cof_vb_term *v, const selection *shown, long latents)
{
    const long K = latents + v->K - v->latents;
    double *whole = v->small[0], *own = v->small[1];
    cof_vb_sum_covariances(v, v->tau, whole);
    for (long i = 0; i < K; i++)
        for (long j = 0; j < K; j++) {
            const long a = i < latents ? shown->kept[i] : i + v->K - K;
            const long b = j < latents ? shown->kept[j] : j + v->K - K;
            own[i * K + j] = whole[a * v->K + b] * (i < latents ? shown->scale[v->at[a]] : 1) *
                             (j < latents ? shown->scale[v->at[b]] : 1);
        }
    if (!cof_cholesky(K, own)) return NULL;
    cof_transpose(K, K, own, whole);
    return whole;
}

static cof_status put_view(const cof_variational *q, const cof_vb_term *v, const selection *shown,
                           cof_archive *fit)
{
    COF_SCRATCH(scratch, q->context);
    const cof_node node = cof_node_of(shown->model, v->node.coding, v - q->terms);
    const long D = v->D, K = node.K, latents = node.spec->dimension_count;
    double *loadings = cof_doubles(&scratch, D * K), *variance = cof_doubles(&scratch, D * K);
    double *inclusion = cof_doubles(&scratch, D * K), *precision = cof_doubles(&scratch, K);
    double *marginal = cof_doubles(&scratch, D * v->K);
    COF_TRY(cof_arena_status(&scratch));
    const bool has_prior = v->prior != COF_LOADINGS_FREE, sparse = v->prior == COF_LOADINGS_SPARSE;
    marginal_variances(v, marginal);
    for (long j = 0; j < K; j++) {
        const long k = j < latents ? shown->kept[j] : j + v->K - K;
        const double factor = j < latents ? shown->scale[v->at[k]] : 1;
        precision[j] = v->alpha[k] / (factor * factor);
        for (long d = 0; d < D; d++) {
            loadings[d * K + j] = factor * v->w.mean[k * D + d];
            variance[d * K + j] = marginal[d * v->K + k] * (factor * factor);
            if (sparse && v->off[k] == 0) inclusion[d * K + j] = v->w.inclusion[k * D + d];
        }
    }
    const cof_linear_weights weights = {loadings, v->w.mean + v->K * D, has_prior ? variance : NULL,
                                        has_prior && v->normal ? doubt_of(v, shown, latents)
                                                               : NULL};
    cof_linear_put(&node, fit, &weights);
    const cof_folder folder = cof_node_folder(&node, fit);
    if (has_prior) cof_save(&folder, &COF_LOADINGS_PRECISION, precision);
    if (sparse) cof_node_save(&node, fit, &COF_INCLUSION, inclusion);
    if (v->dispersions > 0) cof_dispersion_put(&node, fit, v->dispersion);
    return v->normal ? put_noise(q, v, fit) : COF_OK;
}

cof_status cof_vb_marginals_new(cof_arena *arena, const cof_variational *q, long rows,
                                cof_vb_marginals *made)
{
    *made =
        (cof_vb_marginals){cof_doubles(arena, rows * q->Q), cof_doubles(arena, rows * q->Q), NULL};
    if (cof_model_rotates(q->model)) made->covariance = cof_doubles(arena, rows * cof_packed(q->Q));
    return cof_arena_status(arena);
}

static void put_covariance(const cof_variational *q, const selection *shown, long rows,
                           double *covariance, cof_archive *fit)
{
    const long Q = shown->model->dimension_count;
    for (long n = 0, at = 0; n < rows; n++)
        for (long i = 0; i < Q; i++)
            for (long j = 0; j <= i; j++)
                covariance[at++] = covariance[n * cof_packed(q->Q) +
                                              cof_packed_at(shown->kept[i], shown->kept[j])];
    cof_factors_put_covariance(rows, Q, covariance, fit);
}

cof_status cof_vb_put(cof_variational *q, long rows, const cof_vb_marginals *marginals,
                      cof_archive *fit)
{
    double *mean = marginals->mean, *variance = marginals->variance;
    COF_SCRATCH(scratch, q->context);
    selection shown;
    COF_TRY(select_dimensions(&scratch, q, &shown));
    COF_TRY(put_correlations(q, shown.scale, fit));
    const long Q = shown.model->dimension_count;
    for (long n = 0; n < rows; n++)
        for (long j = 0; j < Q; j++) {
            const long k = shown.kept[j];
            mean[n * Q + j] = mean[n * q->Q + k] / shown.scale[k];
            variance[n * Q + j] = variance[n * q->Q + k] / cof_square(shown.scale[k]);
        }
    cof_latents_put(shown.model, fit, rows, mean, variance);
    if (marginals->covariance) put_covariance(q, &shown, rows, marginals->covariance, fit);
    for (cof_vb_term *v = q->terms; v < q->end; v++) COF_TRY(put_view(q, v, &shown, fit));
    COF_TRY(cof_vb_put_groups(q, shown.model, shown.kept, fit));
    return cof_archive_status(fit);
}

cof_status cof_vb_publish(cof_variational *q, cof_archive *fit)
{
    COF_SCRATCH(scratch, q->context);
    const long rows = q->data->rows;
    cof_vb_marginals marginals;
    COF_TRY(cof_vb_marginals_new(&scratch, q, rows, &marginals));
    if (q->condensed)
        COF_TRY(cof_vb_condensed_marginals(q, &marginals));
    else
        cof_vb_row_marginals(q, &marginals, 0);
    return cof_vb_put(q, rows, &marginals, fit);
}
