#include "runtime/base/principal.h"

#include "runtime/base/linalg.h"
#include "runtime/base/random.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Beyond this size the components come from a randomised range finder, with the oversampling and
 * the few power iterations that Halko, Martinsson and Tropp (2011) advise. */
enum { EXACT_UP_TO = 400, SPARE_DIRECTIONS = 10, ROUNDS = 4 };

static const double RANK_TOLERANCE = 1e-10; /* of the largest variance */

static cof_status failed(cof_context *context)
{
    return COF_FAIL_NUMERIC(context, "the principal components could not be found");
}

cof_status cof_leading_axes(cof_arena *arena, long N, long D, const double *Y, long wanted,
                            cof_axes *axes)
{
    cof_context *context = arena->context;
    const bool by_rows = N < D && !context->ranks;
    const long n = by_rows ? N : D, k = cof_min(wanted, n);
    COF_SCRATCH(scratch, context);
    double *gram = cof_doubles(&scratch, n * n), *vectors = cof_doubles(&scratch, k * n);
    *axes = (cof_axes){0, cof_doubles(arena, k * D), cof_doubles(arena, k)};
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_arena_status(arena));
    cof_syrk(by_rows ? COF_N : COF_T, n, by_rows ? D : N, 1, Y, 0, gram);
    cof_sum_ranks(context, n * n, gram);
    if (!cof_eigen_top(n, k, gram, vectors, axes->values)) return failed(context);
    while (axes->count < k && axes->values[axes->count] > RANK_TOLERANCE * axes->values[0])
        axes->count++;
    if (!by_rows) {
        cof_copy(axes->count * D, vectors, axes->vectors);
        return COF_OK;
    }
    for (long i = 0; i < axes->count; i++) cof_scale(N, 1 / sqrt(axes->values[i]), vectors + i * N);
    cof_gemm(COF_N, COF_N, axes->count, D, N, 1, vectors, Y, 0, axes->vectors);
    return COF_OK;
}

/* Replaces Y by Y V' [N,r], for a subspace V [r,D] that V <- V Y'Y turns towards the leading
 * directions. */
static cof_status project(cof_arena *scratch, long N, long D, long r, const double **projected)
{
    const double *Y = *projected;
    double *V = cof_doubles(scratch, r * D), *YV = cof_doubles(scratch, N * r);
    COF_TRY(cof_arena_status(scratch));
    cof_random random = cof_random_seeded(0, 0);
    for (long i = 0; i < r * D; i++) V[i] = cof_random_uniform(&random) - 0.5;
    for (int round = 0; round < ROUNDS; round++) {
        cof_gemm(COF_N, COF_T, N, r, D, 1, Y, V, 0, YV);
        cof_gemm(COF_T, COF_N, r, D, N, 1, YV, Y, 0, V);
        cof_sum_ranks(scratch->context, r * D, V);
        if (!cof_orthonormalise(r, D, V)) return failed(scratch->context);
    }
    cof_gemm(COF_N, COF_T, N, r, D, 1, Y, V, 0, YV);
    *projected = YV;
    return COF_OK;
}

cof_status cof_principal(cof_arena *arena, long N, long D, const double *Y, long wanted,
                         cof_components *components)
{
    cof_context *context = arena->context;
    double sums[2] = {(double)N, cof_dot(N * D, Y, Y)};
    cof_sum_ranks(context, 2, sums);
    const long k = cof_min(wanted, cof_min((long)sums[0], D));
    *components = (cof_components){.scores = cof_doubles(arena, N * k),
                                   .variance = cof_doubles(arena, k),
                                   .total = sums[1] / sums[0]};
    COF_TRY(cof_arena_status(arena));
    if (k == 0) return COF_OK;

    COF_SCRATCH(scratch, context);
    const bool is_exact = D <= EXACT_UP_TO || (N <= EXACT_UP_TO && !context->ranks);
    const long r = is_exact ? D : cof_min(k + SPARE_DIRECTIONS, D);
    if (!is_exact) COF_TRY(project(&scratch, N, D, r, &Y));
    cof_axes axes;
    COF_TRY(cof_leading_axes(&scratch, N, r, Y, k, &axes));
    components->count = axes.count;
    for (long j = 0; j < axes.count; j++) {
        components->variance[j] = axes.values[j] / sums[0];
        cof_scale(r, 1 / sqrt(components->variance[j]), axes.vectors + j * r);
    }
    cof_gemm(COF_N, COF_T, N, axes.count, r, 1, Y, axes.vectors, 0, components->scores);
    return COF_OK;
}

cof_status cof_bent_components(cof_arena *arena, long N, long landmarks, long wanted,
                               cof_components *components)
{
    COF_SCRATCH(scratch, arena->context);
    const long r = components->count, M = cof_min(N, landmarks), W = r + M;
    const double total = cof_sum(r, components->variance);
    double *F = cof_doubles(&scratch, N * W), bumps = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < N; n++)
        for (long j = 0; j < r; j++)
            F[n * W + j] = components->scores[n * r + j] * sqrt(components->variance[j] / total);
    for (long n = 0; n < N; n++)
        for (long m = 0; m < M; m++)
            F[n * W + r + m] = exp(-cof_squared_distance(r, F + n * W, F + m * N / M * W));
    COF_TRY(cof_centre(arena->context, N, W, false, F));
    for (long n = 0; n < N; n++) bumps += cof_dot(M, F + n * W + r, F + n * W + r) / (double)N;
    for (long n = 0; bumps > 0 && n < N; n++) cof_scale(M, 1 / sqrt(bumps), F + n * W + r);
    return cof_principal(arena, N, W, F, wanted, components);
}
