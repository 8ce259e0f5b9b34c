#include "runtime/infer/exemplars/kalman.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MEMBERS = COF_KALMAN_MEMBERS, TILE = 64 };
static const double NEGLIGIBLE = 1e-5;    /* of the largest weight */
static const double MOST_SHRINKING = 0.1; /* conditioning leaves this much of a probability */

cof_status cof_kalman_init(cof_arena *arena, const cof_ensemble *ensemble, cof_kalman *kalman)
{
    const long A = ensemble->exemplars.count, W = ensemble->given.width;
    *kalman = (cof_kalman){.exemplar = COF_NEW(arena, long, A),
                           .weight = cof_doubles(arena, A),
                           .L = cof_doubles(arena, MEMBERS * MEMBERS),
                           .gram = cof_doubles(arena, MEMBERS * MEMBERS),
                           .S = cof_doubles(arena, MEMBERS * W),
                           .centre = cof_doubles(arena, W)};
    return cof_arena_status(arena);
}

/* The c with sum min(1, weight / c) = MEMBERS; 0 if every active exemplar can be a member. */
static double sampling_threshold(const cof_kalman *kalman)
{
    if (kalman->active <= MEMBERS) return 0;
    double threshold = 1.0 / MEMBERS;
    for (long before = -1, heavy = 0; heavy > before;) {
        double light = 0;
        before = heavy;
        heavy = 0;
        for (long i = 0; i < kalman->active; i++) {
            heavy += kalman->weight[i] >= threshold;
            light += kalman->weight[i] >= threshold ? 0 : kalman->weight[i];
        }
        if (heavy >= MEMBERS) break;
        threshold = light / (double)(MEMBERS - heavy);
    }
    return threshold;
}

/* Heavy exemplars are members at their own weight, and the others are sampled systematically
 * (Fearnhead and Clifford's resampling), which leaves weighted sums unbiased. */
static void choose_members(cof_kalman *kalman)
{
    const double threshold = sampling_threshold(kalman);
    double credit = 0.5 * threshold;
    kalman->members = 0;
    for (long i = 0; i < kalman->active && kalman->members < MEMBERS; i++) {
        if (kalman->weight[i] < threshold) {
            credit += kalman->weight[i];
            if (credit < threshold) continue;
            credit -= threshold;
        }
        kalman->member[kalman->members] = kalman->exemplar[i];
        kalman->root[kalman->members++] = sqrt(fmax(kalman->weight[i], threshold));
    }
}

void cof_kalman_choose(cof_kalman *kalman, long A, const double *weight)
{
    double top = 0;
#pragma omp simd reduction(max : top)
    for (long a = 0; a < A; a++) top = weight[a] > top ? weight[a] : top;
    long active = 0;
    for (long a = 0; a < A; a++) { /* without a branch, which could not be predicted */
        kalman->exemplar[active] = a;
        kalman->weight[active] = weight[a];
        active += !(weight[a] <= NEGLIGIBLE * top);
    }
    kalman->active = active;
    cof_scale(kalman->active, 1 / cof_sum(kalman->active, kalman->weight), kalman->weight);
    choose_members(kalman);
}

/* mean [count] of the columns of `values`, whose rows are W apart. */
COF_EVERY_WIDTH static void weighted_mean(const cof_kalman *kalman, long W, long count,
                                          const double *values, double *mean)
{
    cof_fill(count, 0, mean);
    const long *listed = kalman->exemplar;
    long i = 0;
    for (; i + 4 <= kalman->active; i += 4) { /* rows are often too short to be worth a call */
        const double *a = values + listed[i] * W, *b = values + listed[i + 1] * W;
        const double *c = values + listed[i + 2] * W, *d = values + listed[i + 3] * W;
        const double *w = kalman->weight + i;
#pragma omp simd
        for (long j = 0; j < count; j++)
            mean[j] += (w[0] * a[j] + w[1] * b[j]) + (w[2] * c[j] + w[3] * d[j]);
    }
    for (; i < kalman->active; i++)
        cof_axpy(count, kalman->weight[i], values + listed[i] * W, mean);
}

static void measure_members(cof_kalman *kalman, const cof_ensemble *ensemble)
{
    const long B = kalman->members, W = ensemble->given.width;
    cof_fill(B * B, 0, kalman->gram);
    cof_fill(B, 0, kalman->pull);
    if (ensemble->observed == 0) return;

    const double *fitted = ensemble->given.mean, *y = ensemble->y;
    double *centre = kalman->centre, *scale = ensemble->work, *r = scale + W;
    weighted_mean(kalman, W, W, fitted, centre);
    cof_ensemble_whiten(ensemble, centre, scale);
    for (long j = 0; j < W; j++) {
        if (isnan(y[j])) scale[j] = 0;
        r[j] = isnan(y[j]) ? 0 : (y[j] - centre[j]) * scale[j];
    }
    for (long i = 0; i < B; i++) {
        const double *own = fitted + kalman->member[i] * W, root = kalman->root[i];
#pragma omp simd
        for (long j = 0; j < W; j++) kalman->S[i * W + j] = root * (own[j] - centre[j]) * scale[j];
    }
    cof_syrk(COF_N, B, W, 1, kalman->S, 0, kalman->gram);
    cof_gemv(COF_N, B, W, 1, kalman->S, r, 0, kalman->pull);
}

