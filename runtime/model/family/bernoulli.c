/* y is 1 with probability 1 / (1 + exp -f). Expectations over f are by quadrature. */
#include "runtime/base/special.h"
#include "runtime/model/family/family.h"

#include <math.h>

static double logit(double p) { return log(p / (1 - p)); }

/* E[y f - softplus f]; the gradient is that of the rule itself. */
static double expect_cell(const cof_cells *cells, long d)
{
    const double y = cells->y[d], mean = cells->mean[d], sd = sqrt(cof_cell_variance(cells, d));
    if (sd < 1e-6) {
        const double p = cof_sigmoid(mean);
        cof_cell_gradient(cells, d, y - p, -0.5 * p * (1 - p));
        return y * mean - cof_softplus(mean) - 0.5 * p * (1 - p) * sd * sd;
    }
    double value = y * mean, d_mean = y, d_sd = 0;
    for (int i = 0; i < COF_HERMITE_POINTS; i++) {
        const double f = mean + sd * cof_hermite_node[i], weight = cof_hermite_weight[i];
        const double p = cof_sigmoid(f);
        value -= weight * cof_softplus(f);
        d_mean -= weight * p;
        d_sd -= weight * p * cof_hermite_node[i];
    }
    cof_cell_gradient(cells, d, d_mean, 0.5 * d_sd / sd);
    return value;
}

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double value = 0;
    for (long d = 0; d < likelihood->D; d++)
        if (!isnan(cells->y[d])) value += cof_cell_value(cells, d, expect_cell(cells, d));
    return value;
}

static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    (void)likelihood, (void)d;
    const double p = fmax(mean, COF_SMALLEST_MEAN), q = fmax(1 - mean, COF_SMALLEST_MEAN);
    return (cof_natural){log(p / q), -log(q), p * q};
}

static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    for (long d = 0; d < likelihood->D; d++) {
        double p = 0;
        for (int i = 0; i < COF_HERMITE_POINTS; i++)
            p += cof_hermite_weight[i] *
                 cof_sigmoid(mean[d] + sqrt(variance[d]) * cof_hermite_node[i]);
        mean[d] = fmin(p, 1);
        variance[d] = mean[d] * (1 - mean[d]);
    }
}

static double cdf(const cof_likelihood *likelihood, long d, double mean, double variance, double y)
{
    (void)likelihood, (void)d, (void)variance;
    return y < 1 ? 1 - mean : 1;
}

static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    (void)context;
    for (long d = 0; d < likelihood->D; d++) f[d] = cof_random_uniform(random) < cof_sigmoid(f[d]);
    return COF_OK;
}

const cof_family cof_bernoulli_family = {.name = "bernoulli",
                                         .support = COF_PROBABILITIES,
                                         .link = logit,
                                         .expect = expect,
                                         .natural = natural,
                                         .moments = moments,
                                         .cdf = cdf,
                                         .draw = draw};
