#include "runtime/kernels/psi.h"

#include "runtime/base/linalg.h"
#include "runtime/kernels/affine.h"

enum { ROWS = COF_PSI_ROWS };

bool cof_kernel_takes_variances(const cof_kernel *kernel)
{
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_word word = kernel->factors[f].word;
        const bool affine = word == COF_KERNEL_LINEAR || word == COF_KERNEL_BIAS;
        if (kernel->factors[f].summand != f) return false;
        if (!affine && word != COF_KERNEL_WHITE && (word != COF_KERNEL_RBF || !kernel->psi))
            return false;
    }
    return true;
}

static cof_status init_summands(cof_psi *psi, cof_arena *arena)
{
    const cof_kernel *kernel = psi->covariance.kernel;
    const long K = psi->K, M = psi->M;
    psi->bumps = COF_NEW(arena, cof_bump, kernel->factor_count);
    COF_TRY(cof_arena_status(arena));
    for (long f = 0; f < kernel->factor_count; f++) {
        const cof_kernel_word word = kernel->factors[f].word;
        psi->affine.present |= word == COF_KERNEL_LINEAR || word == COF_KERNEL_BIAS;
        if (word != COF_KERNEL_RBF) continue;
        psi->bumps[psi->bump_count++] =
            (cof_bump){cof_kernel_locate(kernel, K, f), cof_doubles(arena, K),
                       cof_doubles(arena, K), psi->Psi1, psi->dPsi1};
    }
    for (long i = 0; (psi->affine.present || psi->bump_count > 1) && i < psi->bump_count; i++) {
        psi->bumps[i].Psi1 = cof_doubles(arena, M * ROWS);
        psi->bumps[i].dPsi1 = cof_doubles(arena, M * ROWS);
    }
    if (psi->affine.present)
        psi->affine = (cof_affine){.present = true,
                                   .weights = cof_doubles(arena, K),
                                   .d_weights = cof_doubles(arena, K),
                                   .Psi1 = cof_doubles(arena, M * ROWS),
                                   .dPsi1 = cof_doubles(arena, M * ROWS),
                                   .H = cof_doubles(arena, M * K),
                                   .U = cof_doubles(arena, M * K)};
    return cof_arena_status(arena);
}

cof_status cof_psi_init(cof_psi *psi, cof_arena *arena, const cof_kernel *kernel, long K,
                        const double *theta, long M, const double *Z, cof_psi_needs needs)
{
    const long groups = needs.groups, rows = needs.uncertain ? ROWS : cof_min(needs.rows, ROWS);
    *psi = (cof_psi){.K = K,
                     .M = M,
                     .Z = Z,
                     .uncertain = needs.uncertain,
                     .psi0 = cof_doubles(arena, ROWS),
                     .Psi1 = cof_doubles(arena, M * rows),
                     .member = cof_doubles(arena, groups * ROWS),
                     .d_psi0 = cof_doubles(arena, ROWS),
                     .dPsi1 = cof_doubles(arena, M * rows),
                     .wide = cof_doubles(arena, M * rows)};
    COF_TRY(cof_covariance_init(&psi->covariance, arena, kernel, K, theta));
    if (!needs.uncertain) return COF_OK;

    psi->square = cof_doubles(arena, M * M);
    psi->lanes = cof_doubles(arena, 4 * K * ROWS);
    psi->padded_Z = cof_doubles(arena, cof_psi_padded(M) * K);
    psi->zeros =
        cof_doubles(arena, 2 * K); /* Psi1's right weights, and a sink for their gradient */
    COF_TRY(cof_arena_status(arena));
    psi->job = (cof_psi_job){.K = K,
                             .M = M,
                             .mean = psi->lanes,
                             .variance = psi->lanes + K * ROWS,
                             .member = psi->member,
                             .Z = psi->padded_Z,
                             .scratch = cof_doubles(arena, cof_psi_scratch(K, M, groups)),
                             .value = cof_doubles(arena, ROWS),
                             .d_mean = psi->lanes + 2 * K * ROWS,
                             .d_variance = psi->lanes + 3 * K * ROWS,
                             .dZ = cof_doubles(arena, M * K)};
    return init_summands(psi, arena);
}

/* The job for the product of two bumps, or for one alone if `right` is NULL. */
static const cof_psi_job *job_of(cof_psi *psi, const cof_bump *left, const cof_bump *right)
{
    const double *theta = psi->covariance.theta;
    cof_psi_job *job = &psi->job;
    job->scale = theta[left->place.variance] * (right ? theta[right->place.variance] : 1);
    job->left = left->weights;
    job->d_left = left->d_weights;
    job->right = right ? right->weights : psi->zeros;
    job->d_right = right ? right->d_weights : psi->zeros + psi->K;
    return job;
}

