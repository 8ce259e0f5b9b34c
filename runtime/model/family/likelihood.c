#include "runtime/model/family/likelihood.h"

#include "runtime/base/linalg.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"

#include <math.h>

/* A log rate is capped where it is shown or sampled: no count is this large. */
static const double LARGEST_LOG_RATE = 40;

static void put_covariance(const cof_node *node, cof_archive *fit, const double *covariance)
{
    const cof_folder folder = cof_node_folder(node, fit);
    const long D = node->D, width = node->layout->stored_width, *at = node->layout->stored;
    double *stored = cof_put_zeros(&folder, "noise_covariance", COF_MATRIX(width, width));
    double *diagonal = cof_put_zeros(&folder, "noise_variance", COF_VECTOR(width));
    for (long i = 0; stored && diagonal && i < D; i++) {
        diagonal[at[i]] = covariance[i * D + i];
        for (long j = 0; j < D; j++) stored[at[i] * width + at[j]] = covariance[i * D + j];
    }
}

void cof_noise_put(const cof_node *node, cof_archive *fit, const double *noise)
{
    const cof_folder folder = cof_node_folder(node, fit);
    switch (node->spec->noise) {
    case COF_NOISE_ISOTROPIC: cof_put(&folder, "noise_variance", COF_VECTOR(1), noise); break;
    case COF_NOISE_DIAGONAL:
    case COF_NOISE_POOLED:
        cof_node_put(node, fit, "noise_variance", COF_VECTOR(node->D), noise);
        break;
    case COF_NOISE_FULL: put_covariance(node, fit, noise); break;
    }
}

static cof_status get_covariance(cof_arena *arena, const cof_node *node, cof_archive *fit,
                                 cof_likelihood *likelihood, double *variance)
{
    const long D = node->D, width = node->layout->stored_width;
    const double *rows = NULL;
    COF_TRY(cof_node_get(node, arena, fit, "noise_covariance", COF_MATRIX(D, width), &rows));
    double *covariance = cof_doubles(arena, D * D);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < D; i++) {
        for (long j = 0; j < D; j++)
            covariance[i * D + j] = rows[i * width + node->layout->stored[j]];
        variance[i] = covariance[i * D + i];
    }
    likelihood->noise_covariance = covariance;
    return COF_OK;
}

static cof_status get_noise(cof_arena *arena, const cof_node *node, cof_archive *fit,
                            cof_likelihood *likelihood, double *variance)
{
    const cof_folder folder = cof_node_folder(node, fit);
    const double *stored = NULL;
    if (node->spec->noise == COF_NOISE_FULL)
        return get_covariance(arena, node, fit, likelihood, variance);
    if (node->spec->noise == COF_NOISE_ISOTROPIC) {
        COF_TRY(cof_get(&folder, "noise_variance", COF_VECTOR(1), &stored));
        cof_fill(node->D, stored[0], variance);
        return COF_OK;
    }
    COF_TRY(cof_node_get(node, arena, fit, "noise_variance", COF_VECTOR(node->D), &stored));
    cof_copy(node->D, stored, variance);
    return COF_OK;
}

cof_status cof_likelihood_open(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               cof_likelihood *likelihood)
{
    *likelihood = (cof_likelihood){
        .family = node->spec->family, .D = node->D, .column = node->layout->column};
    if (likelihood->family != COF_NORMAL) return COF_OK;
    double *variance = cof_doubles(arena, node->D);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(get_noise(arena, node, fit, likelihood, variance));
    likelihood->dispersion = variance;
    for (long d = 0; d < node->D; d++)
        if (!(variance[d] > 0))
            return COF_FAIL(arena->context,
                            "the fit is damaged: a noise variance of view '%s' is not positive; "
                            "fit the model again",
                            node->view);
    return COF_OK;
}

/* One row's cells, with a gradient that may not be wanted. */
typedef struct {
    const double *y, *mean, *variance;
    double *d_mean, *d_variance;
} cells;

