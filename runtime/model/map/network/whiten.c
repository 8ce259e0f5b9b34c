#include "runtime/model/map/network/whiten.h"

#include "runtime/base/linalg.h"
#include "runtime/base/moments.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Directions with less than this share of the largest variance would need huge weights, which
 * make the map wild between the training rows. They are left out. */
static const double LEAST_SHARE = 1e-7;

cof_status cof_whitening_learn(cof_whitening *whitening, cof_arena *arena,
                               const cof_features *features, const cof_data *data)
{
    const long N = data->rows, M = features->M;
    COF_SCRATCH(scratch, arena->context);
    *whitening = (cof_whitening){M, NULL, cof_doubles(arena, M * M), cof_doubles(arena, N * M)};
    double *C = cof_doubles(&scratch, N * M), *variance = cof_doubles(&scratch, M),
           *P = whitening->P;
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_features_kernel(features, arena->context, data, 0, N, C));

    cof_column_moments own;
    COF_TRY(cof_measure_columns(arena, N, M, C, &own));
    whitening->mean = own.mean;
    for (long n = 0; n < N; n++) cof_axpy(M, -1, whitening->mean, C + n * M);
    cof_syrk(COF_T, M, N, 1 / (double)data->total_rows, C, 0,
             P); /* C'C / N = U diag(variance) U' */
    cof_sum_ranks(arena->context, M * M, P);
    if (!cof_eigen(M, P, variance))
        return COF_FAIL(arena->context, "the kernel of a kernel_map is not finite on these rows");
    for (long m = 0; m < M; m++)
        cof_scale(M, variance[m] > LEAST_SHARE * fabs(variance[0]) ? 1 / sqrt(variance[m]) : 0,
                  P + m * M);
    cof_gemm(COF_N, COF_T, N, M, M, 1, C, P, 0, whitening->phi);
    return COF_OK;
}

void cof_whitening_undo(const cof_whitening *whitening, long outputs, const double *of_phi,
                        double *of_c)
{
    const long M = whitening->M;
    cof_gemm(COF_N, COF_N, outputs, M, M, 1, of_phi, whitening->P, 0, of_c); /* W P */
    cof_copy(outputs, of_phi + outputs * M, of_c + outputs * M);
    cof_gemv(COF_N, outputs, M, -1, of_c, whitening->mean, 1,
             of_c + outputs * M); /* b - W P mean */
}
