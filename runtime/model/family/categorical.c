/* A table column takes one level, by a softmax of f over its indicators. */
#include "runtime/base/vector.h"
#include "runtime/model/family/family.h"

#include <math.h>

/* By Jensen, E log sum exp f <= log sum exp(mean + variance / 2). */
static double expect_column(const cof_cells *cells, long first, long end)
{
    double top = -INFINITY, total = 0, value = 0;
    for (long d = first; d < end; d++)
        top = fmax(top, cells->mean[d] + 0.5 * cof_cell_variance(cells, d));
    for (long d = first; d < end; d++)
        total += exp(cells->mean[d] + 0.5 * cof_cell_variance(cells, d) - top);
    const double normaliser = top + log(total);
    for (long d = first; d < end; d++) {
        const double p = exp(cells->mean[d] + 0.5 * cof_cell_variance(cells, d) - normaliser);
        cof_cell_gradient(cells, d, cells->y[d] - p, -0.5 * p);
        value += cells->y[d] * cells->mean[d];
    }
    return value - normaliser;
}

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double value = 0;
    for (long d = 0, end = 0; d < likelihood->D; d = end) {
        end = cof_indicators_end(likelihood, d);
        if (!isnan(cells->y[d])) value += cof_cell_value(cells, d, expect_column(cells, d, end));
    }
    return value;
}

static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    (void)likelihood, (void)d;
    const double p = fmax(mean, COF_SMALLEST_MEAN);
    return (cof_natural){log(p), 0, p * fmax(1 - mean, COF_SMALLEST_MEAN)};
}

/* Uncertainty flattens the logits by the probit approximation's factor (MacKay 1992). */
static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    for (long first = 0, end = 0; first < likelihood->D; first = end) {
        end = cof_indicators_end(likelihood, first);
        const double centre = cof_sum(end - first, mean + first) / (double)(end - first);
        for (long d = first; d < end; d++)
            mean[d] = (mean[d] - centre) / sqrt(1 + COF_PI / 4 * variance[d]);
        cof_softmax(end - first, mean + first);
    }
    for (long d = 0; d < likelihood->D; d++) variance[d] = mean[d] * (1 - mean[d]);
}

static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    (void)context;
    for (long first = 0, end = 0; first < likelihood->D; first = end) {
        end = cof_indicators_end(likelihood, first);
        cof_softmax(end - first, f + first);
        double left = cof_random_uniform(random);
        long chosen = first;
        for (; chosen < end - 1 && left > f[chosen]; chosen++) left -= f[chosen];
        cof_fill(end - first, 0, f + first);
        f[chosen] = 1;
    }
    return COF_OK;
}

const cof_family cof_categorical_family = {.name = "categorical",
                                           .support = COF_SHARES,
                                           .link = log,
                                           .expect = expect,
                                           .natural = natural,
                                           .moments = moments,
                                           .draw = draw};
