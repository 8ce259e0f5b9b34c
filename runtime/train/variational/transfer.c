/* Carries a posterior over to another number of dimensions. Only means and variances go: after a
 * rotation the covariances between dimensions are slight, and the next sweep restores them. */
#include "runtime/train/variational/rows.h"

/* The index in `from` of argument j of `to`, or COF_NONE if it is new. */
static long source_of(const cof_vb_term *from, const cof_vb_term *to, long count, const long *kept,
                      long j)
{
    if (j >= to->latents) return j + from->K - to->K;
    return j < count ? kept[j] : COF_NONE;
}

static void copy_argument(const cof_vb_term *from, long k, cof_vb_term *to, long j)
{
    const long D = to->D;
    cof_copy(D, from->w.mean + k * D, to->w.mean + j * D);
    to->alpha[j] = from->alpha[k];
    to->off[j] = from->off[k];
    if (to->prior != COF_LOADINGS_SPARSE) return;
    cof_copy(D, from->w.inclusion + k * D, to->w.inclusion + j * D);
    cof_copy(D, from->w.slab_mean + k * D, to->w.slab_mean + j * D);
    cof_copy(D, from->w.slab_variance + k * D, to->w.slab_variance + j * D);
}

/* A new dimension can explain only what was noise. Larger loadings, or variances, on a column
 * that is nearly free of noise would silence it at once. */
static void temper_newcomer(const cof_vb_term *old, double *mean, double *variance)
{
    for (long d = 0; d < old->D; d++) {
        const double precision = old->full_noise ? old->lambda[d * old->D + d] : old->tau[d];
        mean[d] /= sqrt(1 + precision * cof_square(mean[d]));
        variance[d] = fmin(variance[d], 1 / (old->tau[d] * (1 + old->count[d])));
    }
}

static void add_dead(const cof_vb_term *old, cof_vb_term *v, long k)
{
    v->alpha[k] = cof_vb_off_precision(v, cof_dot(v->D, old->tau, old->count) / (double)v->D);
    cof_fill(v->D, 1 / v->alpha[k], v->work + k * v->D);
    if (v->prior == COF_LOADINGS_SPARSE) cof_vb_sparse_switch_off(v, k);
}

/* Makes the weights independent, with variance [K,D]. */
static void set_variances(cof_vb_term *v, const double *variance)
{
    const long D = v->D, K = v->K, members = cof_vb_members(v);
    cof_identity(K, v->basis);
    for (long k = 0; k < K; k++) cof_copy(members, variance + k * D, v->w.spread + k * members);
    if (!cof_vb_holds_covariances(v)) return;
    cof_fill(cof_packed(K) * D, 0, v->w.covariance);
    cof_fill(D, 0, v->w.log_det);
    for (long k = 0; k < K; k++) {
        cof_copy(D, variance + k * D, v->w.covariance + cof_packed_at(k, k) * D);
        for (long d = 0; d < D; d++) v->w.log_det[d] += log(variance[k * D + d]);
    }
}

static void transfer_term(const cof_vb_term *from, long count, const long *kept, bool seeded,
                          cof_vb_term *to)
{
    const long D = to->D;
    to->prior = from->prior;
    cof_fill(to->K, 1, to->boost);
    cof_vb_variances(from, from->work);
    if (seeded) cof_vb_variances(to, to->work);
    for (long j = 0; j < to->K; j++) {
        const long k = source_of(from, to, count, kept, j);
        if (k == COF_NONE && !seeded) {
            add_dead(from, to, j);
        } else if (k == COF_NONE) {
            temper_newcomer(from, to->w.mean + j * D, to->work + j * D);
        } else {
            copy_argument(from, k, to, j);
            cof_copy(D, from->work + k * D, to->work + j * D);
        }
    }
    set_variances(to, to->work);
    cof_copy(D, from->w.mean + from->K * D, to->w.mean + to->K * D);
    cof_copy(D, from->step, to->step);
    cof_copy(D, from->tau, to->tau);
    cof_copy(to->groups * D, from->ratio, to->ratio);
    cof_copy(to->dispersions, from->dispersion, to->dispersion);
    /* New dimensions settle under a pool that is held down, as the first did. */
    for (long i = 0; i < cof_vb_pools(to) * COF_VB_POOL; i += COF_VB_POOL) {
        if (!seeded) cof_copy(3, from->pool + i, to->pool + i);
        to->pool[i + 3] = from->pool[i + 3];
    }
    if (!to->full_noise) return;
    cof_copy(D * D, from->lambda, to->lambda);
    cof_copy(D * D, from->axes, to->axes);
}

static void transfer_rows(const cof_variational *from, long count, const long *kept,
                          cof_variational *to)
{
    cof_vb_forget_rows(to);
    for (long n = 0; n < to->data->rows; n++) {
        const double *old = from->kept_rows + n * from->row_size;
        double *row = to->kept_rows + n * to->row_size;
        for (long j = 0; j < count; j++) {
            const double variance = old[from->Q + cof_packed_at(kept[j], kept[j])];
            double *own = row + to->Q + cof_packed_at(j, j);
            row[j] = old[kept[j]];
            row[to->row_size - 2] += log(variance / *own);
            *own = variance;
        }
    }
}

cof_status cof_vb_transfer(const cof_variational *from, long count, const long *kept, bool seeded,
                           cof_variational *to)
{
    cof_identity(to->Q, to->omega);
    for (long g = 0; g < to->groups; g++)
        for (long j = 0; j < to->Q; j++)
            to->group_precision[g * to->Q + j] =
                j < count ? from->group_precision[g * from->Q + kept[j]] : 1;
    for (long s = 0; s < to->term_count; s++)
        transfer_term(&from->terms[s], count, kept, seeded, &to->terms[s]);
    if (to->kept_rows) transfer_rows(from, count, kept, to);
    if (!to->condensed) return COF_OK;
    COF_TRY(cof_vb_krylov_begin(to, 0));
    return cof_vb_widen_krylov(to);
}