static double variance_at(const double *variance, long d) { return variance ? variance[d] : 0; }

static void set_gradient(const cells *row, long d, double d_mean, double d_variance)
{
    if (row->d_mean) row->d_mean[d] = d_mean;
    if (row->d_variance) row->d_variance[d] = d_variance;
}

static double expect_normal(const cof_likelihood *likelihood, const cells *row)
{
    double sum = 0, product = 1; /* of the noise variances: a logarithm a cell would cost most */
    for (long d = 0; d < likelihood->D; d++) {
        if (isnan(row->y[d])) continue;
        const double precision = 1 / likelihood->dispersion[d], error = row->y[d] - row->mean[d];
        sum += COF_LOG_2PI + precision * (error * error + variance_at(row->variance, d));
        set_gradient(row, d, precision * error, -0.5 * precision);
        product *= likelihood->dispersion[d];
        if (product < 1e-100 || product > 1e100) {
            sum += log(product);
            product = 1;
        }
    }
    return -0.5 * (sum + log(product));
}

/* E[y f - softplus f] by quadrature; the gradient is that of the rule itself. */
static double expect_bernoulli(const cells *row, long d)
{
    const double y = row->y[d], mean = row->mean[d], sd = sqrt(variance_at(row->variance, d));
    if (sd < 1e-6) {
        const double p = cof_sigmoid(mean);
        set_gradient(row, d, y - p, -0.5 * p * (1 - p));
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
    set_gradient(row, d, d_mean, 0.5 * d_sd / sd);
    return value;
}

static double expect_poisson(const cells *row, long d)
{
    const double y = row->y[d], rate = exp(row->mean[d] + 0.5 * variance_at(row->variance, d));
    set_gradient(row, d, y - rate, -0.5 * rate);
    return y * row->mean[d] - rate - cof_log_gamma(y + 1);
}

/* One past the last indicator of the table column that starts at `first`. */
static long group_end(const cof_likelihood *likelihood, long first)
{
    long end = first + 1;
    while (end < likelihood->D && likelihood->column[end] == likelihood->column[first]) end++;
    return end;
}

/* By Jensen, E log sum exp f <= log sum exp(mean + variance / 2). */
static double expect_categorical(const cells *row, long first, long end)
{
    double top = -INFINITY, total = 0, value = 0;
    for (long d = first; d < end; d++)
        top = fmax(top, row->mean[d] + 0.5 * variance_at(row->variance, d));
    for (long d = first; d < end; d++)
        total += exp(row->mean[d] + 0.5 * variance_at(row->variance, d) - top);
    const double normaliser = top + log(total);
    for (long d = first; d < end; d++) {
        const double p = exp(row->mean[d] + 0.5 * variance_at(row->variance, d) - normaliser);
        set_gradient(row, d, row->y[d] - p, -0.5 * p);
        value += row->y[d] * row->mean[d];
    }
    return value - normaliser;
}

double cof_likelihood_expect(const cof_likelihood *likelihood, const double *y, const double *mean,
                             const double *variance, double *d_mean, double *d_variance)
{
    const cells row = {y, mean, variance, d_mean, d_variance};
    if (d_mean) cof_fill(likelihood->D, 0, d_mean);
    if (d_variance) cof_fill(likelihood->D, 0, d_variance);
    if (likelihood->family == COF_NORMAL) return expect_normal(likelihood, &row);

    double value = 0;
    for (long d = 0, end = 0; d < likelihood->D; d = end) {
        end = group_end(likelihood, d);
        if (isnan(y[d])) continue;
        if (likelihood->family == COF_BERNOULLI)
            value += expect_bernoulli(&row, d);
        else if (likelihood->family == COF_POISSON)
            value += expect_poisson(&row, d);
        else
            value += expect_categorical(&row, d, end);
    }
    return value;
}

void cof_likelihood_noise_gradient(const cof_likelihood *likelihood, const double *y,
                                   const double *mean, const double *variance, double *d_noise)
{
    for (long d = 0; d < likelihood->D; d++) {
        if (isnan(y[d])) continue;
        const double precision = 1 / likelihood->dispersion[d];
        const double square = cof_square(y[d] - mean[d]) + variance_at(variance, d);
        d_noise[d] += 0.5 * precision * (precision * square - 1);
    }
}

static double bernoulli_probability(double mean, double variance)
{
    double p = 0;
    for (int i = 0; i < COF_HERMITE_POINTS; i++)
        p += cof_hermite_weight[i] * cof_sigmoid(mean + sqrt(variance) * cof_hermite_node[i]);
    return fmin(p, 1);
}

/* Uncertainty flattens the logits by the probit approximation's factor (MacKay 1992). */
static void categorical_probabilities(long levels, double *mean, const double *variance)
{
    const double centre = cof_sum(levels, mean) / (double)levels;
    for (long l = 0; l < levels; l++)
        mean[l] = (mean[l] - centre) / sqrt(1 + COF_PI / 4 * variance_at(variance, l));
    cof_softmax(levels, mean);
}

void cof_likelihood_moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    const cof_family family = likelihood->family;
    for (long d = 0, end = 0; family == COF_CATEGORICAL && d < likelihood->D; d = end) {
        end = group_end(likelihood, d);
        categorical_probabilities(end - d, mean + d, variance ? variance + d : NULL);
    }
    for (long d = 0; d < likelihood->D; d++) {
        double spread = variance_at(variance, d);
        if (family == COF_NORMAL) {
            spread += likelihood->dispersion[d];
        } else if (family == COF_POISSON) {
            mean[d] = exp(fmin(mean[d] + 0.5 * spread, LARGEST_LOG_RATE));
            spread = mean[d] + expm1(fmin(spread, LARGEST_LOG_RATE)) * mean[d] * mean[d];
        } else {
            if (family == COF_BERNOULLI) mean[d] = bernoulli_probability(mean[d], spread);
            spread = mean[d] * (1 - mean[d]);
        }
        if (variance) variance[d] = spread;
    }
}

