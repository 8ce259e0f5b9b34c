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

/* scores [N,k] = the leading eigenvectors of Y Y', of any length. */
static cof_status by_rows(cof_arena *scratch, long N, long D, const double *Y, long k,
                          double *scores, double *values)
{
    double *gram = cof_doubles(scratch, N * N), *vectors = cof_doubles(scratch, k * N);
    COF_TRY(cof_arena_status(scratch));
    cof_syrk(COF_N, N, D, 1, Y, 0, gram);
    if (!cof_eigen_top(N, k, gram, vectors, values)) return failed(scratch->context);
    cof_transpose(k, N, vectors, scores);
    return COF_OK;
}

/* scores [N,k] = Y V', for the leading eigenvectors V of Y'Y. */
static cof_status by_columns(cof_arena *scratch, long N, long D, const double *Y, long k,
                             double *scores, double *values)
{
    double *gram = cof_doubles(scratch, D * D), *vectors = cof_doubles(scratch, k * D);
    COF_TRY(cof_arena_status(scratch));
    cof_syrk(COF_T, D, N, 1, Y, 0, gram);
    cof_sum_ranks(scratch->context, D * D, gram);
    if (!cof_eigen_top(D, k, gram, vectors, values)) return failed(scratch->context);
    cof_gemm(COF_N, COF_T, N, k, D, 1, Y, vectors, 0, scores);
    return COF_OK;
}

/* The same within a subspace V [r,D] that V <- V Y'Y turns towards the leading directions. */
static cof_status by_subspace(cof_arena *scratch, long N, long D, const double *Y, long k,
                              double *scores, double *values)
{
    const long r = cof_min(k + SPARE_DIRECTIONS, D);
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
    return by_columns(scratch, N, r, YV, k, scores, values);
}

/* Keeps the first `count` columns of scores [N,k], scaled to mean square 1. */
static void whiten(cof_context *context, long N, long k, const double *scores, double total_rows,
                   cof_components *components)
{
    const long count = components->count;
    for (long j = 0; j < count; j++) {
        double square = 0;
        for (long n = 0; n < N; n++) square += cof_square(scores[n * k + j]);
        cof_sum_ranks(context, 1, &square);
        const double factor = sqrt(total_rows / square);
        for (long n = 0; n < N; n++) components->scores[n * count + j] = factor * scores[n * k + j];
    }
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
    COF_SCRATCH(scratch, context);
    double *scores = cof_doubles(&scratch, N * k), *values = components->variance;
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_arena_status(&scratch));
    if (k == 0) return COF_OK;

    if (N < D && N <= EXACT_UP_TO && !context->ranks)
        COF_TRY(by_rows(&scratch, N, D, Y, k, scores, values));
    else if (D <= EXACT_UP_TO)
        COF_TRY(by_columns(&scratch, N, D, Y, k, scores, values));
    else
        COF_TRY(by_subspace(&scratch, N, D, Y, k, scores, values));

    while (components->count < k && values[components->count] > RANK_TOLERANCE * values[0])
        components->count++;
    cof_scale(k, 1 / sums[0], values);
    whiten(context, N, k, scores, sums[0], components);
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
