#include "runtime/infer/exemplars/kalman.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MEMBERS = COF_BLEND_MEMBERS, TILE = 64 };
static const double NEGLIGIBLE = 1e-5;    /* of the largest weight */
static const double MOST_SHRINKING = 0.1; /* conditioning leaves this much of a probability */

cof_status cof_blend_init(cof_arena *arena, const cof_ensemble *ensemble, cof_blend *blend)
{
    const long A = ensemble->exemplars.count, W = ensemble->given.width;
    *blend = (cof_blend){.exemplar = COF_NEW(arena, long, A),
                         .weight = cof_doubles(arena, A),
                         .L = cof_doubles(arena, MEMBERS * MEMBERS),
                         .S = cof_doubles(arena, MEMBERS * W),
                         .centre = cof_doubles(arena, W)};
    return cof_arena_status(arena);
}

/* The c with sum min(1, weight / c) = MEMBERS; 0 if every active exemplar can be a member. */
static double sampling_threshold(const cof_blend *blend)
{
    if (blend->active <= MEMBERS) return 0;
    double threshold = 1.0 / MEMBERS;
    for (long before = -1, heavy = 0; heavy > before;) {
        double light = 0;
        before = heavy;
        heavy = 0;
        for (long i = 0; i < blend->active; i++) {
            heavy += blend->weight[i] >= threshold;
            light += blend->weight[i] >= threshold ? 0 : blend->weight[i];
        }
        if (heavy >= MEMBERS) break;
        threshold = light / (double)(MEMBERS - heavy);
    }
    return threshold;
}

/* Heavy exemplars are members at their own weight, and the others are sampled systematically
 * (Fearnhead and Clifford's resampling), which leaves weighted sums unbiased. */
static void choose_members(cof_blend *blend)
{
    const double threshold = sampling_threshold(blend);
    double credit = 0.5 * threshold;
    blend->members = 0;
    for (long i = 0; i < blend->active && blend->members < MEMBERS; i++) {
        if (blend->weight[i] < threshold) {
            credit += blend->weight[i];
            if (credit < threshold) continue;
            credit -= threshold;
        }
        blend->member[blend->members] = blend->exemplar[i];
        blend->root[blend->members++] = sqrt(fmax(blend->weight[i], threshold));
    }
}

void cof_blend_choose(cof_blend *blend, long A, const double *weight)
{
    double top = 0;
    for (long a = 0; a < A; a++) top = weight[a] > top ? weight[a] : top;
    blend->active = 0;
    for (long a = 0; a < A; a++) {
        if (weight[a] <= NEGLIGIBLE * top) continue;
        blend->exemplar[blend->active] = a;
        blend->weight[blend->active++] = weight[a];
    }
    cof_scale(blend->active, 1 / cof_sum(blend->active, blend->weight), blend->weight);
    choose_members(blend);
}

/* mean [count] of the columns of `values`, whose rows are W apart. */
static void weighted_mean(const cof_blend *blend, long W, long count, const double *values,
                          double *mean)
{
    cof_fill(count, 0, mean);
    for (long i = 0; i < blend->active; i++)
        cof_axpy(count, blend->weight[i], values + blend->exemplar[i] * W, mean);
}

void cof_blend_condition(cof_blend *blend, const cof_ensemble *ensemble, double gain)
{
    const long B = blend->members, W = ensemble->given.width;
    cof_fill(B, 0, blend->coefficient);
    cof_identity(B, blend->L);
    if (gain <= 0 || ensemble->observed == 0) return;

    const double *fitted = ensemble->given.mean, *y = ensemble->y, trust = sqrt(gain);
    double *centre = blend->centre, *scale = ensemble->work, *r = scale + W;
    weighted_mean(blend, W, W, fitted, centre);
    for (long j = 0; j < W; j++) {
        scale[j] = isnan(y[j]) ? 0 : trust * ensemble->whitener[j];
        r[j] = isnan(y[j]) ? 0 : (y[j] - centre[j]) * scale[j];
    }
    for (long i = 0; i < B; i++) {
        const double *own = fitted + blend->member[i] * W, root = blend->root[i];
#pragma omp simd
        for (long j = 0; j < W; j++) blend->S[i * W + j] = root * (own[j] - centre[j]) * scale[j];
    }
    cof_syrk(COF_N, B, W, 1, blend->S, 1, blend->L);
    if (!cof_cholesky(B, blend->L)) { /* the noise is lost in rounding: keep the plain mean */
        cof_identity(B, blend->L);
        return;
    }
    cof_gemv(COF_N, B, W, 1, blend->S, r, 0, blend->coefficient);
    cof_cholesky_solve(B, 1, blend->L, blend->coefficient);
    for (long i = 0; i < B; i++) blend->coefficient[i] *= blend->root[i];
}

