/* The moments of a fitted GP map. For an uncertain x, k k' becomes Psi2 in the posterior's
 * variance, and the variance of its mean, w' (Psi2 - Psi1 Psi1') w, is added. */
#include "runtime/base/linalg.h"
#include "runtime/model/map/gp/map.h"

enum { ROWS = COF_PSI_ROWS, AT_ONCE = 4 }; /* rows that get a Psi2 each in one call */

/* An uncertain row's covariance of k is factored until this share of it is left. */
static const double NEGLIGIBLE = 1e-14;

typedef struct {
    const cof_gp_fitted *map;
    cof_psi psi;
    double *Psi2;      /* [AT_ONCE,M,M] */
    double *factor;    /* [M + 1,M] rows F, with F'F = E k k'; the first is E k */
    double *projected; /* [M + 1,max(M, D)] scratch */
    double *squares;   /* [ROWS,M] E (basis_i' k)^2 */
    double *shrink;    /* [D,M] 1 / (eigenvalue + noise), or [groups,M] for isotropic noise */
    bool isotropic;
} prediction;

/* variance [count,D] -= what the data remove from the columns of group g. */
static void remove_explained(const prediction *work, long g, long count, double *variance)
{
    const long M = work->map->M, D = work->map->base.node.D;
    for (long n = 0; n < count; n++) {
        const double *squares = work->squares + n * M;
        const double shared = work->isotropic ? cof_dot(M, squares, work->shrink + g * M) : 0;
        for (long d = 0; d < D; d++)
            if (work->map->group[d] == g)
                variance[n * D + d] -=
                    work->isotropic ? shared : cof_dot(M, squares, work->shrink + d * M);
    }
}

static void point_variances(const prediction *work, double *variance)
{
    const cof_gp_fitted *map = work->map;
    const long M = map->M, count = work->psi.count;
    for (long g = 0; g < map->groups; g++) {
        cof_gemm(COF_T, COF_T, count, M, M, 1, work->psi.Psi1, map->basis + g * M * M, 0,
                 work->squares);
        for (long i = 0; i < count * M; i++) work->squares[i] *= work->squares[i];
        remove_explained(work, g, count, variance);
    }
}

/* Cholesky with pivoting: fills rows F with F'F = C [M,M], and returns their number. The
 * diagonal of C is used up. */
static long factor_covariance(long M, double *C, double floor, double *F)
{
    for (long rank = 0; rank < M; rank++) {
        long pivot = 0;
        for (long m = 1; m < M; m++)
            if (C[m * M + m] > C[pivot * M + pivot]) pivot = m;
        const double left = C[pivot * M + pivot];
        if (!(left > floor)) return rank;
        double *f = F + rank * M, column[rank + 1];
        for (long r = 0; r < rank; r++) column[r] = F[r * M + pivot];
        cof_copy(M, C + pivot * M, f);
        cof_gemv(COF_T, rank, M, -1, F, column, 1, f);
        f[pivot] = left;
        cof_scale(M, 1 / sqrt(left), f);
        for (long m = 0; m < M; m++) C[m * M + m] -= f[m] * f[m];
        C[pivot * M + pivot] = 0;
    }
    return M;
}

/* sums [width] += the squares down the columns of F [rank,M] B', for B [width,M]. */
static void add_squares(const prediction *work, long rank, const double *F, long width,
                        const double *B, double *sums)
{
    cof_gemm(COF_N, COF_T, rank, width, work->map->M, 1, F, B, 0, work->projected);
    for (const double *row = work->projected; row < work->projected + rank * width; row += width) {
#pragma omp simd
        for (long j = 0; j < width; j++) sums[j] += row[j] * row[j];
    }
}

/* For loaded row n, whose Psi2 is given as a lower triangle. */
static void uncertain_variance(const prediction *work, long n, double *Psi2, double *variance)
{
    const cof_gp_fitted *map = work->map;
    const long M = map->M;
    double *mean = work->factor, largest = 0;
    for (long m = 0; m < M; m++) {
        mean[m] = work->psi.Psi1[m * work->psi.stride + n];
        largest = fmax(largest, Psi2[m * M + m]);
        cof_axpy(m + 1, -mean[m], mean, Psi2 + m * M);
    }
    cof_mirror_lower(M, Psi2);
    const long rank = factor_covariance(M, Psi2, NEGLIGIBLE * largest, mean + M);
    add_squares(work, rank, mean + M, map->base.node.D, map->weights, variance);
    for (long g = 0; g < map->groups; g++) {
        cof_fill(M, 0, work->squares);
        add_squares(work, rank + 1, mean, M, map->basis + g * M * M, work->squares);
        remove_explained(work, g, 1, variance);
    }
}

