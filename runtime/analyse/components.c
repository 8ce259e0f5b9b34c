#include "runtime/analyse/components.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MOST_COLUMNS = 1024, MOST_TARGETS = 256, LANDMARKS = 96, PENALTIES = 9 };
static const double CLIP = 3; /* standard deviations: no single row then carries a component */

bool cof_views_have_all_rows(const cof_fit *fit)
{
    for (long view = 0; view < cof_view_count(fit->model); view++)
        if (fit->coding.of[view].observed_rows < fit->rows) return false;
    return true;
}

/* Centres the columns of Y [N,D], and sets its gaps to zero. */
static void centre(long N, long D, double *Y, double *work /* [2,D] */)
{
    double *mean = work, *count = work + D;
    cof_fill(2 * D, 0, work);
    for (const double *y = Y; y < Y + N * D; y += D) {
#pragma omp simd
        for (long d = 0; d < D; d++) {
            mean[d] += isnan(y[d]) ? 0 : y[d];
            count[d] += isnan(y[d]) ? 0.0 : 1.0;
        }
    }
    for (long d = 0; d < D; d++) mean[d] /= fmax(count[d], 1);
    for (double *y = Y; y < Y + N * D; y += D) {
#pragma omp simd
        for (long d = 0; d < D; d++) y[d] = (isnan(y[d]) ? mean[d] : y[d]) - mean[d];
    }
}

static void standardise(long N, long D, double *Y, double *work /* [2,D] */)
{
    centre(N, D, Y, work);
    cof_fill(D, 0, work);
    for (const double *y = Y; y < Y + N * D; y += D) {
#pragma omp simd
        for (long d = 0; d < D; d++) work[d] += y[d] * y[d];
    }
    for (long d = 0; d < D; d++)
        work[d] = work[d] > 1e-24 * (double)N ? sqrt((double)N / work[d]) : 0;
    for (double *y = Y; y < Y + N * D; y += D) {
#pragma omp simd
        for (long d = 0; d < D; d++) {
            const double z = y[d] * work[d], capped = z > CLIP ? CLIP : z;
            y[d] = capped < -CLIP ? -CLIP : capped;
        }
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
        long column[MOST_COLUMNS];
        for (long j = 0; j < count; j++) {
            const long first = j * node.D / count, end = (j + 1) * node.D / count;
            column[j] = first + cof_random_below(&random, end - first);
        }
        for (long n = 0; Y && n < rows->rows; n++)
            for (long j = 0; j < count; j++) Y[n * width + at + j] = values[n * node.D + column[j]];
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
    double *work = cof_doubles(&scratch, 2 * W), *counts = cof_doubles(&scratch, N * W);
    COF_TRY(cof_arena_status(&scratch));
    for (long j = 0; j < W; j++)
        for (long n = 0, d = j * D / W; n < N; n++) {
            T[n * W + j] = Y[n * D + d];
            counts[n * W + j] = isnan(Y[n * D + d]) ? 0 : weight[d];
        }
    centre(N, W, T, work);
    cof_gemm(COF_T, COF_N, r, W, N, 1, components->scores, T, 0, B);
    *r2 = 0;
    for (int step = 0; r > 0 && step < PENALTIES; step++) {
        const double penalty = components->variance[0] * pow(3, 1 - step),
                     *s = components->variance;
        for (long j = 0; j < r; j++) {
            const double share = s[j] / (s[j] + penalty) / (double)N;
            for (long i = j; i < N * r; i += r) shrunk[i] = components->scores[i] * share;
        }
        cof_gemm(COF_N, COF_N, N, W, r, 1, shrunk, B, 0, fitted);
        double missed = 0, total = 0;
        for (long n = 0; n < N; n++) {
            const double others = 1 - 1 / (double)N;
            const double rest = others - cof_dot(r, shrunk + n * r, components->scores + n * r);
            double errors = 0, squares = 0;
#pragma omp simd reduction(+ : errors, squares)
            for (long i = n * W; i < (n + 1) * W; i++) {
                errors += counts[i] * cof_square(T[i] - fitted[i]);
                squares += counts[i] * cof_square(T[i]);
            }
            missed += errors / cof_square(rest);
            total += squares / cof_square(others);
        }
        if (total > 0) *r2 = fmax(*r2, 1 - missed / total);
    }
    return COF_OK;
}
