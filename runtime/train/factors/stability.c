/* How well each factor of the best start is found again by the others. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/factors/kinds.h"

#include <math.h>

/* Centres each column of X [N,Q] and gives it unit length; one that is constant becomes zero. */
static void normalise(long N, long Q, double *X)
{
    for (long q = 0; q < Q; q++) {
        double sums[3] = {(double)N, 0, 0};
        for (long n = 0; n < N; n++) {
            sums[1] += X[n * Q + q];
            sums[2] += cof_square(X[n * Q + q]);
        }
        const double mean = sums[1] / sums[0], square = sums[2] - mean * sums[1];
        const double factor = square > 1e-12 * sums[2] ? 1 / sqrt(square) : 0;
        for (long n = 0; n < N; n++) X[n * Q + q] = factor * (X[n * Q + q] - mean);
    }
}

/* Pairs the dimensions one to one within each block, the most alike first, and adds each pair's
 * absolute correlation to total [Q]. Destroys correlation [Q,Q]. */
static void match(const cof_model *model, double *correlation, long *order, bool *taken,
                  double *total)
{
    const long Q = model->dimension_count;
    for (long i = 0; i < Q * Q; i++) correlation[i] = -fabs(correlation[i]);
    cof_sort_order(Q * Q, correlation, order);
    for (long q = 0; q < 2 * Q; q++) taken[q] = false;
    for (long i = 0; i < Q * Q; i++) {
        const long own = order[i] / Q, other = order[i] % Q;
        if (taken[own] || taken[Q + other]) continue;
        if (cof_latent_of(model, own) != cof_latent_of(model, other)) continue;
        taken[own] = taken[Q + other] = true;
        total[own] += fmin(-correlation[order[i]], 1);
    }
}

cof_status cof_factors_stability(const cof_model *model, long count, const double *const *others,
                                 cof_archive *fit)
{
    const long Q = model->dimension_count;
    if (count == 0 || Q == 0) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    long N = 0;
    const double *mean = NULL, *variance = NULL;
    COF_TRY(cof_latents_get(model, &scratch, fit, &N, &mean, &variance));
    double *best = cof_copy_doubles(&scratch, mean, N * Q), *other = cof_doubles(&scratch, N * Q);
    double *correlation = cof_doubles(&scratch, Q * Q), *total = cof_doubles(&scratch, Q);
    long *order = COF_NEW(&scratch, long, Q *Q);
    bool *taken = COF_NEW(&scratch, bool, 2 * Q);
    COF_TRY(cof_arena_status(&scratch));
    normalise(N, Q, best);
    for (long i = 0; i < count; i++) {
        cof_copy(N * Q, others[i], other);
        normalise(N, Q, other);
        cof_gemm(COF_T, COF_N, Q, Q, N, 1, best, other, 0, correlation);
        match(model, correlation, order, taken, total);
    }
    cof_scale(Q, 1 / (double)count, total);
    for (long i = 0; i < model->latent_count; i++) {
        const cof_latent *latent = &model->latents[i];
        const cof_folder folder = cof_latent_folder(latent, fit);
        cof_save(&folder, &COF_STABILITY, total + latent->offset);
    }
    return cof_archive_status(fit);
}
