/* y is a count of mean mu = exp(f + offset) and variance mu + phi mu^2. With r = 1 / phi,
 *
 *     log p = y log mu - (y + r) log(1 + phi mu) + log[phi^y Gamma(y + r) / (Gamma(r) y!)].
 *
 * For x ~ N(m, v), E log(1 + e^x) <= log(1 + 2 e^(m + v/2) + e^(2m)) / 2. That bound is convex, and
 * is exact to first order in v and in both tails. Jensen's would weigh a large count as a
 * Poisson's. */
#include "runtime/base/elementary.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/family.h"

#include <math.h>

enum { TILE = 256, LANES = 4, SHIFT = 6 };

/* No sensible f comes near these, and within them nothing overflows. */
static const double MOST_EXPONENT = 150, LEAST_EXPONENT = -600;

/* The trend's level and slope have normal priors, which matter only with a few columns. */
static const double USUAL_LEVEL = -1, LEVEL_SPREAD = 3, SLOPE_SPREAD = 0.5;

/* Where the results for some cells go. d_phi is added to. */
typedef struct {
    double *value, *d_mean, *d_variance, *d_phi;
} tile;

/* The terms that hold f, which are all that a 0 or a 1 has. */
COF_EVERY_WIDTH static void expect_rates(long count, double offset, const double *counts,
                                         const double *mean, const double *variance,
                                         const double *phi, tile out)
{
    double scaled[TILE], swollen[TILE], softplus[TILE]; /* short loops overlap better */
#pragma omp simd
    for (long i = 0; i < count; i++) {
        const double f = mean[i] + offset, m = cof_choose(f > MOST_EXPONENT, MOST_EXPONENT, f);
        scaled[i] = phi[i] * cof_exp_in_lanes(cof_choose(m < LEAST_EXPONENT, LEAST_EXPONENT, m));
        out.value[i] = m;
    }
#pragma omp simd
    for (long i = 0; i < count; i++) {
        const double half = 0.5 * variance[i];
        swollen[i] =
            scaled[i] * cof_exp_in_lanes(cof_choose(half > MOST_EXPONENT, MOST_EXPONENT, half));
    }
#pragma omp simd
    for (long i = 0; i < count; i++)
        softplus[i] = 0.5 * cof_log_in_lanes(1 + 2 * swollen[i] + scaled[i] * scaled[i]);
#pragma omp simd
    for (long i = 0; i < count; i++) {
        const int seen = counts[i] == counts[i]; /* NOLINT(misc-redundant-expression) */
        const double y = cof_choose(seen, counts[i], 0), r = cof_choose(seen, 1 / phi[i], 0);
        const double a = scaled[i], u = swollen[i], weight = (y + r) / (1 + 2 * u + a * a);
        const double d_mean = y - weight * (u + a * a);
        out.value[i] = y * out.value[i] - (y + r) * softplus[i];
        out.d_mean[i] = d_mean;
        out.d_variance[i] = -0.5 * weight * u;
        out.d_phi[i] += r * (d_mean + r * softplus[i] - cof_choose(y == 1, 1, 0));
    }
}

/* log Gamma(z) = stirling - log product, by Stirling's series at z + SHIFT, good to 1e-11. */
typedef struct {
    double stirling, product, digamma;
} gamma_parts;

COF_IN_LANES gamma_parts gamma_of(double z)
{
    const double w = z + SHIFT, log_w = cof_log_in_lanes(w), s = 1 / w, t = s * s;
    const double q = z * (z + 5), product = q * (q + 4) * (q + 6); /* z (z + 1) ... (z + 5) */
    const double series =
        1.0 / 12 - t * (1.0 / 360 - t * (1.0 / 1260 - t * (1.0 / 1680 - t * (1.0 / 1188))));
    const double slope =
        1.0 / 12 - t * (1.0 / 120 - t * (1.0 / 252 - t * (1.0 / 240 - t * (1.0 / 132))));
    return (gamma_parts){(w - 0.5) * log_w - w + 0.5 * COF_LOG_2PI + s * series, product,
                         log_w - 0.5 * s - t * slope -
                             (2 * z + 5) * (q * (3 * q + 20) + 24) / product};
}

/* Replaces y by the term without f, and phi by what that adds to d_phi beyond y / phi. */
COF_EVERY_WIDTH static void normalise(long count, double *restrict y, double *restrict phi)
{
#pragma omp simd
    for (long i = 0; i < count; i++) {
        const double r = 1 / phi[i];
        const gamma_parts both = gamma_of(y[i] + r), size = gamma_of(r), own = gamma_of(y[i] + 1);
        y[i] = y[i] * cof_log_in_lanes(phi[i]) + both.stirling - size.stirling - own.stirling +
               cof_log_in_lanes(size.product / both.product * own.product);
        phi[i] = r * r * (size.digamma - both.digamma);
    }
}

