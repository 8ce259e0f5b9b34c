#include "runtime/analyse/components.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MOST_COLUMNS = 1024, MOST_TARGETS = 512, LANDMARKS = 96, PENALTIES = 9 };
static const double CLIP = 3; /* standard deviations: no single row then carries a component */

/* Centres the columns of Y [N,D], and sets its gaps to zero. */
static void centre(long N, long D, double *Y, double *work /* [2,D] */)
{
    double *sum = work, *count = work + D;
    cof_fill(2 * D, 0, work);
    for (long n = 0; n < N; n++)
        for (long d = 0; d < D; d++) {
            sum[d] += isnan(Y[n * D + d]) ? 0 : Y[n * D + d];
            count[d] += !isnan(Y[n * D + d]);
        }
    for (long n = 0; n < N; n++)
        for (long d = 0; d < D; d++)
            Y[n * D + d] = isnan(Y[n * D + d]) ? 0 : Y[n * D + d] - sum[d] / count[d];
}

static void standardise(long N, long D, double *Y, double *work /* [2,D] */)
{
    centre(N, D, Y, work);
    cof_fill(D, 0, work);
    for (long n = 0; n < N; n++)
        for (long d = 0; d < D; d++) work[d] += cof_square(Y[n * D + d]) / (double)N;
    for (long d = 0; d < D; d++) work[d] = work[d] > 1e-24 ? 1 / sqrt(work[d]) : 0;
    for (long n = 0; n < N; n++)
        for (long d = 0; d < D; d++) {
            const double z = Y[n * D + d] * work[d];
            Y[n * D + d] = z > CLIP ? CLIP : z < -CLIP ? -CLIP : z;
        }
    centre(N, D, Y, work);
}

/* Copies to Y [N,width], if it is given, a sample of each node's columns. Returns their number. */
static long gather(const cof_fit *fit, const cof_data *rows, const bool *taken, long width,
                   double *Y)
{
    long at = 0;
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_node node = cof_node_of(fit->model, &fit->coding, s);
        const double *values = cof_node_block(&node, rows)->values;
        if (!taken[node.spec->view] || !values) continue;
        const long count = cof_min(node.D, MOST_COLUMNS);
        cof_random random = cof_random_seeded(0, 0);
        for (long j = 0; Y && j < count; j++) {
            const long first = j * node.D / count, end = (j + 1) * node.D / count;
            const long d = first + cof_random_below(&random, end - first);
            for (long n = 0; n < rows->rows; n++) Y[n * width + at + j] = values[n * node.D + d];
        }
        at += count;
    }
    return at;
}

/* Replaces the components by those of themselves and, with as much variance again, of Gaussian
 * bumps around some rows. */
static cof_status bend(cof_arena *arena, long N, long wanted, cof_components *components)
{
    COF_SCRATCH(scratch, arena->context);
    const long r = components->count, M = cof_min(N, LANDMARKS), W = r + M;
    const double total = cof_sum(r, components->variance);
    double *F = cof_doubles(&scratch, N * W), *work = cof_doubles(&scratch, 2 * W), bumps = 0;
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < N; n++)
        for (long j = 0; j < r; j++)
            F[n * W + j] = components->scores[n * r + j] * sqrt(components->variance[j] / total);
    for (long n = 0; n < N; n++)
        for (long m = 0; m < M; m++) {
            const double *landmark = F + m * N / M * W;
            double distance = 0;
            for (long j = 0; j < r; j++) distance += cof_square(F[n * W + j] - landmark[j]);
            F[n * W + r + m] = exp(-distance);
        }
    centre(N, W, F, work);
    for (long n = 0; n < N; n++) bumps += cof_dot(M, F + n * W + r, F + n * W + r) / (double)N;
    for (long n = 0; bumps > 0 && n < N; n++) cof_scale(M, 1 / sqrt(bumps), F + n * W + r);
    return cof_principal(arena, N, W, F, wanted, components);
}

cof_status cof_own_components(cof_arena *arena, const cof_fit *fit, const cof_data *rows,
                              const bool *taken, long wanted, cof_components *components)
{
    COF_SCRATCH(scratch, fit->context);
    const long N = rows->rows, D = gather(fit, rows, taken, 0, NULL);
    double *Y = cof_doubles(&scratch, N * D), *work = cof_doubles(&scratch, 2 * D);
    COF_TRY(cof_arena_status(&scratch));
    gather(fit, rows, taken, D, Y);
    standardise(N, D, Y, work);
    COF_TRY(cof_principal(arena, N, D, Y, wanted, components));
    if (components->count == 0 || !cof_fit_is_curved(fit)) return COF_OK;
    return bend(arena, N, wanted, components);
}

/* With U = scores / sqrt(N), the smoother is H = 1 1' / N + U diag(s / (s + penalty)) U', and a
 * row's left-out residual is its own over 1 - H_nn. */
cof_status cof_ridge_r2(cof_context *context, const cof_components *components, long N, long D,
                        const double *Y, const double *weight, double *r2)
{
    COF_SCRATCH(scratch, context);
    const long r = components->count, W = cof_min(D, MOST_TARGETS);
    double *T = cof_doubles(&scratch, N * W), *fitted = cof_doubles(&scratch, N * W);
    double *B = cof_doubles(&scratch, r * W), *shrunk = cof_doubles(&scratch, N * r);
    double *work = cof_doubles(&scratch, 2 * W);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < N * W; i++) T[i] = Y[i / W * D + i % W * D / W];
    centre(N, W, T, work);
    cof_gemm(COF_T, COF_N, r, W, N, 1, components->scores, T, 0, B);
    *r2 = 0;
    for (int step = 0; r > 0 && step < PENALTIES; step++) {
        const double penalty = components->variance[0] * pow(3, 1 - step),
                     *s = components->variance;
        for (long i = 0; i < N * r; i++)
            shrunk[i] = components->scores[i] * s[i % r] / (s[i % r] + penalty) / (double)N;
        cof_gemm(COF_N, COF_N, N, W, r, 1, shrunk, B, 0, fitted);
        double missed = 0, total = 0;
        for (long n = 0; n < N; n++) {
            const double others = 1 - 1 / (double)N;
            const double rest = others - cof_dot(r, shrunk + n * r, components->scores + n * r);
            for (long j = 0; j < W; j++) {
                const long d = j * D / W, i = n * W + j;
                if (isnan(Y[n * D + d])) continue;
                missed += weight[d] * cof_square((T[i] - fitted[i]) / rest);
                total += weight[d] * cof_square(T[i] / others);
            }
        }
        if (total > 0) *r2 = fmax(*r2, 1 - missed / total);
    }
    return COF_OK;
}
