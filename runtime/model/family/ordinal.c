/* Cumulative logits (McCullagh 1980): y is above level j with probability sigmoid(f - s c_j). A
 * cell holds its level's rank over the highest rank. The map has the intercept, so a column's cut
 * points c sum to 0. Between the cut points c and c',
 *
 *     log p = -softplus(s c - f) - softplus(f - s c') + log(1 - exp(s c - s c')).
 *
 * Some people favour the ends of a scale, and others its middle. So s = exp(sigma z), where z is
 * the row's style. It takes a few values, and is summed out of the row's cells together. A column's
 * dispersion is its sigma, and then the gaps between its cut points. */
#include "runtime/base/elementary.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/family.h"

#include <math.h>

enum { STYLES = 8 }; /* one in each vector lane */

/* A binomial of 7 trials, with mean 0 and variance 1. */
#define STEP 0.3779644730092272
static const double STYLE[STYLES] = {-7 * STEP, -5 * STEP, -3 * STEP, -STEP,
                                     STEP,      3 * STEP,  5 * STEP,  7 * STEP};
static const double USUAL_SHARE[STYLES] = {1.0 / 128,  7.0 / 128,  21.0 / 128, 35.0 / 128,
                                           35.0 / 128, 21.0 / 128, 7.0 / 128,  1.0 / 128};

/* A priori: the range of a column's cut points, and its sigma. A single column cannot show styles.
 */
static const double USUAL_RANGE = 6, USUAL_SIGMA = 0.1, LONE_SIGMA = 1e-3;

/* Within these nothing overflows. */
static const double MOST_SIGMA = 3, MOST_EXPONENT = 300, LEAST_WIDTH = 1e-70;

static long cut_count(const cof_likelihood *likelihood, long d)
{
    return likelihood->levels[likelihood->column[d]].count - 1;
}

static long cut_points(const cof_likelihood *likelihood, long d, double *cut)
{
    const long count = cut_count(likelihood, d);
    const double *gap = likelihood->dispersion + d * likelihood->P + 1;
    double total = cut[0] = 0;
    for (long j = 1; j < count; j++) total += cut[j] = cut[j - 1] + gap[j - 1];
    for (long j = 0; j < count; j++) cut[j] -= total / (double)count;
    return count;
}

static double sigma_of(const cof_likelihood *likelihood, long d)
{
    return fmin(likelihood->dispersion[d * likelihood->P], MOST_SIGMA);
}

static double logit(double p) { return log(p / (1 - p)); }

/* exp(-x), for x from 0. */
COF_IN_LANES double decay(double x)
{
    return cof_exp_in_lanes(cof_choose(x > MOST_EXPONENT, -MOST_EXPONENT, -x));
}

/* The bound of negative_binomial.c on E softplus(x), for x ~ N(m, v): it is
 * linear + log(square) / 2. `swell` is exp(v / 2). */
typedef struct {
    double linear, square, d_mean, d_variance;
} bound;

COF_IN_LANES bound softplus_bound(double m, double swell)
{
    const double a = decay(fabs(m)), u = a * swell, square = 1 + 2 * u + a * a;
    const double inverse = 1 / square, p = (u + a * a) * inverse;
    return (bound){cof_choose(m > 0, m, 0), square, cof_choose(m > 0, 1 - p, p), 0.5 * u * inverse};
}

/* An observed level lies between two cut points. One that it lacks is too far away to count. */
typedef struct {
    long count, level;
    double low, high, gap, sigma, mean, swell;
} answer;

static answer answer_at(const cof_likelihood *likelihood, const cof_cells *cells, long d)
{
    const double far = 1e30;
    double cut[COF_MAX_RATINGS];
    const long count = cut_points(likelihood, d, cut), level = lround(cells->y[d] * (double)count);
    return (answer){count,
                    level,
                    level > 0 ? cut[level - 1] : -far,
                    level < count ? cut[level] : far,
                    level > 0 && level < count ? likelihood->dispersion[d * likelihood->P + level]
                                               : far,
                    sigma_of(likelihood, d),
                    cells->mean[d],
                    exp(0.5 * fmin(cof_cell_variance(cells, d), MOST_EXPONENT))};
}

typedef struct {
    double s, width;
    bound below, above;
} styled;

COF_IN_LANES styled in_style(const answer *y, double z)
{
    const double s = cof_exp_in_lanes(y->sigma * z), x = s * y->gap;
    const double series = x * (1 - x * (0.5 - x * (1.0 / 6 - x * (1.0 / 24)))) + LEAST_WIDTH;
    return (styled){s, cof_choose(x < 1e-3, series, 1 - decay(x)),
                    softplus_bound(s * y->low - y->mean, y->swell),
                    softplus_bound(y->mean - s * y->high, y->swell)};
}