static void block_variances(prediction *work, double *variance)
{
    cof_psi *psi = &work->psi;
    const long M = psi->M, D = work->map->base.node.D, count = psi->count;
    for (long n = 0; n < count; n++) cof_fill(D, psi->psi0[n], variance + n * D);
    if (psi->uncertain) {
        for (long n = 0; n < count; n++) psi->member[n * ROWS + n] = 1;
        cof_fill(count * M * M, 0, work->Psi2);
        cof_psi2_add(psi, count, work->Psi2);
        for (long n = 0; n < count; n++)
            uncertain_variance(work, n, work->Psi2 + n * M * M, variance + n * D);
    } else {
        point_variances(work, variance);
    }
    for (long i = 0; i < count * D; i++) variance[i] = fmax(variance[i], 0);
}

static cof_status prepare_variances(prediction *work, cof_arena *arena)
{
    const cof_gp_fitted *map = work->map;
    const long M = map->M, D = map->base.node.D;
    /* Only a collapsed posterior depends on the noise; see fitted.h. */
    const cof_likelihood *likelihood = &map->base.likelihood;
    const double *noise = likelihood->family->is_gaussian ? likelihood->dispersion : NULL;
    work->isotropic = !noise || map->base.node.spec->noise == COF_NOISE_ISOTROPIC;
    const long kinds = work->isotropic ? map->groups : D;
    work->squares = cof_doubles(arena, ROWS * M);
    work->shrink = cof_doubles(arena, kinds * M);
    if (work->psi.uncertain) {
        work->Psi2 = cof_doubles(arena, AT_ONCE * M * M);
        work->factor = cof_doubles(arena, (M + 1) * M);
        work->projected = cof_doubles(arena, (M + 1) * cof_max(M, D));
    }
    COF_TRY(cof_arena_status(arena));
    for (long j = 0; j < kinds; j++) {
        const double *eigenvalues = map->eigenvalues + (work->isotropic ? j : map->group[j]) * M;
        for (long i = 0; i < M; i++)
            work->shrink[j * M + i] =
                1 / (eigenvalues[i] + (noise ? noise[work->isotropic ? 0 : j] : 1));
    }
    return COF_OK;
}

cof_status cof_gp_psi_init(const cof_gp_fitted *map, cof_arena *arena, const cof_rows *rows,
                           long groups, cof_psi *psi)
{
    const cof_node *node = &map->base.node;
    const cof_kernel *kernel = node->spec->kernel;
    const bool uncertain = rows->variance && cof_kernel_takes_variances(kernel);
    return cof_psi_init(psi, arena, kernel, node->K, map->theta, map->M, map->Z,
                        (cof_psi_needs){rows->count, groups, uncertain});
}

cof_status cof_gp_predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance)
{
    COF_SCRATCH(scratch, context);
    prediction work = {.map = (const cof_gp_fitted *)map};
    cof_psi *psi = &work.psi;
    COF_TRY(cof_gp_psi_init(work.map, &scratch, rows, f_variance ? AT_ONCE : 0, psi));
    if (f_variance) COF_TRY(prepare_variances(&work, &scratch));
    const long K = psi->K, M = psi->M, D = map->node.D;
    const long step = f_variance && psi->uncertain ? AT_ONCE : ROWS;
    for (long first = 0; first < rows->count; first += step) {
        const cof_rows block = cof_rows_slice(rows, K, D, first, step);
        cof_psi_load(psi, block.count, block.mean, block.variance);
        cof_gemm_strided(COF_T, COF_T, block.count, D, M, 1, psi->Psi1, psi->stride,
                         work.map->weights, M, 0, f_mean + first * D, D);
        for (long n = first; work.map->intercept && n < first + block.count; n++)
            cof_axpy(D, 1, work.map->intercept, f_mean + n * D);
        if (f_variance) block_variances(&work, f_variance + first * D);
    }
    return COF_OK;
}
