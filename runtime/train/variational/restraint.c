/* A column with few counts is fitted best by a huge loading and an intercept to cancel it,
 * and its rate explodes just beyond the training rows. So the column's mean under the latents'
 * prior N(0, C),
 *
 *     mu = exp(b + tr(C E w w') / 2),
 *
 * is restrained: where u = mu / limit exceeds 1, the bound loses u - 1 - log u. By Markov's
 * inequality, draws then stay on the scale of the data. A fit within the limit is left as it is. */
#include "runtime/train/variational/state.h"

static const double LARGEST_EXCESS = 1e12; /* that pulls on the weights */

/* covariance [latents,latents] of the node's latents under their prior. */
static void prior_covariance(const cof_variational *q, const cof_vb_term *v, double *covariance)
{
    const long Q = q->Q, L = v->latents;
    double *whole = q->small[2];
    cof_copy(Q * Q, q->omega, whole);
    if (!cof_invert_spd(Q, whole, NULL)) cof_identity(Q, whole);
    for (long i = 0; i < L * L; i++) covariance[i] = whole[v->at[i / L] * Q + v->at[i % L]];
}

void cof_vb_restraint_prepare(const cof_variational *q, cof_vb_term *v)
{
    if (!v->restraint.log_limit) return;
    cof_vb_prepare(v);
    prior_covariance(q, v, v->restraint.covariance);
}

/* The penalty for latents of this covariance, which is overwritten. Sets excess and penalty. */
static double penalise(const cof_vb_term *v, double *covariance)
{
    const cof_vb_restraint *self = &v->restraint;
    const long D = v->D, L = v->latents;
    double *log_u = self->penalty, *packed = v->small[2];
    for (long k = 0; k < L; k++) covariance[k * L + k] *= 0.5;
    cof_vb_pack(L, covariance, packed);
    cof_gemv(COF_T, cof_packed(L), D, 1, v->information, packed, 0, log_u);
    for (long d = 0; d < D; d++) {
        const double beyond = log_u[d] + v->w.mean[v->K * D + d] - self->log_limit[d];
        const double excess = beyond <= 0 ? 0 : expm1(beyond);
        self->excess[d] = fmin(excess, LARGEST_EXCESS);
        self->penalty[d] = beyond <= 0 ? 0 : excess - beyond;
    }
    return cof_sum(D, self->penalty);
}

double cof_vb_restrain(const cof_variational *q, cof_vb_term *v)
{
    if (!v->restraint.log_limit) return 0;
    cof_vb_restraint_prepare(q, v);
    cof_copy(v->latents * v->latents, v->restraint.covariance, v->small[0]);
    return penalise(v, v->small[0]);
}

/* It acts as one more cell in each column, at x ~ N(0, C) and with the precision u - 1. */
void cof_vb_restraint_pull(cof_vb_term *v)
{
    const cof_vb_restraint *self = &v->restraint;
    const long D = v->D, K = v->K, L = v->latents;
    if (!self->log_limit) return;
    for (long i = 0; i < L; i++)
        for (long j = 0; j <= i; j++)
            cof_axpy(D, self->covariance[i * L + j], self->excess,
                     v->gram + cof_packed_at(i, j) * D);
    cof_axpy(D, 1, self->excess, v->gram + cof_packed_at(K, K) * D);
    for (long d = 0; d < D; d++)
        v->cross[K * D + d] += self->excess[d] * (v->w.mean[K * D + d] - 1);
}

/* Under w <- R' w, C acts as R C R', and the gradient is (the sum of excess E w w') R C. */
double cof_vb_restraint_rotated(const cof_vb_term *v, const double *R, double *gradient)
{
    const cof_vb_restraint *self = &v->restraint;
    const long L = v->latents;
    double *moved = v->small[0], *RC = v->small[1];
    cof_gemm_strided(COF_N, COF_N, L, L, L, 1, R, v->K, self->covariance, L, 0, RC, L);
    cof_gemm_strided(COF_N, COF_T, L, L, L, 1, RC, L, R, v->K, 0, moved, L);
    const double penalty = penalise(v, moved);
    cof_gemv(COF_N, cof_packed(L), v->D, 1, v->information, self->excess, 0, v->small[2]);
    cof_vb_unpack(L, v->small[2], moved);
    cof_gemm(COF_N, COF_N, L, L, L, 1, moved, RC, 0, gradient);
    return penalty;
}
