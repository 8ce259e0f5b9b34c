#include "runtime/kernels/search.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"

#include <math.h>

enum {
    OVERSAMPLING = 5, /* frequencies for each cycle over the range */
    MOST_CYCLES = 1000,
    NEIGHBOURS = 10 * OVERSAMPLING, /* on each side of a peak, which give its background */
    PEAKS = 4,                      /* of each of the two kinds */
    HARMONICS = 3,                  /* a peak may be any of a period's first few */
    PERIODS = 2 * PEAKS * HARMONICS,
    MOST_ALONE = 32, /* arguments whose lengthscales are also tried one at a time */
    RUNGS_ALONE = 6
};

static const double RUNG = 4;          /* of a weight, which halves the lengthscale */
static const double DISTURBANCE = 1.5; /* the sd of a later start's log weights */

typedef struct {
    const cof_kernel_search *search;
    double best; /* the score of theta */
} searcher;

static bool improves(searcher *self)
{
    const double found = self->search->score(self->search->closure);
    if (!(found > self->best + self->search->margin)) return false;
    self->best = found;
    return true;
}

/* Multiplies weights [count] by the best of ratio^0 .. ratio^rungs. */
static void climb(searcher *self, double *weights, long count, double ratio, int rungs)
{
    int chosen = 0;
    for (int rung = 1; rung <= rungs; rung++) {
        cof_scale(count, ratio, weights);
        if (improves(self)) chosen = rung;
    }
    cof_scale(count, pow(ratio, chosen - rungs), weights);
}

/* A signal that is fast along one argument is hidden when all the lengthscales are short. */
static void find_lengthscales(searcher *self, double *weights, long count)
{
    const int rungs = self->search->rungs;
    const long alone = count > 1 && count <= MOST_ALONE ? count : 0;
    for (long q = 0; q < alone; q++)
        climb(self, weights + q, 1, RUNG, (int)cof_min(rungs, RUNGS_ALONE));
    climb(self, weights, count, RUNG, rungs);
    for (long q = 0; q < alone; q++) climb(self, weights + q, 1, 1 / (RUNG * RUNG * RUNG), 1);
}

/* power [F] = |sum_n y_n exp(i f step x_n)|^2 along argument q, summed over the columns. */
static cof_status periodogram(const cof_kernel_search *search, long q, double step, long F,
                              double *power)
{
    COF_SCRATCH(scratch, search->context);
    const long D = search->D;
    double *sums = cof_doubles(&scratch, F * 2 * D);
    COF_TRY(cof_arena_status(&scratch));
    for (long n = 0; n < search->N; n++) {
        const double angle = step * search->X[n * search->K + q], c = cos(angle), s = sin(angle);
        double real = 1, imaginary = 0;
        for (double *sum = sums; sum < sums + F * 2 * D; sum += 2 * D) {
            for (long d = 0; d < D; d++) {
                sum[2 * d] += real * search->Y[n * D + d];
                sum[2 * d + 1] += imaginary * search->Y[n * D + d];
            }
            const double turned = real * c - imaginary * s;
            imaginary = real * s + imaginary * c;
            real = turned;
        }
    }
    for (long f = 0; f < F; f++) power[f] = cof_dot(2 * D, sums + f * 2 * D, sums + f * 2 * D);
    return COF_OK;
}

/* periods [PERIODS], or zeros: those of the highest peaks, and of those that stand highest above
 * their neighbours, since a trend raises every low frequency. */