COF_EVERY_WIDTH static void add_values(answer y, double *restrict value)
{
#pragma omp simd
    for (long i = 0; i < STYLES; i++) {
        const styled at = in_style(&y, STYLE[i]);
        value[i] -=
            at.below.linear + at.above.linear +
            0.5 * cof_log_in_lanes(at.below.square * at.above.square / (at.width * at.width));
    }
}

/* Returns log sum_z p(z) exp E log p(y | f, z), and sets each style's posterior share. */
static double weigh_styles(const cof_likelihood *likelihood, const cof_cells *cells, double *share)
{
    double top = -INFINITY;
    cof_fill(STYLES, 0, share);
    for (long d = 0; cells->y && d < likelihood->D; d++)
        if (!isnan(cells->y[d])) add_values(answer_at(likelihood, cells, d), share);
    for (long i = 0; i < STYLES; i++) top = fmax(top, share[i]);
    for (long i = 0; i < STYLES; i++) share[i] = USUAL_SHARE[i] * exp(share[i] - top);
    const double total = cof_sum(STYLES, share);
    cof_scale(STYLES, 1 / total, share);
    return top + log(total);
}

enum { D_MEAN, D_VARIANCE, D_LOW, D_HIGH, D_GAP, D_SIGMA, SLOPES };

COF_EVERY_WIDTH static void slopes_by_style(answer y, double (*restrict slope)[STYLES])
{
#pragma omp simd
    for (long i = 0; i < STYLES; i++) {
        const styled at = in_style(&y, STYLE[i]);
        const double low = -at.s * at.below.d_mean, high = at.s * at.above.d_mean;
        const double gap = at.s * (1 / at.width - 1);
        slope[D_MEAN][i] = at.below.d_mean - at.above.d_mean;
        slope[D_VARIANCE][i] = -at.below.d_variance - at.above.d_variance;
        slope[D_LOW][i] = low, slope[D_HIGH][i] = high, slope[D_GAP][i] = gap;
        slope[D_SIGMA][i] = STYLE[i] * (low * y.low + high * y.high + gap * y.gap);
    }
}

static void add_gradients(const cof_likelihood *likelihood, const cof_cells *cells, long d,
                          const double *share)
{
    const answer y = answer_at(likelihood, cells, d);
    double by_style[SLOPES][STYLES], slope[SLOPES] = {0};
    slopes_by_style(y, by_style);
    for (long k = 0; k < SLOPES; k++)
        for (long i = 0; i < STYLES; i++) slope[k] += share[i] * by_style[k][i];
    cof_cell_gradient(cells, d, slope[D_MEAN], slope[D_VARIANCE]);
    if (!cells->d_dispersion) return;
    double *to = cells->d_dispersion + d * likelihood->P;
    if (y.sigma < MOST_SIGMA) to[0] += slope[D_SIGMA];
    for (long j = 1; j < y.count; j++) { /* gap j lifts the cuts from j on, less their mean */
        const double centring = (double)(y.count - j) / (double)y.count;
        to[j] += slope[D_LOW] * ((j < y.level) - centring) +
                 slope[D_HIGH] * ((j <= y.level) - centring) + (j == y.level ? slope[D_GAP] : 0);
    }
}

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double share[STYLES];
    const double value = weigh_styles(likelihood, cells, share);
    const bool wanted = cells->d_mean || cells->d_variance || cells->d_dispersion;
    for (long d = 0; wanted && d < likelihood->D; d++)
        if (!isnan(cells->y[d])) add_gradients(likelihood, cells, d, share);
    return likelihood->D > 0 ? cof_cell_value(cells, 0, value) : 0;
}

static double prior(const cof_likelihood *likelihood, double *centre)
{
    for (long d = 0; d < likelihood->D; d++, centre += likelihood->P) {
        cof_fill(likelihood->P, log(USUAL_RANGE / (double)cut_count(likelihood, d)), centre);
        centre[0] = log(likelihood->D > 1 ? USUAL_SIGMA : LONE_SIGMA);
    }
    return 0;
}

/* The binomial over the same levels, which serves to weigh exemplars. */
static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    const double p = fmax(mean, COF_SMALLEST_MEAN), q = fmax(1 - mean, COF_SMALLEST_MEAN);
    const double trials = (double)cut_count(likelihood, d);
    return (cof_natural){trials * log(p / q), -trials * log(q), p * q / trials};
}

typedef struct {
    double value, d_mean, d_variance;
} average;

/* One column's cut points, and the styles that may stretch them. */
typedef struct {
    long count;
    double cut[COF_MAX_RATINGS], stretch[STYLES];
    const double *share; /* [STYLES] */
} scale;

static void scale_of(const cof_likelihood *likelihood, long d, const double *share, scale *made)
{
    made->count = cut_points(likelihood, d, made->cut);
    made->share = share;
    for (long i = 0; i < STYLES; i++) made->stretch[i] = exp(sigma_of(likelihood, d) * STYLE[i]);
}

