/* Cumulative logits (McCullagh 1980): y is above level j with probability sigmoid(f - c_j). A cell
 * holds its level's rank over the highest rank. The map has the intercept, so a column's cut points
 * c sum to 0, and its dispersion is the gaps between them. Between the cut points c and c',
 *
 *     log p = -softplus(c - f) - softplus(f - c') + log(1 - exp(c - c')). */
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/family.h"

#include <math.h>

static const double USUAL_RANGE = 6; /* of a column's cut points, a priori */

static long cut_count(const cof_likelihood *likelihood, long d)
{
    return likelihood->levels[likelihood->column[d]].count - 1;
}

static long cut_points(const cof_likelihood *likelihood, long d, double *cut)
{
    const long count = cut_count(likelihood, d);
    const double *gap = likelihood->dispersion + d * likelihood->P;
    double total = cut[0] = 0;
    for (long j = 1; j < count; j++) total += cut[j] = cut[j - 1] + gap[j - 1];
    for (long j = 0; j < count; j++) cut[j] -= total / (double)count;
    return count;
}

static double logit(double p) { return log(p / (1 - p)); }

typedef struct {
    double value, d_mean, d_variance;
} bound;

/* On E softplus(x), for x ~ N(m, v): the one of negative_binomial.c. */
static bound softplus_bound(double m, double v)
{
    const double a = exp(-fabs(m)), u = exp(fmin(0.5 * v - fabs(m), 300));
    const double rest = 2 * u + a * a, p = (u + a * a) / (1 + rest);
    return (bound){fmax(m, 0) + 0.5 * log1p(rest), m > 0 ? 1 - p : p, 0.5 * u / (1 + rest)};
}

static double expect_cell(const cof_likelihood *likelihood, const cof_cells *cells, long d)
{
    double cut[COF_MAX_RATINGS];
    const long count = cut_points(likelihood, d, cut), level = lround(cells->y[d] * (double)count);
    const double m = cells->mean[d], v = cof_cell_variance(cells, d);
    const bound below = level > 0 ? softplus_bound(cut[level - 1] - m, v) : (bound){0};
    const bound above = level < count ? softplus_bound(m - cut[level], v) : (bound){0};
    const double gap = level > 0 && level < count
                           ? likelihood->dispersion[d * likelihood->P + level - 1]
                           : INFINITY;
    const double width = -expm1(-gap), d_mean = below.d_mean - above.d_mean;
    cof_cell_gradient(cells, d, d_mean, -below.d_variance - above.d_variance);
    for (long i = 0; cells->d_dispersion && i < count - 1; i++) /* gap i lifts the cuts past i */
        cells->d_dispersion[d * likelihood->P + i] +=
            d_mean * (double)(count - 1 - i) / (double)count - (i < level - 1 ? below.d_mean : 0) +
            (i < level ? above.d_mean : 0) + (i == level - 1 ? 1 / width - 1 : 0);
    return log(width) - below.value - above.value;
}

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double value = 0;
    for (long d = 0; d < likelihood->D; d++)
        if (!isnan(cells->y[d]))
            value += cof_cell_value(cells, d, expect_cell(likelihood, cells, d));
    return value;
}

static double prior(const cof_likelihood *likelihood, double *centre)
{
    for (long d = 0; d < likelihood->D; d++)
        cof_fill(likelihood->P, log(USUAL_RANGE / (double)cut_count(likelihood, d)),
                 centre + d * likelihood->P);
    return 0;
}

/* The binomial over the same levels, which serves to weigh exemplars. */
static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    const double p = fmax(mean, COF_SMALLEST_MEAN), q = fmax(1 - mean, COF_SMALLEST_MEAN);
    const double trials = (double)cut_count(likelihood, d);
    return (cof_natural){trials * log(p / q), -trials * log(q), p * q / trials};
}

/* For f ~ N(m, v), by quadrature: above [count] = p(y is above each level), and E y and E y^2, each
 * with its derivatives in m and v. */
static void integrate(long count, const double *cut, double m, double v, double *above,
                      bound powers[2])
{
    powers[0] = powers[1] = (bound){0};
    for (long j = 0; j < count; j++) {
        bound sum = {0};
        for (int i = 0; i < (v > 0 ? COF_HERMITE_POINTS : 1); i++) {
            const double weight = v > 0 ? cof_hermite_weight[i] : 1;
            const double p = cof_sigmoid(m + sqrt(v) * cof_hermite_node[i] - cut[j]);
            sum.value += weight * p;
            sum.d_mean += weight * p * (1 - p);
            sum.d_variance += weight * p * (1 - p) * (0.5 - p);
        }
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
    double cut[COF_MAX_RATINGS], above[COF_MAX_RATINGS];
    bound powers[2];
    for (long d = 0; d < likelihood->D; d++) {
        integrate(cut_points(likelihood, d, cut), cut, mean[d], variance[d], above, powers);
        mean[d] = fmin(powers[0].value, 1);
        variance[d] = fmax(powers[1].value - mean[d] * mean[d], 0);
    }
}

/* Undoes `moments` by Newton's method. Where no variance of f is small enough, or there are only
 * two levels, the mean alone is matched. */
static void probabilities(const cof_likelihood *likelihood, long d, double mean, double variance,
                          double *probability)
{
    enum { MOST_STEPS = 60 };
    double cut[COF_MAX_RATINGS], above[COF_MAX_RATINGS];
    const long count = cut_points(likelihood, d, cut);
    double m = cut[0] + mean * (cut[count - 1] - cut[0]), v = 0;
    for (long step = 0; step < MOST_STEPS; step++) {
        bound at[2];
        integrate(count, cut, m, v, above, at);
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
    double cut[COF_MAX_RATINGS];
    for (long d = 0; d < likelihood->D; d++) {
        const double drawn = f[d] + logit(cof_random_uniform(random));
        const long count = cut_points(likelihood, d, cut);
        long level = 0;
        while (level < count && drawn > cut[level]) level++;
        f[d] = (double)level / (double)count;
    }
    return COF_OK;
}

const cof_family cof_ordinal_family = {.name = "ordinal",
                                       .support = COF_PROBABILITIES,
                                       .dispersion = "cut_gaps",
                                       .prior_spread = 1.5,
                                       .prior = prior,
                                       .link = logit,
                                       .expect = expect,
                                       .natural = natural,
                                       .moments = moments,
                                       .cut_points = cut_points,
                                       .probabilities = probabilities,
                                       .draw = draw};