static void solve_at_gain(cof_kalman *kalman, double gain)
{
    const long B = kalman->members;
    cof_fill(B, 0, kalman->coefficient);
    cof_identity(B, kalman->L);
    cof_axpy(B * B, gain, kalman->gram, kalman->L);
    if (!cof_cholesky(B, kalman->L)) { /* the noise is lost in rounding: keep the plain mean */
        cof_identity(B, kalman->L);
        return;
    }
    cof_axpy(B, gain, kalman->pull, kalman->coefficient);
    cof_cholesky_solve(B, 1, kalman->L, kalman->coefficient);
    for (long i = 0; i < B; i++) kalman->coefficient[i] *= kalman->root[i];
}

void cof_kalman_condition(cof_kalman *kalman, const cof_ensemble *ensemble, double gain)
{
    measure_members(kalman, ensemble);
    solve_at_gain(kalman, gain);
}

/* For `count` <= TILE columns; `plain` receives the mean before conditioning. */
static void tile_moments(const cof_kalman *kalman, long W, long count, const double *values,
                         double *plain, double *mean, double *variance)
{
    const long B = kalman->members;
    double deviation[MEMBERS * TILE];
    weighted_mean(kalman, W, count, values, plain);
    cof_copy(count, plain, mean);
    for (long i = 0; i < B; i++) {
        double *own = deviation + i * count;
        cof_copy(count, values + kalman->member[i] * W, own);
        cof_axpy(count, -1, plain, own);
        cof_axpy(count, kalman->coefficient[i], own, mean);
        cof_scale(count, kalman->root[i], own);
    }
    if (!variance) return;
    cof_solve_left(COF_N, B, count, kalman->L, deviation);
    cof_fill(count, 0, variance);
    for (long i = 0; i < B; i++)
        for (long j = 0; j < count; j++) variance[j] += cof_square(deviation[i * count + j]);
}

static void add_noise(const cof_kalman *kalman, long W, const double *noise, double *variance)
{
    for (long i = 0; i < kalman->members; i++)
        cof_axpy(W, cof_square(kalman->root[i]), noise + kalman->member[i] * W, variance);
}

void cof_kalman_moments(const cof_kalman *kalman, long W, const double *values, const double *noise,
                        double *mean, double *variance)
{
    double plain[TILE];
    for (long j = 0; j < W; j += TILE)
        tile_moments(kalman, W, cof_min(TILE, W - j), values + j, plain, mean + j,
                     variance ? variance + j : NULL);
    if (variance) add_noise(kalman, W, noise, variance);
}

/* Conditioning is linear, so it may take a probability or a rate out of its range. */
static void confine(const cof_likelihood *likelihood, const double *plain, double *mean)
{
    for (long d = 0; d < likelihood->D; d++) {
        mean[d] = fmax(mean[d], MOST_SHRINKING * plain[d]);
        if (likelihood->family->support != COF_RATES)
            mean[d] = fmin(mean[d], 1 - MOST_SHRINKING * (1 - plain[d]));
    }
    for (long d = 0, end = 0; likelihood->family->support == COF_SHARES && d < likelihood->D;
         d = end) {
        end = cof_indicators_end(likelihood, d);
        cof_scale(end - d, 1 / cof_sum(end - d, mean + d), mean + d);
    }
}

void cof_kalman_cells(const cof_kalman *kalman, const cof_sheet *sheet, double *mean,
                      double *variance)
{
    cof_kalman_moments(kalman, sheet->width, sheet->mean, sheet->variance, mean, variance);
    for (long p = 0; p < sheet->node_count; p++) {
        const cof_likelihood *likelihood = &sheet->maps[p]->likelihood;
        const cof_support support = likelihood->family->support;
        if (support == COF_NUMBERS) continue;
        weighted_mean(kalman, sheet->width, likelihood->D, sheet->mean + sheet->offset[p],
                      sheet->work);
        confine(likelihood, sheet->work, mean + sheet->offset[p]);
        if (!variance || support == COF_RATES || likelihood->family->cut_points) continue;
        for (long j = sheet->offset[p]; j < sheet->offset[p + 1]; j++)
            variance[j] = mean[j] * (1 - mean[j]);
    }
}

void cof_kalman_blend(const cof_kalman *kalman, const cof_sheet *sheet, long parts, double *mean,
                      double *variance)
{
    if (parts == 0) {
        cof_kalman_cells(kalman, sheet, mean, variance);
        return;
    }
    const long W = sheet->width;
    const double share = 1 / (double)(parts + 1);
    double *own_mean = sheet->work + W, *own_variance = variance ? own_mean + W : NULL;
    cof_kalman_cells(kalman, sheet, own_mean, own_variance);
    for (long j = 0; j < W; j++) {
        const double step = own_mean[j] - mean[j];
        mean[j] += share * step;
        if (variance)
            variance[j] += share * (own_variance[j] - variance[j] + (1 - share) * step * step);
    }
}

void cof_kalman_sweep(cof_kalman *kalman, const cof_ensemble *ensemble, const cof_sheet *sheet,
                      long G, const double *gains, double *means)
{
    const long W = sheet->width;
    double *plain = sheet->work;
    measure_members(kalman, ensemble);
    weighted_mean(kalman, W, W, sheet->mean, plain);
    for (long g = 0; g < G; g++) {
        double *mean = means + g * W;
        solve_at_gain(kalman, gains[g]);
        cof_copy(W, plain, mean);
        cof_scale(W, 1 - cof_sum(kalman->members, kalman->coefficient), mean);
        for (long i = 0; i < kalman->members; i++)
            cof_axpy(W, kalman->coefficient[i], sheet->mean + kalman->member[i] * W, mean);
        for (long p = 0; p < sheet->node_count; p++)
            if (sheet->maps[p]->likelihood.family->support != COF_NUMBERS)
                confine(&sheet->maps[p]->likelihood, plain + sheet->offset[p],
                        mean + sheet->offset[p]);
    }
}
