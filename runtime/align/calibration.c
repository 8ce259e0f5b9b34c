#include "runtime/align/calibration.h"

#include "runtime/base/special.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { MOST_ROWS = 1000, SLOPES = 24, EM_STEPS = 50, HALVINGS = 30 };
static const double SLOPE_RATIO = 0.8; /* the slopes tried fall from 1 by this */
static const double CLEAR_GAIN = 2;    /* in log likelihood */
static const double STRAY = 0.02;      /* bounds what one row can cost the logistic fit */

typedef struct {
    const cof_matching *matching;
    const long *partner;
    long count;
    long *row;              /* [count] that have a partner */
    double *with, *without; /* [count] m */
    double *lift;           /* [count] B softmax at the partner */
} sample;

/* log mean exp(slope s) over s [B], with nothing from the column `absent`. */
static double log_mean(long B, const double *s, double slope, long absent)
{
    double best = -INFINITY, sum = 0;
    for (long j = 0; j < B; j++) best = j != absent && s[j] > best ? s[j] : best;
    for (long j = 0; j < B; j++)
        if (j != absent && slope * (s[j] - best) > -30) sum += exp(slope * (s[j] - best));
    return slope * best + log(sum / (double)B);
}

/* The log likelihood of the pairs at this slope and its best floor, which has a uniform prior. */
static double try_slope(const sample *self, double slope, double *floor)
{
    const long B = self->matching->B;
    for (long k = 0; k < self->count; k++) {
        const double *s = self->matching->P + self->row[k] * B;
        const long j = self->partner[self->row[k]];
        self->without[k] = log_mean(B, s, slope, j);
        self->with[k] =
            self->without[k] + cof_softplus(slope * s[j] - log((double)B) - self->without[k]);
        self->lift[k] = exp(slope * s[j] - self->with[k]);
    }
    double height = 0;
    *floor = 0.1;
    for (int step = 0; step < EM_STEPS; step++) {
        double strays = 1;
        for (long k = 0; k < self->count; k++)
            strays += *floor / (*floor + (1 - *floor) * self->lift[k]);
        *floor = strays / ((double)self->count + 2);
    }
    for (long k = 0; k < self->count; k++) height += log(*floor + (1 - *floor) * self->lift[k]);
    return height;
}

/* Lowers the slope as long as that helps, and returns the log likelihood there. */
static double lower_slope(const sample *self, double *slope)
{
    double floor = 0, height = try_slope(self, *slope, &floor);
    for (int step = 1; step < SLOPES; step++) {
        const double next = try_slope(self, *slope * SLOPE_RATIO, &floor);
        if (!(next > height)) break;
        height = next;
        *slope *= SLOPE_RATIO;
    }
    return height;
}

/* Adds more of the canonical scores as long as that clearly helps. */
static cof_status choose_blend(cof_context *context, const cof_view_features features[2],
                               const long *partner, const sample *self, double *slope)
{
    static const double weights[] = {0, 2, 8, 32};
    double height = lower_slope(self, slope);
    for (long k = 1; k < COF_COUNT(weights); k++) {
        const double added = weights[k] - weights[k - 1];
        double next_slope = fmin(1, *slope / SLOPE_RATIO);
        COF_TRY(cof_add_canonical_scores(context, features, partner, added, self->matching));
        const double next = lower_slope(self, &next_slope);
        if (!(next > height + CLEAR_GAIN))
            return cof_add_canonical_scores(context, features, partner, -added, self->matching);
        height = next;
        *slope = next_slope;
    }
    return COF_OK;
}

/* The log odds of having a partner are gain (m - centre), with a gain from 0 to 1. At each gain
 * the centre is found by bisection. */
static void fit_odds(const sample *self, double *gain, double *centre)
{
    const long n = self->count;
    double best = -INFINITY, tried = 1;
    for (int step = 0; step < SLOPES; step++, tried *= SLOPE_RATIO) {
        double low = -1e4, high = 1e4, height = 0;
        for (int halving = 0; halving < HALVINGS; halving++) {
            const double middle = (low + high) / 2;
            double excess = -(double)n;
            for (long k = 0; k < n; k++)
                excess += cof_sigmoid(tried * (self->with[k] - middle)) +
                          cof_sigmoid(tried * (self->without[k] - middle));
            *(excess > 0 ? &low : &high) = middle;
        }
        for (long k = 0; k < n; k++)
            height += log(STRAY + cof_sigmoid(tried * (self->with[k] - low))) +
                      log(STRAY + cof_sigmoid(tried * (low - self->without[k])));
        if (!(height > best)) continue;
        best = height;
        *gain = tried;
        *centre = low;
    }
}

cof_status cof_calibrate_ratios(cof_context *context, const cof_view_features features[2],
                                const long *partner, const cof_matching *matching)
{
    COF_SCRATCH(scratch, context);
    const long A = matching->A, B = matching->B;
    sample self = {matching,
                   partner,
                   0,
                   COF_NEW(&scratch, long, A),
                   cof_doubles(&scratch, A),
                   cof_doubles(&scratch, A),
                   cof_doubles(&scratch, A)};
    COF_TRY(cof_arena_status(&scratch));
    long pairs = 0;
    for (long i = 0; i < A; i++)
        if (partner[i] != COF_NONE) self.row[pairs++] = i;
    self.count = cof_min(pairs, MOST_ROWS);
    for (long k = 0; k < self.count; k++) self.row[k] = self.row[k * pairs / self.count];
    double slope = 1, floor = 0, gain = 1, centre = 0;
    COF_TRY(choose_blend(context, features, partner, &self, &slope));
    try_slope(&self, slope, &floor);
    floor = fmax(floor - matching->doubt,
                 matching->doubt > 0 ? floor / 5 : 0); /* mix-ups are strays too */
    fit_odds(&self, &gain, &centre);
#pragma omp parallel for schedule(static) if (A * B > 1000000)
    for (long i = 0; i < A; i++) {
        double *s = matching->P + i * B;
        const double m = log_mean(B, s, slope, COF_NONE), least = log(floor), rest = log1p(-floor);
        const double odds = fmax(log(floor), gain * (m - centre));
        for (long j = 0; j < B; j++) {
            const double above = rest + slope * s[j] - m - least;
            s[j] = odds + least + (above < -20 ? 0 : cof_softplus(above));
        }
    }
    return COF_OK;
}