/* The summands that are the same between any point and itself. */
static bool is_level(cof_kernel_word word)
{
    return word == COF_KERNEL_RBF || word == COF_KERNEL_WHITE;
}

static void load_uncertain(cof_psi *psi, const double *mean, const double *variance)
{
    const cof_kernel *kernel = psi->covariance.kernel;
    const double *theta = psi->covariance.theta;
    const long K = psi->K, M = psi->M, count = psi->job.count = psi->count;
    for (long q = 0; q < K; q++) {
        for (long n = 0; n < ROWS; n++) {
            psi->lanes[q * ROWS + n] = n < count ? mean[n * K + q] : 0;
            psi->lanes[(K + q) * ROWS + n] = n < count ? variance[n * K + q] : 0;
        }
    }
    cof_copy(M * K, psi->Z, psi->padded_Z);

    double level = 0;
    for (long f = 0; f < kernel->factor_count; f++)
        if (is_level(kernel->factors[f].word))
            level += theta[cof_kernel_locate(kernel, K, f).variance];
    cof_fill(count, level, psi->psi0);
    if (psi->bumps[0].Psi1 != psi->Psi1) cof_fill(M * ROWS, 0, psi->Psi1);
    for (cof_bump *bump = psi->bumps; bump < psi->bumps + psi->bump_count; bump++) {
        for (long q = 0; q < K; q++)
            bump->weights[q] = theta[bump->place.weights + (bump->place.weight_count > 1 ? q : 0)];
        kernel->psi->psi1(job_of(psi, bump, NULL), bump->Psi1);
        if (bump->Psi1 != psi->Psi1) cof_axpy(M * ROWS, 1, bump->Psi1, psi->Psi1);
    }
    if (psi->affine.present) cof_affine_load(psi);
}

void cof_psi_load(cof_psi *psi, long count, const double *mean, const double *variance)
{
    psi->count = count;
    psi->stride = psi->uncertain ? ROWS : count;
    psi->points = mean;
    if (psi->uncertain) {
        load_uncertain(psi, mean, variance);
        return;
    }
    cof_covariance_diagonal(&psi->covariance, count, mean, psi->psi0);
    cof_covariance_cross(&psi->covariance, psi->M, psi->Z, count, mean, psi->Psi1);
}

/* The generated loops run over whole vectors of rows. */
static void clear_tails(const cof_psi *psi, long rows, double *matrix)
{
    for (long i = 0; i < rows; i++) cof_fill(ROWS - psi->count, 0, matrix + i * ROWS + psi->count);
}

void cof_psi2_add(cof_psi *psi, long groups, double *Psi2)
{
    const long M = psi->M;
    for (long g = 0; !psi->uncertain && g < groups; g++) { /* members are 0 or 1 */
        cof_psi_mask(psi, g, 1, psi->Psi1, 0, psi->wide);
        cof_syrk(COF_N, M, psi->count, 1, psi->wide, 1, Psi2 + g * M * M);
    }
    if (!psi->uncertain) return;
    clear_tails(psi, psi->job.groups = groups, psi->member);
    for (long i = 0; i < psi->bump_count; i++)
        for (long j = 0; j < psi->bump_count; j++)
            psi->covariance.kernel->psi->psi2(job_of(psi, &psi->bumps[i], &psi->bumps[j]), Psi2);
    for (long g = 0; psi->affine.present && g < groups; g++)
        cof_affine_psi2(psi, g, Psi2 + g * M * M);
}

/* value [count] += the sums down the columns of Psi1 * dPsi1, halved. */
static void add_half_value(const cof_psi *psi, double *value)
{
    for (long m = 0; value && m < psi->M; m++)
        for (long n = 0, at = m * psi->stride; n < psi->count; n++, at++)
            value[n] += psi->Psi1[at] * psi->dPsi1[at] / 2;
}