/* Of p(y is above level j), over the styles and, by quadrature, over f ~ N(m, v). */
COF_EVERY_WIDTH static average chance_above(const scale *on, long j, double m, double v)
{
    double sums[3][STYLES] = {{0}};
    for (int k = 0; k < (v > 0 ? COF_HERMITE_POINTS : 1); k++) {
        const double weight = v > 0 ? cof_hermite_weight[k] : 1,
                     f = m + sqrt(v) * cof_hermite_node[k];
#pragma omp simd
        for (long i = 0; i < STYLES; i++) {
            const double x = f - on->stretch[i] * on->cut[j], a = decay(fabs(x));
            const double p = cof_choose(x > 0, 1, a) / (1 + a);
            sums[0][i] += weight * p;
            sums[1][i] += weight * p * (1 - p);
            sums[2][i] += weight * p * (1 - p) * (0.5 - p);
        }
    }
    return (average){cof_dot(STYLES, on->share, sums[0]), cof_dot(STYLES, on->share, sums[1]),
                     cof_dot(STYLES, on->share, sums[2])};
}

/* above [count] = p(y is above each level), and E y and E y^2. */
static void integrate(const scale *on, double m, double v, double *above, average powers[2])
{
    const long count = on->count;
    powers[0] = powers[1] = (average){0};
    for (long j = 0; j < count; j++) {
        const average sum = chance_above(on, j, m, v);
        above[j] = sum.value;
        for (int k = 0; k < 2; k++) {
            const double rise = (k ? (double)(2 * j + 1) / (double)count : 1) / (double)count;
            powers[k].value += rise * sum.value;
            powers[k].d_mean += rise * sum.d_mean;
            powers[k].d_variance += rise * sum.d_variance;
        }
    }
}

static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    double share[STYLES], above[COF_MAX_RATINGS];
    weigh_styles(likelihood,
                 &(cof_cells){.y = likelihood->seen, .mean = mean, .variance = variance}, share);
    for (long d = 0; d < likelihood->D; d++) {
        scale on;
        average powers[2];
        scale_of(likelihood, d, share, &on);
        integrate(&on, mean[d], variance[d], above, powers);
        mean[d] = fmin(powers[0].value, 1);
        variance[d] = fmax(powers[1].value - mean[d] * mean[d], 0);
    }
}

/* Undoes `moments` by Newton's method, for a row of unknown style. Where no variance of f is small
 * enough, or there are only two levels, the mean alone is matched. */
static void probabilities(const cof_likelihood *likelihood, long d, double mean, double variance,
                          double *probability)
{
    enum { MOST_STEPS = 60 };
    double above[COF_MAX_RATINGS];
    scale on;
    scale_of(likelihood, d, USUAL_SHARE, &on);
    const long count = on.count;
    double m = on.cut[0] + mean * (on.cut[count - 1] - on.cut[0]), v = 0;
    for (long step = 0; step < MOST_STEPS; step++) {
        average at[2];
        integrate(&on, m, v, above, at);
        const double slope = fmax(at[0].d_mean, 1e-300), ratio = at[1].d_mean / slope;
        const double first = mean - at[0].value, second = variance + mean * mean - at[1].value;
        const double pivot = at[1].d_variance - ratio * at[0].d_variance;
        const bool is_near = count > 1 && pivot > 1e-12 && fabs(first) < 0.2 * slope;
        const double dv = is_near ? fmax(-v, fmin((second - ratio * first) / pivot, 1 + v)) : 0;
        const double dm = (first - at[0].d_variance * dv) / slope;
        if (fabs(dm) + fabs(dv) < 1e-7) break;
        m += fmax(-1 - sqrt(v), fmin(dm, 1 + sqrt(v)));
        v = fmin(v + dv, 100);
    }
    for (long l = 0; l <= count; l++)
        probability[l] = (l > 0 ? above[l - 1] : 1) - (l < count ? above[l] : 0);
}

static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    (void)context;
    double cut[COF_MAX_RATINGS], left = cof_random_uniform(random);
    long style = 0;
    for (; style < STYLES - 1 && left > USUAL_SHARE[style]; style++) left -= USUAL_SHARE[style];
    for (long d = 0; d < likelihood->D; d++) {
        const double drawn = (f[d] + logit(cof_random_uniform(random))) *
                             exp(-sigma_of(likelihood, d) * STYLE[style]);
        const long count = cut_points(likelihood, d, cut);
        long level = 0;
        while (level < count && drawn > cut[level]) level++;
        f[d] = (double)level / (double)count;
    }
    return COF_OK;
}

const cof_family cof_ordinal_family = {.name = "ordinal",
                                       .support = COF_PROBABILITIES,
                                       .ties_columns = true,
                                       .dispersion = "spacing",
                                       .prior_spread = 1.5,
                                       .prior = prior,
                                       .link = logit,
                                       .expect = expect,
                                       .natural = natural,
                                       .moments = moments,
                                       .cut_points = cut_points,
                                       .probabilities = probabilities,
                                       .draw = draw};
