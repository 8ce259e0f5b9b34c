/* y is a count at the rate exp(f + offset). */
#include "runtime/base/special.h"
#include "runtime/model/family/family.h"

#include <math.h>

/* A log rate is capped where it is shown or sampled: no count is this large. */
static const double LARGEST_LOG_RATE = 40;

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double value = 0;
    for (long d = 0; d < likelihood->D; d++) {
        const double y = cells->y[d];
        if (isnan(y)) continue;
        const double f = cells->mean[d] + likelihood->offset;
        const double rate = exp(f + 0.5 * cof_cell_variance(cells, d));
        cof_cell_gradient(cells, d, y - rate, -0.5 * rate);
        value += cof_cell_value(cells, d, y * f - rate - (y > 1 ? cof_log_gamma(y + 1) : 0));
    }
    return value;
}

static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    (void)likelihood, (void)d;
    const double rate = fmax(mean, COF_SMALLEST_MEAN);
    return (cof_natural){log(rate), rate, rate};
}

static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    for (long d = 0; d < likelihood->D; d++) {
        mean[d] = exp(fmin(mean[d] + likelihood->offset + 0.5 * variance[d], LARGEST_LOG_RATE));
        variance[d] = mean[d] + expm1(fmin(variance[d], LARGEST_LOG_RATE)) * mean[d] * mean[d];
    }
}

/* Of a negative binomial of this mean and size. */
static double count_cdf(double mean, double size, double y)
{
    enum { MOST_TERMS = 64 };
    if (y >= MOST_TERMS) return cof_beta_cdf(size, y + 1, size / (size + mean));
    const double odds = mean / (size + mean);
    double term = exp(-size * log1p(mean / size)), sum = term;
    for (long j = 0; j < (long)y; j++) sum += term *= odds * (size + (double)j) / (double)(j + 1);
    return sum;
}

/* The rate is log-normal, of variance v in its logarithm, times a Gamma variate of variance phi,
 * which a Poisson lacks. The moments give v + log(1 + phi). Quadrature over v needs a smooth
 * integrand, so the Gamma is given at least a share of that sum; both moments stay as they are. */
static double cdf(const cof_likelihood *likelihood, long d, double mean, double variance, double y)
{
    const double least_share = 0.1, least_phi = 1e-9;
    if (!(mean > COF_SMALLEST_MEAN)) return 1;
    const double total = log1p(fmax((variance - mean) / (mean * mean), least_phi));
    const double phi = likelihood->family->dispersion ? likelihood->dispersion[d] : 0;
    const double own = fmin(fmax(log1p(phi), least_share * total), total), v = total - own;
    double sum = 0;
    for (int i = 0; i < COF_HERMITE_POINTS; i++)
        sum += cof_hermite_weight[i] *
               count_cdf(mean * exp(sqrt(v) * cof_hermite_node[i] - 0.5 * v), 1 / expm1(own), y);
    return sum;
}

/* Exact by inversion, outwards from the mode; past a million, the normal limit. */
static double draw_count(cof_random *random, double rate)
{
    if (rate > 1e6) return round(rate + sqrt(rate) * cof_random_normal(random));
    if (rate <= 0) return 0;
    double low = floor(rate), high = low;
    double p_low = exp(low * log(rate) - rate - cof_log_gamma(low + 1)), p_high = p_low;
    double left = cof_random_uniform(random) - p_low;
    while (left > 0 && p_high > 0) {
        if (low > 0) {
            p_low *= low-- / rate;
            left -= p_low;
            if (left <= 0) return low;
        }
        p_high *= rate / ++high;
        left -= p_high;
    }
    return high;
}

static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    (void)context;
    for (long d = 0; d < likelihood->D; d++)
        f[d] = draw_count(random, exp(fmin(f[d] + likelihood->offset, LARGEST_LOG_RATE)));
    return COF_OK;
}

const cof_family cof_poisson_family = {.name = "poisson",
                                       .support = COF_RATES,
                                       .link = log,
                                       .expect = expect,
                                       .natural = natural,
                                       .moments = moments,
                                       .cdf = cdf,
                                       .draw = draw};
