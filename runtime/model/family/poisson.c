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
                                       .draw = draw};
