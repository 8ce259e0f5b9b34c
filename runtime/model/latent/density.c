#include "runtime/model/latent/density.h"

#include "runtime/base/special.h"
#include "runtime/base/vector.h"

#include <math.h>

/* Gives the Laplace density a slope at its peak, even for points. */
static const double SMOOTHING = 1e-10;

/* Of z = mean^2 / (2 variance). Beyond it, the asymptotic series is good to about exp(-z). */
static const double FAR = 25, NEGLIGIBLE = 1e-13;

cof_density cof_density_of(cof_prior prior, double shape)
{
    if (prior != COF_PRIOR_GENERALISED_NORMAL) return (cof_density){.prior = prior};
    const double first = 1 / shape, third = 3 / shape, half = (shape + 1) / 2;
    const double log_rate = (cof_log_gamma(third) - cof_log_gamma(first)) / 2;
    const double d_log_rate = (first * cof_digamma(first) - third * cof_digamma(third)) * first / 2;
    return (cof_density){.prior = prior,
                         .shape = shape,
                         .rate = exp(log_rate),
                         .log_peak = log_rate - M_LN2 - cof_log_gamma(1 + first),
                         .d_log_rate = d_log_rate,
                         .d_log_peak = d_log_rate + cof_digamma(1 + first) * first * first,
                         .log_moment = cof_log_gamma(half) - log(COF_PI) / 2,
                         .d_log_moment = cof_digamma(half) / 2};
}

cof_status cof_densities_get(const cof_latent *latent, cof_archive *fit, cof_density *densities)
{
    const cof_folder folder = cof_latent_folder(latent, fit);
    const double *shape = NULL;
    if (latent->prior == COF_PRIOR_GENERALISED_NORMAL)
        COF_TRY(cof_load(&folder, &COF_SOURCE_SHAPE, &shape));
    for (long k = 0; k < latent->size; k++) {
        if (shape && !(shape[k] >= COF_LEAST_SHAPE && shape[k] <= COF_MOST_SHAPE))
            return COF_DAMAGED(&folder, &COF_SOURCE_SHAPE);
        densities[k] = cof_density_of(latent->prior, shape ? shape[k] : 0);
    }
    return COF_OK;
}

/* log p = -sqrt(2) |x| - log sqrt(2), and E |x| is the mean of a folded normal. */
static cof_expected laplace_expect(const cof_density *density, double mean, double variance)
{
    (void)density;
    const double sd = sqrt(variance), z = mean / sd;
    const double height = exp(-0.5 * (z * z + COF_LOG_2PI)), sign = erf(z / M_SQRT2);
    return (cof_expected){.value = -M_SQRT2 * (2 * sd * height + mean * sign) - 0.5 * M_LN2,
                          .d_mean = -M_SQRT2 * sign,
                          .d_variance = -M_SQRT2 * height / sd};
}

/* log p = log(rate) - |u| - 2 log(1 + exp -|u|), with u = rate x; by quadrature. */
static cof_expected logistic_expect(const cof_density *density, double mean, double variance)
{
    (void)density;
    const double rate = COF_PI / sqrt(3), sd = sqrt(variance);
    cof_expected sum = {.value = log(rate)};
    for (int i = 0; i < COF_HERMITE_POINTS; i++) {
        const double u = rate * (mean + sd * cof_hermite_node[i]), tail = exp(-fabs(u));
        const double slope = -cof_hermite_weight[i] * rate * copysign((1 - tail) / (1 + tail), u);
        sum.value -= cof_hermite_weight[i] * (fabs(u) + 2 * log1p(tail));
        sum.d_mean += slope;
        sum.d_variance += slope * cof_hermite_node[i] / (2 * sd);
    }
    return sum;
}

/* log E |x|^b and its slopes. x^2 / variance is a Poisson(z) mixture of chi-squares, so
 *     E |x|^b = (2 variance)^(b/2) sum_k Poisson(k; z) Gamma(k + (b + 1) / 2) / Gamma(k + 1/2). */
static cof_expected log_moment_near(const cof_density *density, double mean, double variance)
{
    const double b = density->shape, z = mean * mean / (2 * variance);
    double term = 1, d_log_term = 0, sum = 0, d_z = 0, d_b = 0;
    for (int k = 0; term > NEGLIGIBLE * sum; k++) {
        const double rising = k + (b + 1) / 2, over = term / (k + 0.5);
        sum += term;
        d_z += over * b / 2;
        d_b += term * d_log_term;
        d_log_term += 0.5 / rising;
        term = over * rising * z / (k + 1);
    }
    const double log_width = log(2 * variance) / 2;
    return (cof_expected){.value = b * log_width + density->log_moment + log(sum) - z,
                          .d_mean = d_z / sum * mean / variance,
                          .d_variance = (b / 2 - d_z / sum * z) / variance,
                          .d_shape = log_width + density->d_log_moment + d_b / sum};
}

