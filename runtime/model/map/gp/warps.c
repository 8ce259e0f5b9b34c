/* The fields are the leading eigenvectors of Kfu Kuu^-1 Kuf, which extend to any point. Were the
 * map linear in its arguments, it would absorb k / (k + noise) of one with eigenvalue k, as a
 * smoother does. Its curves make that less, which is allowed for by a larger noise. */
#include "runtime/model/map/gp/warps.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { PIECE = 256 };

/* As a share of the kernel's variance. In 80 iterations the poses gained 480 nats without warps,
 * and 900, 1,130 and 1,300 at 1, 0.1 and 0.01. */
static const double SMOOTHING = 0.01;

/* Kfu [count,M] for at most PIECE rows from `first` on, with zeros where a row has no cells. */
static long covariances(const cof_inducing *inducing, const cof_rows *all, long first, double *Kfu)
{
    const cof_hyper *hyper = inducing->hyper;
    const cof_rows rows = cof_rows_slice(all, hyper->node.K, hyper->node.D, first, PIECE);
    const long M = inducing->M;
    long present[PIECE];
    const long count = cof_columns_present(&hyper->columns, &rows, present);
    cof_covariance_cross(&hyper->covariance, rows.count, rows.mean, M, inducing->Z->value, Kfu);
    for (long n = 0, next = 0; n < rows.count; n++) {
        if (next < count && present[next] == n)
            next++;
        else
            cof_fill(M, 0, Kfu + n * M);
    }
    return rows.count;
}

cof_status cof_gp_warps(const cof_inducing *inducing, const double *inverse, const cof_rows *all,
                        const cof_warps *warps)
{
    const cof_hyper *hyper = inducing->hyper;
    const long M = inducing->M, R = warps->count;
    COF_SCRATCH(scratch, hyper->context);
    double *Kfu = cof_doubles(&scratch, PIECE * M), *k = cof_doubles(&scratch, M + R);
    double *A = cof_doubles(&scratch, cof_max(M, R) * M), *Kuu = cof_doubles(&scratch, M * M);
    COF_TRY(cof_agree(hyper->context, cof_arena_status(&scratch)));
    for (long first = 0; first < all->count; first += PIECE)
        cof_syrk(COF_T, M, covariances(inducing, all, first, Kfu), 1, Kfu, 1, A);
    cof_sum_ranks(hyper->context, M * M, A);
    cof_sandwich(COF_T, M, inverse, A);
    if (!cof_eigen(M, A, k)) cof_fill(M, 0, k); /* no field then counts */

    const double noise = SMOOTHING * inducing->jitter / inducing->jitter_share;
    for (long j = 0; j < R; j++) { /* A turns into the fields' coefficients */
        const bool counts = k[j] > 1e-3 * noise;
        warps->absorbed[j] = counts ? k[j] / (k[j] + noise) : 0;
        if (counts)
            cof_scale(M, 1 / sqrt(k[j]), A + j * M);
        else
            cof_fill(M, 0, A + j * M);
    }
    cof_times_lower(COF_N, R, M, inverse, A);
    cof_share_first_rank(hyper->context, R * M, A);
    cof_share_first_rank(hyper->context, R, warps->absorbed);
    for (long first = 0; first < all->count; first += PIECE)
        cof_gemm(COF_N, COF_T, covariances(inducing, all, first, Kfu), R, M, 1, Kfu, A, 0,
                 warps->at_rows + first * R);
    cof_covariance_cross(&hyper->covariance, M, inducing->Z->value, M, inducing->Z->value, Kuu);
    cof_gemm(COF_N, COF_T, M, R, M, 1, Kuu, A, 0, warps->at_points);
    return COF_OK;
}