/* For `count` <= TILE columns; `plain` receives the mean before conditioning. */
static void tile_moments(const cof_blend *blend, long W, long count, const double *values,
                         double *plain, double *mean, double *variance)
{
    const long B = blend->members;
    double deviation[MEMBERS * TILE];
    weighted_mean(blend, W, count, values, plain);
    cof_copy(count, plain, mean);
    for (long i = 0; i < B; i++) {
        double *own = deviation + i * count;
        cof_copy(count, values + blend->member[i] * W, own);
        cof_axpy(count, -1, plain, own);
        cof_axpy(count, blend->coefficient[i], own, mean);
        cof_scale(count, blend->root[i], own);
    }
    if (!variance) return;
    cof_solve_left(COF_N, B, count, blend->L, deviation);
    cof_fill(count, 0, variance);
    for (long i = 0; i < B; i++)
        for (long j = 0; j < count; j++) variance[j] += cof_square(deviation[i * count + j]);
}

static void add_noise(const cof_blend *blend, long W, const double *noise, double *variance)
{
    for (long i = 0; i < blend->members; i++)
        cof_axpy(W, cof_square(blend->root[i]), noise + blend->member[i] * W, variance);
}

void cof_blend_moments(const cof_blend *blend, long W, const double *values, const double *noise,
                       double *mean, double *variance)
{
    double plain[TILE];
    for (long j = 0; j < W; j += TILE)
        tile_moments(blend, W, cof_min(TILE, W - j), values + j, plain, mean + j,
                     variance ? variance + j : NULL);
    if (variance) add_noise(blend, W, noise, variance);
}

/* Conditioning is linear, so it may take a probability or a rate out of its range. */
static void confine(const cof_blend *blend, const cof_sheet *sheet, long p, double *mean)
{
    const cof_likelihood *likelihood = &sheet->maps[p]->likelihood;
    for (long d = 0; d < likelihood->D; d++) {
        double plain = 0;
        weighted_mean(blend, sheet->width, 1, sheet->mean + sheet->offset[p] + d, &plain);
        mean[d] = fmax(mean[d], MOST_SHRINKING * plain);
        if (likelihood->family != COF_POISSON)
            mean[d] = fmin(mean[d], 1 - MOST_SHRINKING * (1 - plain));
    }
    for (long d = 0, end = 0; likelihood->family == COF_CATEGORICAL && d < likelihood->D; d = end) {
        while (end < likelihood->D && likelihood->column[end] == likelihood->column[d]) end++;
        cof_scale(end - d, 1 / cof_sum(end - d, mean + d), mean + d);
    }
}

void cof_blend_cells(const cof_blend *blend, const cof_sheet *sheet, double *mean, double *variance)
{
    cof_blend_moments(blend, sheet->width, sheet->mean, sheet->variance, mean, variance);
    for (long p = 0; p < sheet->part_count; p++) {
        const cof_family family = sheet->maps[p]->likelihood.family;
        if (family == COF_NORMAL) continue;
        confine(blend, sheet, p, mean + sheet->offset[p]);
        if (!variance || family == COF_POISSON) continue;
        for (long j = sheet->offset[p]; j < sheet->offset[p + 1]; j++)
            variance[j] = mean[j] * (1 - mean[j]);
    }
}