/* The same far from 0: E |x|^b = |mean|^b sum_k choose(b, 2k) (2k - 1)!! (variance / mean^2)^k. */
static cof_expected log_moment_far(double b, double mean, double variance)
{
    const double ratio = variance / (mean * mean), log_size = log(fabs(mean));
    double term = 1, d_term = 0, sum = 0, d_log_ratio = 0, d_b = 0;
    for (int k = 0; k < FAR && (k < 2 || fabs(term) + fabs(d_term) > NEGLIGIBLE); k++) {
        const double left = b - 2 * k, factor = ratio / (2 * k + 2);
        sum += term;
        d_log_ratio += k * term;
        d_b += d_term;
        d_term = factor * (d_term * left * (left - 1) + term * (2 * left - 1));
        term *= factor * left * (left - 1);
    }
    return (cof_expected){.value = b * log_size + log(sum),
                          .d_mean = (b - 2 * d_log_ratio / sum) / mean,
                          .d_variance = d_log_ratio / (sum * variance),
                          .d_shape = log_size + d_b / sum};
}

static cof_expected generalised_expect(const cof_density *density, double mean, double variance)
{
    const double b = density->shape, log_rate = log(density->rate);
    const cof_expected moment = mean * mean < 2 * FAR * variance
                                    ? log_moment_near(density, mean, variance)
                                    : log_moment_far(b, mean, variance);
    const double cost = exp(b * log_rate + moment.value);
    return (cof_expected){.value = density->log_peak - cost,
                          .d_mean = -cost * moment.d_mean,
                          .d_variance = -cost * moment.d_variance,
                          .d_shape = density->d_log_peak -
                                     cost * (log_rate + b * density->d_log_rate + moment.d_shape)};
}

cof_expected cof_density_expect(const cof_density *density, double mean, double variance)
{
    if (!cof_prior_is_source(density->prior))
        return (cof_expected){-0.5 * (COF_LOG_2PI + mean * mean + variance), -mean, -0.5, 0};
    return cof_priors[density->prior].expect(density, mean, variance + SMOOTHING);
}

static double two_sided_exponential(cof_random *random)
{
    const double u = cof_random_uniform(random);
    return u < 0.5 ? log(2 * u) : -log(2 - 2 * u);
}

static double laplace_draw(const cof_density *density, cof_random *random)
{
    (void)density;
    return two_sided_exponential(random) / M_SQRT2;
}

static double logistic_draw(const cof_density *density, cof_random *random)
{
    (void)density;
    const double u = cof_random_uniform(random);
    return sqrt(3.0) / COF_PI * log(u / (1 - u));
}

static double generalised_draw(const cof_density *density, cof_random *random)
{
    for (;;) { /* by rejection, since |u| - |u|^shape is at most 1 */
        const double u = two_sided_exponential(random);
        if (log(cof_random_uniform(random)) < fabs(u) - pow(fabs(u), density->shape) - 1)
            return u / density->rate;
    }
}

const cof_prior_kind cof_priors[] = {
    [COF_PRIOR_NORMAL] = {.name = "normal"},
    [COF_PRIOR_CORRELATED] = {.name = "correlated normal"},
    [COF_PRIOR_FLAT] = {"flat", COF_ESTIMATE, .is_empirical = true,
                        .draw_note = "has a flat prior, so it is drawn from a normal with the "
                                     "training rows' means and variances"},
    [COF_PRIOR_LAPLACE] = {"laplace", COF_BOUND, .has_long_tails = true, .expect = laplace_expect,
                           .draw = laplace_draw},
    [COF_PRIOR_LOGISTIC] = {"logistic", COF_BOUND, .has_long_tails = true,
                            .expect = logistic_expect, .draw = logistic_draw},
    [COF_PRIOR_GENERALISED_NORMAL] = {"generalised normal", COF_BOUND, .expect = generalised_expect,
                                      .draw = generalised_draw},
    [COF_PRIOR_GP] = {"gp", COF_ESTIMATE, .is_timed = true},
    [COF_PRIOR_DIRICHLET] = {
        "dirichlet", COF_BOUND, .is_resampled = true,
        .draw_note = "has, in each row, the topic proportions of a random training row"}};
