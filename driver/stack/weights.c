/* Weights that sum to 1 give the error sum_m w_m e_m, so its square is w'G w, for the Gram matrix G
 * of the members' errors. On few rows the least of that is noisy, so it is averaged over a Bayesian
 * bootstrap of the rows (Rubin 1981), which shares weight among members that they cannot tell
 * apart. */
#include "driver/stack/weights.h"

#include "runtime/base/linalg.h"
#include "runtime/base/random.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { REPLICATES = 100, MOST_MOVES = 5000 };

/* A member with less is not worth its place in the file, or its time in every prediction. */
static const double LEAST_WEIGHT = 0.02;

/* Each move takes weight from the member with the largest slope to that with the least. */
void least_on_simplex(long M, const double *G, double *w)
{
    double slope[MOST_MEMBERS];
    long first = 0;
    for (long m = 1; m < M; m++)
        if (G[m * M + m] < G[first * M + first]) first = m;
    cof_fill(M, 0, w);
    w[first] = 1;
    cof_copy(M, G + first * M, slope);
    for (long move = 0; move < MOST_MOVES; move++) {
        long from = -1, to = 0;
        for (long m = 0; m < M; m++) {
            if (slope[m] < slope[to]) to = m;
            if (w[m] > 0 && (from < 0 || slope[m] > slope[from])) from = m;
        }
        if (from < 0 || !(slope[from] - slope[to] > 1e-9 * G[first * M + first])) return;
        const double curvature = G[to * M + to] - 2 * G[to * M + from] + G[from * M + from];
        const double step = fmin((slope[from] - slope[to]) / fmax(curvature, 0), w[from]);
        w[from] -= step;
        w[to] += step;
        for (long m = 0; m < M; m++) slope[m] += step * (G[to * M + m] - G[from * M + m]);
    }
}

/* errors [W] of one member in row n; 0 where there is nothing to compare. */
static void row_errors(const stacking_problem *problem, long member, long n, double *errors)
{
    const long W = problem->truth->width;
    for (long w = 0; w < W; w++) {
        const double error =
            problem->truth->values[n * W + w] - problem->members[member].mean[n * W + w];
        errors[w] = isnan(error) ? 0 : error * problem->factor[w];
    }
}

/* order [count] lists the members from the least squared error up. */
static cof_status rank_members(cof_arena *scratch, const stacking_problem *problem, row_list rows,
                               long *order)
{
    const long W = problem->truth->width;
    double *loss = cof_doubles(scratch, problem->count), *errors = cof_doubles(scratch, W);
    COF_TRY(cof_arena_status(scratch));
    for (long m = 0; m < problem->count; m++)
        for (long i = 0; i < rows.count; i++) {
            row_errors(problem, m, rows.rows[i], errors);
            loss[m] += cof_dot(W, errors, errors);
        }
    cof_sort_order(problem->count, loss, order);
    return COF_OK;
}

cof_status stacking_weights(cof_context *context, const stacking_problem *problem, row_list rows,
                            double *weights)
{
    COF_SCRATCH(scratch, context);
    const long M = cof_min(problem->count, MOST_MEMBERS), W = problem->truth->width;
    long *order = COF_NEW(&scratch, long, problem->count);
    double *errors = cof_doubles(&scratch, M * W), *G = cof_doubles(&scratch, REPLICATES * M * M);
    COF_TRY(rank_members(&scratch, problem, rows, order));
    for (long i = 0; i < rows.count; i++) {
        const long n = rows.rows[i];
        double own[MOST_MEMBERS * MOST_MEMBERS] = {0};
        for (long m = 0; m < M; m++) row_errors(problem, order[m], n, errors + m * W);
        cof_syrk(COF_N, M, W, 1, errors, 0, own);
        cof_random random = cof_random_seeded(problem->seed, (uint64_t)problem->cluster[n]);
        for (long r = 0; r < REPLICATES; r++)
            cof_axpy(M * M, -log(cof_random_uniform(&random)), own, G + r * M * M);
    }
    cof_fill(problem->count, 0, weights);
    for (long r = 0; r < REPLICATES; r++) {
        double w[MOST_MEMBERS];
        least_on_simplex(M, G + r * M * M, w);
        for (long m = 0; m < M; m++) weights[order[m]] += w[m] / REPLICATES;
    }
    for (long m = 0; m < problem->count; m++)
        if (weights[m] < LEAST_WEIGHT) weights[m] = 0;
    const double total = cof_sum(problem->count, weights);
    for (long m = 0; m < problem->count; m++) weights[m] /= total;
    return COF_OK;
}