/* For points Psi2 = Psi1 Psi1', so its gradient joins that of Psi1 twice over. */
static void points_backprop(cof_psi *psi, long groups, const double *dPsi2,
                            const cof_psi_gradients *out)
{
    const long M = psi->M, count = psi->count;
    add_half_value(psi, out->value);
    for (long g = 0; g < groups; g++) {
        cof_gemm(COF_N, COF_N, M, count, M, 1, dPsi2 + g * M * M, psi->Psi1, 0, psi->wide);
        cof_psi_mask(psi, g, 2, psi->wide, 1, psi->dPsi1);
    }
    add_half_value(psi, out->value);
    if (!out->d_mean && !out->dZ && !out->d_theta) return;
    cof_covariance_cross_backprop(&psi->covariance, M, psi->Z, count, psi->points, psi->dPsi1,
                                  out->dZ, out->d_mean, out->d_theta);
    cof_covariance_diagonal_backprop(&psi->covariance, count, psi->points, psi->d_psi0, out->d_mean,
                                     out->d_theta);
}

/* Takes the value that a job has left. Being proportional to each of the job's variances, it gives
 * their gradients too. */
static void take_value(cof_psi *psi, const cof_bump *left, const cof_bump *right, double *value,
                       double *d_theta)
{
    const double total = cof_sum(psi->count, psi->job.value), *theta = psi->covariance.theta;
    if (d_theta) d_theta[left->place.variance] += total / theta[left->place.variance];
    if (d_theta && right) d_theta[right->place.variance] += total / theta[right->place.variance];
    cof_axpy(psi->count, 1, psi->job.value, value);
    cof_fill(ROWS, 0, psi->job.value);
}

static void collect_theta(const cof_psi *psi, double *d_theta)
{
    const cof_kernel *kernel = psi->covariance.kernel;
    for (long f = 0; f < kernel->factor_count; f++)
        if (is_level(kernel->factors[f].word))
            d_theta[cof_kernel_locate(kernel, psi->K, f).variance] +=
                cof_sum(psi->count, psi->d_psi0);
    for (const cof_bump *bump = psi->bumps; bump < psi->bumps + psi->bump_count; bump++)
        for (long q = 0; q < psi->K; q++)
            d_theta[bump->place.weights + (bump->place.weight_count > 1 ? q : 0)] +=
                bump->d_weights[q];
    if (psi->affine.present) cof_affine_collect(psi, d_theta);
}

/* rows [count,K] += lanes [K,ROWS]'. */
static void add_to_rows(const cof_psi *psi, const double *lanes, double *rows)
{
    for (long n = 0; rows && n < psi->count; n++)
        for (long q = 0; q < psi->K; q++) rows[n * psi->K + q] += lanes[q * ROWS + n];
}

static void uncertain_backprop(cof_psi *psi, long groups, const double *dPsi2,
                               const cof_psi_gradients *out)
{
    const cof_psi_loops *loops = psi->covariance.kernel->psi;
    const cof_bump *end = psi->bumps + psi->bump_count;
    const long K = psi->K, M = psi->M;
    double value[ROWS] = {0};
    clear_tails(psi, psi->job.groups = groups, psi->member);
    clear_tails(psi, M, psi->dPsi1);
    cof_fill(2 * K * ROWS, 0, psi->job.d_mean);
    cof_fill(M * K, 0, psi->job.dZ);
    for (const cof_bump *bump = psi->bumps; bump < end; bump++) {
        cof_fill(K, 0, bump->d_weights);
        if (bump->dPsi1 != psi->dPsi1) cof_copy(M * ROWS, psi->dPsi1, bump->dPsi1);
    }

    if (psi->affine.present) cof_affine_backprop(psi, groups, dPsi2, value);
    for (const cof_bump *left = psi->bumps; left < end; left++) {
        loops->psi1_backprop(job_of(psi, left, NULL), left->Psi1, left->dPsi1);
        take_value(psi, left, NULL, value, out->d_theta);
        for (const cof_bump *right = psi->bumps; groups > 0 && right < end; right++) {
            loops->psi2_backprop(job_of(psi, left, right), dPsi2);
            take_value(psi, left, right, value, out->d_theta);
        }
    }

    if (out->value) cof_axpy(psi->count, 1, value, out->value);
    add_to_rows(psi, psi->job.d_mean, out->d_mean);
    add_to_rows(psi, psi->job.d_variance, out->d_variance);
    if (out->dZ) cof_axpy(M * K, 1, psi->job.dZ, out->dZ);
    if (out->d_theta) collect_theta(psi, out->d_theta);
}

void cof_psi_backprop(cof_psi *psi, long groups, const double *dPsi2, const cof_psi_gradients *out)
{
    for (long n = 0; out->value && n < psi->count; n++)
        out->value[n] += psi->d_psi0[n] * psi->psi0[n];
    if (psi->uncertain)
        uncertain_backprop(psi, groups, dPsi2, out);
    else
        points_backprop(psi, groups, dPsi2, out);
}
