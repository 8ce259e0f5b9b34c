/* Write k = r + l, for the rbf and the affine summands. As l is linear in x,
 *
 *     E r_m l_m' + E l_m l_m' / 2 = (E r_m + E l_m / 2) E l_m' + sum_q H[m,q] W_q z[m',q],
 *     H[m,q] = Cov(r_m + l_m / 2, x_q) = sum_i E r_im g_iq (z[m,q] - mean_q) + S_q W_q z[m,q] / 2,
 *
 * where W is the affine part's weights and g = w S / (1 + w S) for an rbf of weights w. This, plus
 * its transpose, is all of Psi2 but E r r'. */
#include "runtime/kernels/affine.h"

#include "runtime/base/linalg.h"

enum { ROWS = COF_PSI_ROWS };

static long weight_at(cof_kernel_place place, long q)
{
    return place.weights + (place.weight_count > 1 ? q : 0);
}

static void read_theta(cof_psi *psi)
{
    const cof_kernel *kernel = psi->covariance.kernel;
    const double *theta = psi->covariance.theta;
    psi->affine.bias = 0;
    cof_fill(psi->K, 0, psi->affine.weights);
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_place place = cof_kernel_locate(kernel, psi->K, f);
        if (kernel->factors[f].word == COF_KERNEL_BIAS) psi->affine.bias += theta[place.variance];
        for (long q = 0; kernel->factors[f].word == COF_KERNEL_LINEAR && q < psi->K; q++)
            psi->affine.weights[q] += theta[place.variance] * theta[weight_at(place, q)];
    }
}

void cof_affine_collect(const cof_psi *psi, double *d_theta)
{
    const cof_kernel *kernel = psi->covariance.kernel;
    const double *theta = psi->covariance.theta, *dW = psi->affine.d_weights;
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_place place = cof_kernel_locate(kernel, psi->K, f);
        const cof_kernel_word word = kernel->factors[f].word;
        if (word == COF_KERNEL_BIAS) d_theta[place.variance] += psi->affine.d_bias;
        for (long q = 0; word == COF_KERNEL_LINEAR && q < psi->K; q++) {
            d_theta[place.variance] += dW[q] * theta[weight_at(place, q)];
            d_theta[weight_at(place, q)] += dW[q] * theta[place.variance];
        }
    }
}

/* affine.U [M,K] = Z diag W. */
static const double *weighted_points(cof_psi *psi)
{
    for (long m = 0; m < psi->M; m++)
        for (long q = 0; q < psi->K; q++)
            psi->affine.U[m * psi->K + q] = psi->Z[m * psi->K + q] * psi->affine.weights[q];
    return psi->affine.U;
}

void cof_affine_load(cof_psi *psi)
{
    const long K = psi->K, M = psi->M;
    cof_affine *affine = &psi->affine;
    read_theta(psi);
    cof_fill(M * ROWS, affine->bias, affine->Psi1);
    cof_gemm(COF_N, COF_N, M, ROWS, K, 1, weighted_points(psi), psi->job.mean, 1, affine->Psi1);
    cof_axpy(M * ROWS, 1, affine->Psi1, psi->Psi1);
    for (long n = 0; n < psi->count; n++) {
        psi->psi0[n] += affine->bias;
        for (long q = 0, at = n; q < K; q++, at += ROWS)
            psi->psi0[n] +=
                affine->weights[q] * (cof_square(psi->job.mean[at]) + psi->job.variance[at]);
    }
}

/* affine.H, summed over a group's rows. */
static void sum_covariances(cof_psi *psi, long group)
{
    const long K = psi->K, count = psi->count;
    const double *member = psi->member + group * ROWS;
    for (long q = 0; q < K; q++) {
        const double *mean = psi->job.mean + q * ROWS, *S = psi->job.variance + q * ROWS;
        const double half = psi->affine.weights[q] * cof_dot(count, member, S) / 2;
        for (long at = q; at < psi->M * K; at += K) psi->affine.H[at] = half * psi->Z[at];
        for (const cof_bump *bump = psi->bumps; bump < psi->bumps + psi->bump_count; bump++) {
            double g[ROWS], g_mean[ROWS];
            for (long n = 0; n < count; n++) {
                g[n] = member[n] * bump->weights[q] * S[n] / (1 + bump->weights[q] * S[n]);
                g_mean[n] = g[n] * mean[n];
            }
            for (long m = 0; m < psi->M; m++)
                psi->affine.H[m * K + q] +=
                    psi->Z[m * K + q] * cof_dot(count, g, bump->Psi1 + m * ROWS) -
                    cof_dot(count, g_mean, bump->Psi1 + m * ROWS);
        }
    }
}

void cof_affine_psi2(cof_psi *psi, long group, double *Psi2)
{
    const long K = psi->K, M = psi->M;
    double *half = psi->square;
    cof_psi_mask(psi, group, 1, psi->Psi1, 0, psi->wide);
    cof_psi_mask(psi, group, -0.5, psi->affine.Psi1, 1, psi->wide);
    cof_gemm_strided(COF_N, COF_T, M, M, psi->count, 1, psi->wide, ROWS, psi->affine.Psi1, ROWS, 0,
                     half, M);
    sum_covariances(psi, group);
    cof_gemm(COF_N, COF_T, M, M, K, 1, psi->affine.H, weighted_points(psi), 1, half);
    for (long m = 0; m < M; m++)
        for (long other = 0; other <= m; other++)
            Psi2[m * M + other] += half[m * M + other] + half[other * M + m];
}

