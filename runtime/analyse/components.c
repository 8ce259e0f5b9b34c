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

/* Copies to Y [N,width], if it is given, a sample of each node's columns. Returns their number. */
static long gather(const cof_fit *fit, const cof_data *rows, const bool *taken, long width,
                   double *Y)
{
    long at = 0;
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_node *node = &fit->nodes[s];
        const double *values = cof_node_block(node, rows)->values;
        if (!taken[node->spec->view] || !values) continue;
        const long count = cof_min(node->D, MOST_COLUMNS);
        cof_random random = cof_random_seeded(0, 0);
        long column[MOST_COLUMNS];
        for (long j = 0; j < count; j++) column[j] = cof_random_in_run(&random, node->D, count, j);
        for (long n = 0; Y && n < rows->rows; n++)
            for (long j = 0; j < count; j++)
                Y[n * width + at + j] = values[n * node->D + column[j]];
        at += count;
    }
    return at;
}

cof_status cof_own_components(cof_arena *arena, const cof_fit *fit, const cof_data *rows,
                              const bool *taken, long wanted, cof_components *components)
{
    COF_SCRATCH(scratch, fit->context);
    const long N = rows->rows, D = gather(fit, rows, taken, 0, NULL);
    double *Y = cof_doubles(&scratch, N * D);
    COF_TRY(cof_arena_status(&scratch));
    gather(fit, rows, taken, D, Y);
    for (int pass = 0; pass < 2; pass++) /* once the gaps are closed, they count in the variance */
        COF_TRY(cof_centre(fit->context, N, D, pass > 0, Y));
    for (long i = 0; i < N * D; i++) Y[i] = Y[i] > CLIP ? CLIP : Y[i] < -CLIP ? -CLIP : Y[i];
    COF_TRY(cof_centre(fit->context, N, D, false, Y));
    COF_TRY(cof_principal(arena, N, D, Y, wanted, components));
    if (components->count == 0 || !cof_fit_is_curved(fit)) return COF_OK;
    return cof_bent_components(arena, N, LANDMARKS, wanted, components);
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
    double *counts = cof_doubles(&scratch, N * W);
    COF_TRY(cof_arena_status(&scratch));
    for (long j = 0; j < W; j++)
        for (long n = 0, d = j * D / W; n < N; n++) {
            T[n * W + j] = Y[n * D + d];
            counts[n * W + j] = isnan(Y[n * D + d]) ? 0 : weight[d];
        }
    COF_TRY(cof_centre(context, N, W, false, T));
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
