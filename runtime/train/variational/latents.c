/* The latents' posterior and prior. Complete normal rows share one covariance, and their means are
 * found within the span; other data take a pass over rows. */
#include "runtime/train/variational/rows.h"

/* The span is not widened for a dimension whose means have less than this mean square. */
static const double DEAD = 1e-6;

/* Sets covariance [Q,Q], and pull [Q,width], with which a row's mean is covariance pull J_n. */
static cof_status solve_shared(cof_variational *q, double *covariance, double *pull)
{
    const long Q = q->Q, width = q->width;
    cof_copy(Q * Q, q->omega, covariance);
    cof_fill(Q * width, 0, pull);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        cof_vb_prepare(v);
        for (long i = 0; i < v->latents; i++) {
            double *row = pull + v->at[i] * width;
            cof_copy(v->D, v->gain + i * v->D, row + v->offset);
            for (long j = 0; j < v->size; j++) {
                const double information = v->information[cof_packed_at(i, j)];
                if (j < v->latents)
                    covariance[v->at[i] * Q + v->at[j]] += information;
                else
                    row[width - q->E + v->at[j]] -= information;
            }
        }
    }
    if (!cof_invert_spd(Q, covariance, &q->log_det))
        return COF_FAIL_NUMERIC(q->context, "the latents' posterior could not be updated");
    q->log_det *= -q->N;
    return COF_OK;
}

void cof_vb_condensed_statistics(cof_variational *q, const double *covariance)
{
    const cof_vb_krylov *krylov = &q->krylov;
    const long Q = q->Q, E = q->E, rank = krylov->rank, width = q->width;
    for (long j = Q; j < E; j++)
        for (long i = 0; i < rank; i++)
            krylov->coordinates[j * rank + i] = krylov->table[(i + 1) * width - E + j];
    cof_gemm(COF_N, COF_T, E, E, rank, 1, krylov->coordinates, krylov->coordinates, 0, q->moments);
    for (long i = 0; i < Q; i++) cof_axpy(Q, q->N, covariance + i * Q, q->moments + i * E);
    for (cof_vb_term *v = q->terms; v < q->end; v++) {
        double *own = krylov->small[0];
        for (long i = 0; i < v->size; i++) {
            cof_copy(rank, krylov->coordinates + v->at[i] * rank, own + i * rank);
            for (long j = 0; j <= i; j++)
                v->gram[cof_packed_at(i, j)] = q->moments[v->at[i] * E + v->at[j]];
        }
        cof_gemm_strided(COF_N, COF_N, v->size, v->D, rank, 1, own, rank, krylov->table + v->offset,
                         width, 0, v->cross, v->D);
    }
}

static cof_status infer_condensed(cof_variational *q)
{
    const cof_vb_krylov *krylov = &q->krylov;
    double *covariance = q->small[0], *pull = krylov->image, *pulled = krylov->small[0];
    COF_TRY(solve_shared(q, covariance, pull));
    cof_gemm(COF_N, COF_T, q->Q, krylov->rank, q->width, 1, pull, krylov->table, 0, pulled);
    cof_gemm(COF_N, COF_N, q->Q, krylov->rank, q->Q, 1, covariance, pulled, 0, krylov->coordinates);
    cof_vb_condensed_statistics(q, covariance);
    return COF_OK;
}

/* Adds the directions in which the means would lie if they were free. */
cof_status cof_vb_widen_krylov(cof_variational *q)
{
    const cof_vb_krylov *krylov = &q->krylov;
    double *covariance = q->small[0], *pull = krylov->image;
    COF_TRY(solve_shared(q, covariance, pull));
    long alive = 0;
    for (long k = 0; k < q->Q; k++) {
        if (1 - covariance[k * q->Q + k] * q->omega[k * q->Q + k] < DEAD &&
            q->moments[k * q->E + k] / q->N - covariance[k * q->Q + k] < DEAD)
            continue;
        cof_copy(q->Q, covariance + k * q->Q, q->small[1] + alive++ * q->Q);
    }
    cof_gemm(COF_N, COF_N, alive, q->width, q->Q, 1, q->small[1], pull, 0, krylov->fresh);
    return cof_vb_krylov_extend(q, alive);
}

typedef struct {
    const cof_variational *q;
    double *mean;
} projection;

static void project_block(void *closure, int thread, long first, long count, double *sums)
{
    (void)sums;
    const projection *to = closure;
    const long Q = to->q->Q;
    cof_vb_project(to->q, thread, first, count, Q, to->q->krylov.fresh, to->mean + first * Q);
}

cof_status cof_vb_condensed_marginals(cof_variational *q, const cof_vb_marginals *to)
{
    const long Q = q->Q;
    double *covariance = q->small[0], *pull = q->krylov.image;
    COF_TRY(solve_shared(q, covariance, pull));
    cof_gemm(COF_N, COF_N, Q, q->width, Q, 1, covariance, pull, 0, q->krylov.fresh);
    cof_vb_reduce(q, 0, COF_VB_BLOCK, project_block, &(projection){q, to->mean}, q->sums);
    for (long n = 0; n < q->data->rows; n++) {
        for (long k = 0; k < Q; k++) to->variance[n * Q + k] = covariance[k * Q + k];
        if (to->covariance) cof_vb_pack(Q, covariance, to->covariance + n * cof_packed(Q));
    }
    return COF_OK;
}

/* A correlated block's covariance is left free, and is scaled to a correlation when published. */
cof_status cof_vb_update_prior(cof_variational *q)
{
    cof_vb_update_group_priors(q);
    q->omega_log_det = 0;
    for (long b = 0; b < q->model->latent_count; b++) {
        const cof_latent *latent = &q->model->latents[b];
        if (latent->prior != COF_PRIOR_CORRELATED) continue;
        const long n = latent->size, first = latent->offset;
        double *block = q->small[0], log_det = 0;
        for (long i = 0; i < n * n; i++)
            block[i] = q->moments[(first + i / n) * q->E + first + i % n] / q->N;
        if (!cof_invert_spd(n, block, &log_det))
            return COF_FAIL_NUMERIC(q->context, "the correlations of '%s' became singular",
                                    latent->name);
        for (long i = 0; i < n; i++)
            cof_copy(n, block + i * n, q->omega + (first + i) * q->Q + first);
        q->omega_log_det -= log_det;
    }
    return COF_OK;
}

cof_status cof_update_latents(cof_variational *q)
{
    if (q->condensed)
        COF_TRY(infer_condensed(q));
    else
        cof_vb_infer_rows(q);
    return cof_vb_update_prior(q);
}

double cof_latents_bound(const cof_variational *q)
{
    double square = 0;
    for (long i = 0; i < q->Q; i++)
        square += cof_dot(q->Q, q->omega + i * q->Q, q->moments + i * q->E);
    return 0.5 * (q->log_det + q->N * (q->omega_log_det + (double)q->Q) - square) +
           cof_vb_groups_bound(q);
}