static void add_normalisers(long count, const double *counts, const double *dispersion, tile out)
{
    double y[TILE], phi[TILE];
    unsigned char at[TILE] = {0};
    long several = 0;
    for (long i = 0; i < count; i++) {
        at[several] = (unsigned char)i;
        several += counts[i] > 1;
    }
    const long whole = (several + LANES - 1) / LANES * LANES; /* a loop's scalar tail is slow */
    for (long j = 0; j < whole; j++) y[j] = counts[at[j]], phi[j] = dispersion[at[j]];
    normalise(whole, y, phi);
    for (long j = 0; j < several; j++) out.value[at[j]] += y[j], out.d_phi[at[j]] += phi[j];
}

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    static const double certain[TILE];
    double value = 0, spare[4][TILE];
    cof_fill(TILE, 0, spare[3]);
    for (long first = 0; first < likelihood->D; first += TILE) {
        const long count = cof_min(TILE, likelihood->D - first);
        const double *phi = likelihood->dispersion + first;
        const tile out = {cells->value ? cells->value + first : spare[0],
                          cells->d_mean ? cells->d_mean + first : spare[1],
                          cells->d_variance ? cells->d_variance + first : spare[2],
                          cells->d_dispersion ? cells->d_dispersion + first : spare[3]};
        expect_rates(count, likelihood->offset, cells->y + first, cells->mean + first,
                     cells->variance ? cells->variance + first : certain, phi, out);
        add_normalisers(count, cells->y + first, phi, out);
        value += cof_sum(count, out.value);
    }
    return value;
}

/* log phi lies about a line in the logarithm of the column's mean, as in DESeq2 and edgeR. */
static double prior(const cof_likelihood *likelihood, double *centre)
{
    const long D = likelihood->D;
    for (long d = 0; d < D; d++) centre[d] = log(likelihood->column_mean[likelihood->column[d]]);
    const double middle = cof_sum(D, centre) / (double)D;
    const double precision = 1 / cof_square(likelihood->family->prior_spread);
    double level = 0, slope = 0, square = 0;
    for (long d = 0; d < D; d++) {
        const double excess = log(likelihood->dispersion[d]) - USUAL_LEVEL;
        centre[d] -= middle;
        level += precision * excess;
        slope += precision * excess * centre[d];
        square += precision * centre[d] * centre[d];
    }
    level /= precision * (double)D + 1 / cof_square(LEVEL_SPREAD);
    slope /= square + 1 / cof_square(SLOPE_SPREAD);
    for (long d = 0; d < D; d++) centre[d] = USUAL_LEVEL + level + slope * centre[d];
    return -0.5 * (cof_square(level / LEVEL_SPREAD) + cof_square(slope / SLOPE_SPREAD));
}

static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    const double mu = fmax(mean, COF_SMALLEST_MEAN), phi = likelihood->dispersion[d];
    const double softplus = log1p(phi * mu);
    return (cof_natural){log(mu) - softplus, softplus / phi, mu + phi * mu * mu};
}

static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    cof_poisson_family.moments(likelihood, mean, variance);
    for (long d = 0; d < likelihood->D; d++) /* adds phi E mu^2 */
        variance[d] += likelihood->dispersion[d] * (variance[d] - mean[d] + mean[d] * mean[d]);
}

static double cdf(const cof_likelihood *likelihood, long d, double mean, double variance, double y)
{
    return cof_poisson_family.cdf(likelihood, d, mean, variance, y);
}

/* The logarithm of a Gamma variate of this shape and mean 1 (Marsaglia and Tsang 2000). */
static double draw_log_gamma(cof_random *random, double shape)
{
    const double d = shape + 2.0 / 3, boost = log(cof_random_uniform(random)) / shape;
    for (;;) {
        const double z = cof_random_normal(random), v = pow(1 + z / sqrt(9 * d), 3);
        if (v > 0 && log(cof_random_uniform(random)) < 0.5 * z * z + d * (1 - v + log(v)))
            return log(d * v / shape) + boost;
    }
}

static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    for (long d = 0; d < likelihood->D; d++)
        f[d] += draw_log_gamma(random, 1 / likelihood->dispersion[d]);
    return cof_poisson_family.draw(likelihood, context, random, f);
}

const cof_family cof_negative_binomial_family = {.name = "negative_binomial",
                                                 .support = COF_RATES,
                                                 .dispersion = "dispersion",
                                                 .prior_spread = 1,
                                                 .prior = prior,
                                                 .link = log,
                                                 .expect = expect,
                                                 .natural = natural,
                                                 .moments = moments,
                                                 .cdf = cdf,
                                                 .draw = draw};