/* One bump's share of H along argument q, whose gradient is 2 W_q U[m,q]. */
static void bump_backprop(cof_psi *psi, long group, cof_bump *bump, long q)
{
    const cof_psi_job *job = &psi->job;
    const long K = psi->K, count = psi->count;
    const double *mean = job->mean + q * ROWS, *S = job->variance + q * ROWS, w = bump->weights[q];
    const double *member = psi->member + group * ROWS;
    double g[ROWS], dg[ROWS] = {0}, *d_mean = job->d_mean + q * ROWS;
    for (long n = 0; n < count; n++) g[n] = member[n] * w * S[n] / (1 + w * S[n]);
    for (long m = 0; m < psi->M; m++) {
        const double dH = 2 * psi->affine.weights[q] * psi->affine.U[m * K + q];
        const double z = psi->Z[m * K + q], *r = bump->Psi1 + m * ROWS;
        double dz = 0, *dr = bump->dPsi1 + m * ROWS;
#pragma omp simd reduction(+ : dz)
        for (long n = 0; n < count; n++) {
            const double pull = dH * (z - mean[n]), d_offset = dH * r[n] * g[n];
            dr[n] += pull * g[n];
            dg[n] += pull * r[n];
            d_mean[n] -= d_offset;
            dz += d_offset;
        }
        job->dZ[m * K + q] += dz;
    }
    for (long n = 0; n < count; n++) {
        const double d_product = member[n] * dg[n] / cof_square(1 + w * S[n]);
        job->d_variance[q * ROWS + n] += d_product * w;
        bump->d_weights[q] += d_product * S[n];
    }
}

/* The gradient of 2 sum(G * (H diag(W) Z')). */
static void covariances_backprop(cof_psi *psi, long group, const double *G, double *value)
{
    const long K = psi->K, M = psi->M;
    cof_affine *affine = &psi->affine;
    const double *member = psi->member + group * ROWS;
    sum_covariances(psi, group);
    cof_gemm(COF_N, COF_N, M, K, M, 1, G, psi->Z, 0, affine->U);
    for (long q = 0; q < K; q++) {
        const double W = affine->weights[q], *S = psi->job.variance + q * ROWS;
        const double total = cof_dot(psi->count, member, S);
        double quadratic = 0; /* z_q' G z_q */
        for (long at = q; at < M * K; at += K) {
            quadratic += affine->U[at] * psi->Z[at];
            affine->d_weights[q] += 2 * affine->U[at] * affine->H[at];
            psi->job.dZ[at] += W * W * total * affine->U[at];
            affine->H[at] *= 2 * W;
        }
        affine->d_weights[q] += W * total * quadratic;
        for (long n = 0; n < psi->count; n++) {
            psi->job.d_variance[q * ROWS + n] += member[n] * W * W * quadratic;
            value[n] += member[n] * W * W * quadratic * S[n];
        }
        for (long i = 0; i < psi->bump_count; i++) bump_backprop(psi, group, &psi->bumps[i], q);
    }
    cof_gemm(COF_N, COF_N, M, K, M, 1, G, affine->H, 1, psi->job.dZ);
}

/* The gradient of 2 (E r + E l / 2)' G E l. */
static void means_backprop(cof_psi *psi, long group, const double *G, double *value)
{
    const long M = psi->M;
    cof_affine *affine = &psi->affine;
    cof_gemm(COF_N, COF_N, M, ROWS, M, 1, G, affine->Psi1, 0, psi->wide);
    for (long i = 0; i < psi->bump_count; i++)
        cof_psi_mask(psi, group, 2, psi->wide, 1, psi->bumps[i].dPsi1);
    for (long m = 0; m < M; m++)
        for (long n = 0, at = m * ROWS; n < psi->count; n++, at++)
            value[n] += psi->member[group * ROWS + n] * psi->wide[at] * affine->Psi1[at];
    cof_gemm(COF_N, COF_N, M, ROWS, M, 1, G, psi->Psi1, 0, psi->wide);
    cof_psi_mask(psi, group, 2, psi->wide, 1, affine->dPsi1);
}

void cof_affine_backprop(cof_psi *psi, long groups, const double *dPsi2, double *value)
{
    const long K = psi->K, M = psi->M;
    const cof_psi_job *job = &psi->job;
    cof_affine *affine = &psi->affine;
    cof_fill(K, 0, affine->d_weights);
    cof_copy(M * ROWS, psi->dPsi1, affine->dPsi1);
    for (long m = 0; m < M; m++)
        for (long n = 0, at = m * ROWS; n < psi->count; n++, at++)
            value[n] += psi->dPsi1[at] * affine->Psi1[at];
    for (long g = 0; g < groups; g++) {
        means_backprop(psi, g, dPsi2 + g * M * M, value);
        covariances_backprop(psi, g, dPsi2 + g * M * M, value);
    }

    /* E l = Z diag(W) mean + bias. */
    affine->d_bias = cof_sum(M * ROWS, affine->dPsi1) + cof_sum(psi->count, psi->d_psi0);
    cof_gemm(COF_T, COF_N, K, ROWS, M, 1, weighted_points(psi), affine->dPsi1, 1, job->d_mean);
    cof_gemm(COF_N, COF_T, M, K, ROWS, 1, affine->dPsi1, job->mean, 0, affine->H);
    for (long q = 0; q < K; q++) {
        const double W = affine->weights[q];
        for (long at = q; at < M * K; at += K) {
            job->dZ[at] += W * affine->H[at];
            affine->d_weights[q] += psi->Z[at] * affine->H[at];
        }
        for (long n = 0, at = q * ROWS; n < psi->count; n++, at++) {
            job->d_mean[at] += 2 * W * psi->d_psi0[n] * job->mean[at];
            job->d_variance[at] += W * psi->d_psi0[n];
            affine->d_weights[q] +=
                psi->d_psi0[n] * (cof_square(job->mean[at]) + job->variance[at]);
        }
    }
}