/* Exact by inversion, outwards from the mode; past a million, the normal limit. */
static double draw_poisson(cof_random *random, double rate)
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

static void draw_level(cof_random *random, long levels, double *f)
{
    cof_softmax(levels, f);
    double left = cof_random_uniform(random);
    long chosen = 0;
    for (; chosen < levels - 1 && left > f[chosen]; chosen++) left -= f[chosen];
    cof_fill(levels, 0, f);
    f[chosen] = 1;
}

static cof_status add_full_noise(const cof_likelihood *likelihood, cof_context *context,
                                 cof_random *random, double *f)
{
    const long D = likelihood->D;
    COF_SCRATCH(scratch, context);
    double *L = cof_copy_doubles(&scratch, likelihood->noise_covariance, D * D);
    double *z = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    if (!cof_cholesky(D, L))
        return COF_FAIL(context, "the fit is damaged: a noise covariance is not positive definite");
    for (long d = 0; d < D; d++) z[d] = cof_random_normal(random);
    cof_gemv(COF_N, D, D, 1, L, z, 1, f);
    return COF_OK;
}

cof_status cof_likelihood_sample(const cof_likelihood *likelihood, cof_context *context,
                                 cof_random *random, double *f)
{
    if (likelihood->noise_covariance) return add_full_noise(likelihood, context, random, f);
    for (long d = 0, end = 0; d < likelihood->D; d = end) {
        end = group_end(likelihood, d);
        if (likelihood->family == COF_NORMAL)
            f[d] += sqrt(likelihood->dispersion[d]) * cof_random_normal(random);
        else if (likelihood->family == COF_BERNOULLI)
            f[d] = cof_random_uniform(random) < cof_sigmoid(f[d]);
        else if (likelihood->family == COF_POISSON)
            f[d] = draw_poisson(random, exp(fmin(f[d], LARGEST_LOG_RATE)));
        else
            draw_level(random, end - d, f + d);
    }
    return COF_OK;
}
