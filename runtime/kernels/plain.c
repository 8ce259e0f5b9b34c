/* The expectations of rbf kernels, one row and one pair at a time: the oracle for the generated
 * loops. Along one argument, the product of two kernels is a Gaussian bump of weight w1 + w2
 * around the weighted mean of their points. */
#include "runtime/kernels/products.h"

static double pair(const cof_psi_job *job, long n, long m, long other)
{
    double log_value = 0;
    for (long q = 0; q < job->K; q++) {
        const double w1 = job->left[q], w2 = job->right[q], w = w1 + w2;
        const double z1 = job->Z[m * job->K + q], z2 = job->Z[other * job->K + q];
        const double offset = job->mean[q * COF_PSI_ROWS + n] - (w1 * z1 + w2 * z2) / w;
        const double widening = 1 + w * job->variance[q * COF_PSI_ROWS + n];
        log_value -= log(widening) + w * offset * offset / widening;
        log_value -= w1 * w2 / w * cof_square(z1 - z2);
    }
    return job->scale * exp(log_value / 2);
}

static void pair_backprop(const cof_psi_job *job, long n, long m, long other, double adjoint)
{
    const double t = adjoint * pair(job, n, m, other);
    job->value[n] += t;
    for (long q = 0; q < job->K; q++) {
        const double w1 = job->left[q], w2 = job->right[q], w = w1 + w2;
        const double z1 = job->Z[m * job->K + q], z2 = job->Z[other * job->K + q], gap = z1 - z2;
        const double offset = job->mean[q * COF_PSI_ROWS + n] - (w1 * z1 + w2 * z2) / w;
        const double S = job->variance[q * COF_PSI_ROWS + n], h = 1 / (1 + w * S);
        const double d_centre = t * w * h * offset, d_gap = -t * w1 * w2 / w * gap;
        const double d_w = -t / 2 * (S * h + cof_square(h * offset));
        job->d_mean[q * COF_PSI_ROWS + n] -= d_centre;
        job->d_variance[q * COF_PSI_ROWS + n] += t / 2 * (cof_square(w * h * offset) - w * h);
        job->dZ[m * job->K + q] += d_centre * w1 / w + d_gap;
        job->dZ[other * job->K + q] += d_centre * w2 / w - d_gap;
        job->d_left[q] += d_w + d_centre * gap * w2 / (w * w) - t / 2 * cof_square(gap * w2 / w);
        job->d_right[q] += d_w - d_centre * gap * w1 / (w * w) - t / 2 * cof_square(gap * w1 / w);
    }
}

static void psi1(const cof_psi_job *job, double *Psi1)
{
    for (long m = 0; m < job->M; m++)
        for (long n = 0; n < job->count; n++) Psi1[m * COF_PSI_ROWS + n] = pair(job, n, m, m);
}

static void psi1_backprop(const cof_psi_job *job, const double *Psi1, const double *dPsi1)
{
    (void)Psi1;
    for (long m = 0; m < job->M; m++)
        for (long n = 0; n < job->count; n++)
            pair_backprop(job, n, m, m, dPsi1[m * COF_PSI_ROWS + n]);
}

static void psi2(const cof_psi_job *job, double *Psi2)
{
    const long M = job->M;
    for (long g = 0; g < job->groups; g++)
        for (long n = 0; n < job->count; n++)
            for (long m = 0; m < M; m++)
                for (long other = 0; other <= m; other++)
                    Psi2[(g * M + m) * M + other] +=
                        job->member[g * COF_PSI_ROWS + n] * pair(job, n, m, other);
}

static void psi2_backprop(const cof_psi_job *job, const double *dPsi2)
{
    const long M = job->M;
    for (long g = 0; g < job->groups; g++)
        for (long n = 0; n < job->count; n++)
            for (long m = 0; m < M; m++)
                for (long other = 0; other < M; other++)
                    pair_backprop(job, n, m, other,
                                  job->member[g * COF_PSI_ROWS + n] *
                                      dPsi2[(g * M + m) * M + other]);
}

const cof_psi_loops cof_plain_psi = {psi1,          psi1_backprop, psi2,
                                     psi2_backprop, cof_multiply,  cof_raise_two};