static cof_status propose_periods(const cof_kernel_search *search, long q, double *periods)
{
    double low = INFINITY, high = -INFINITY;
    for (long n = 0; n < search->N; n++) {
        low = fmin(low, search->X[n * search->K + q]);
        high = fmax(high, search->X[n * search->K + q]);
    }
    if (!(high > low)) return COF_OK;
    const long F = OVERSAMPLING * cof_min(search->N / 2, MOST_CYCLES);
    const double longest = OVERSAMPLING * (high - low);
    COF_SCRATCH(scratch, search->context);
    double *power = cof_doubles(&scratch, F), *keys = cof_doubles(&scratch, F);
    long *order = COF_NEW(&scratch, long, F);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(periodogram(search, q, 2 * COF_PI / longest, F, power));
    for (long f = 0; f < F; f++) power[f] = log(power[f] + 1e-30);
    for (int relative = 0; relative <= 1; relative++) {
        for (long f = 0; f < F; f++) {
            const long first = cof_max(f - NEIGHBOURS, 1),
                       count = cof_min(f + NEIGHBOURS, F) - first;
            const bool is_peak = f > 0 && f < F - 1 && power[f] > fmax(power[f - 1], power[f + 1]);
            keys[f] = !is_peak
                          ? INFINITY
                          : relative * cof_sum(count, power + first) / (double)count - power[f];
        }
        cof_sort_order(F, keys, order);
        for (long i = 0; i < cof_min(PEAKS, F) && isfinite(keys[order[i]]); i++) {
            const double *at = power + order[i]; /* the top of a parabola through three */
            const double top =
                (double)order[i] + (at[1] - at[-1]) / (4 * at[0] - 2 * (at[1] + at[-1]));
            for (int h = 0; h < HARMONICS; h++)
                periods[(h * PEAKS + i) * 2 + relative] = (h + 1) * longest / top;
        }
    }
    return COF_OK;
}

/* Sets `period`, of argument q, to the best; `other` receives one of the peaks' at random. */
static cof_status find_period(searcher *self, long q, double *period, cof_random *random,
                              double *other)
{
    double periods[PERIODS] = {0}, chosen = *period;
    COF_TRY(cof_agree(self->search->context, propose_periods(self->search, q, periods)));
    cof_share_first_rank(self->search->context, PERIODS, periods);
    for (long i = 0; i < PERIODS; i++) {
        *period = periods[i];
        if (*period > 0 && improves(self)) chosen = *period;
    }
    *period = chosen;
    if (random) *other = periods[cof_random_below(random, PERIODS)];
    return COF_OK;
}

static bool has_lengthscales(cof_kernel_word word)
{
    return word == COF_KERNEL_RBF || word == COF_KERNEL_MATERN32 || word == COF_KERNEL_MATERN52;
}

cof_status cof_kernel_search_run(const cof_kernel_search *search, cof_random *random)
{
    const cof_kernel *kernel = search->kernel;
    const long K = search->K, size = cof_kernel_size(kernel, K);
    COF_SCRATCH(scratch, search->context);
    double *theta = search->theta, *other = cof_doubles(&scratch, size);
    COF_TRY(cof_arena_status(&scratch));
    searcher self = {search, search->score(search->closure)};
    /* A trend and a season each hide the other, so with periods all is tried twice. */
    for (int round = 0, rounds = 1; round < rounds; round++) {
        for (long f = 0; f < kernel->factor_count; f++) {
            const cof_kernel_place place = cof_kernel_locate(kernel, K, f);
            for (long q = 0; place.period_count > 0 && q < cof_min(K, MOST_ALONE); q++) {
                const long at = place.periods + q % place.period_count;
                COF_TRY(find_period(&self, q, theta + at, random, other + at));
                rounds = kernel->factor_count > 1 || K > 1 ? 2 : 1;
            }
        }
        for (long f = 0; round == 0 && f < kernel->factor_count; f++) {
            const cof_kernel_place place = cof_kernel_locate(kernel, K, f);
            if (has_lengthscales(kernel->factors[f].word))
                find_lengthscales(&self, theta + place.weights, place.weight_count);
        }
    }
    for (long f = 0; random && f < kernel->factor_count; f++) {
        const cof_kernel_place place = cof_kernel_locate(kernel, K, f);
        for (long i = place.weights; i < place.weights + place.weight_count; i++)
            theta[i] *= exp(DISTURBANCE * cof_random_normal(random));
    }
    for (long i = 0; i < size; i++)
        if (other[i] > 0) theta[i] = other[i];
    cof_share_first_rank(search->context, size, theta);
    return COF_OK;
}
