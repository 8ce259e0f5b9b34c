/* Writes the posterior to a fit. */
#include "runtime/terms/linear/map.h"
#include "runtime/train/updates/rows.h"

/* Sets scale [Q] to each dimension's prior standard deviation, and writes the correlations. */
static cof_status put_correlations(const cof_updates *q, double *scale, cof_archive *fit)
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
        double *correlation = cof_put_zeros(&folder, "correlation", COF_MATRIX(n, n));
        for (long i = 0; correlation && i < n * n; i++) {
            const long j = latent->offset + i / n, k = latent->offset + i % n;
            correlation[i] = j == k ? 1 : covariance[j * Q + k] / (scale[j] * scale[k]);
        }
    }
    return COF_OK;
}

static cof_status put_noise(const cof_updates *q, const cof_vb_view *v, cof_archive *fit)
{
    const long D = v->D;
    double *noise = v->full_noise ? v->large[0] : v->column[0];
    if (v->full_noise) {
        cof_copy(D * D, v->lambda, noise);
        if (!cof_invert_spd(D, noise, NULL)) return cof_vb_broke(q, v, "noise covariance");
    } else {
        for (long d = 0; d < D; d++) noise[d] = 1 / v->tau[d];
    }
    cof_noise_put(&v->part, fit, noise);
    return COF_OK;
}

/* variance [D,K] of each weight. */
static void marginal_variances(const cof_vb_view *v, double *variance)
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

static cof_status put_view(const cof_updates *q, const cof_vb_view *v, const double *scale,
                           cof_archive *fit)
{
    COF_SCRATCH(scratch, q->context);
    const long D = v->D, K = v->K;
    double *loadings = cof_doubles(&scratch, D * K), *variance = cof_doubles(&scratch, D * K);
    double *inclusion = cof_doubles(&scratch, D * K), *precision = cof_doubles(&scratch, K);
    COF_TRY(cof_arena_status(&scratch));
    const bool has_prior = v->prior != COF_LOADINGS_FREE, sparse = v->prior == COF_LOADINGS_SPARSE;
    marginal_variances(v, variance);
    for (long k = 0; k < K; k++) {
        const double factor = k < v->latents ? scale[v->at[k]] : 1;
        precision[k] = v->alpha[k] / (factor * factor);
        for (long d = 0; d < D; d++) {
            loadings[d * K + k] = factor * v->w.mean[k * D + d];
            variance[d * K + k] *= factor * factor;
            if (sparse && v->off[k] == 0) inclusion[d * K + k] = v->w.inclusion[k * D + d];
        }
    }
    const cof_linear_weights weights = {loadings, v->w.mean + K * D, has_prior ? variance : NULL};
    cof_linear_put(&v->part, fit, &weights);
    const cof_folder folder = cof_part_folder(&v->part, fit);
    if (has_prior) cof_put(&folder, "loadings_precision", COF_VECTOR(K), precision);
    if (sparse) cof_part_put(&v->part, fit, "inclusion", COF_MATRIX(D, K), inclusion);
    return v->normal ? put_noise(q, v, fit) : COF_OK;
}

cof_status cof_vb_put(cof_updates *q, long rows, double *mean, double *variance, cof_archive *fit)
{
    COF_SCRATCH(scratch, q->context);
    const long Q = q->Q;
    double *scale = cof_doubles(&scratch, Q);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(put_correlations(q, scale, fit));
    for (long n = 0; n < rows; n++)
        for (long k = 0; k < Q; k++) {
            mean[n * Q + k] /= scale[k];
            variance[n * Q + k] /= scale[k] * scale[k];
        }
    cof_latents_put(q->model, fit, rows, mean, variance);
    for (cof_vb_view *v = q->views; v < q->end; v++) COF_TRY(put_view(q, v, scale, fit));
    return cof_archive_status(fit);
}

cof_status cof_vb_publish(cof_updates *q, cof_archive *fit)
{
    COF_SCRATCH(scratch, q->context);
    const long rows = q->data->rows;
    double *mean = cof_doubles(&scratch, rows * q->Q),
           *variance = cof_doubles(&scratch, rows * q->Q);
    COF_TRY(cof_arena_status(&scratch));
    if (q->condensed)
        COF_TRY(cof_vb_condensed_marginals(q, mean, variance));
    else
        cof_vb_row_marginals(q, mean, variance);
    return cof_vb_put(q, rows, mean, variance, fit);
}
