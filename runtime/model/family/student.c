/* y = f + Student's t noise, with `constant` degrees of freedom and the squared scale s. A cell far
 * from its f gets little weight, so outliers do not move the map. */
#include "runtime/base/memory.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/family.h"

#include <math.h>

/* The quartiles of a normal are 1.35 deviations apart, so this keeps cells within 3.4 of them. */
static const double FENCE = 2;

/* Winsorises at Tukey's fences: the quartiles, widened by FENCE times their distance. */
static cof_status temper(cof_context *context, long n, double *cells)
{
    COF_SCRATCH(scratch, context);
    long *order = COF_NEW(&scratch, long, n);
    COF_TRY(cof_arena_status(&scratch));
    cof_sort_order(n, cells, order);
    const double low = cells[order[n / 4]], high = cells[order[n - 1 - n / 4]];
    for (long i = 0; high > low && i < n; i++)
        cells[i] = fmin(fmax(cells[i], low - FENCE * (high - low)), high + FENCE * (high - low));
    return COF_OK;
}

/* -log(1 + x) is convex, so E (y - f)^2 in place of (y - f)^2 gives a lower bound: the one of a
 * normal whose precision has a Gamma posterior of its own in each cell. */
static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    const double df = likelihood->constant, power = (df + 1) / 2;
    const double peak = cof_log_gamma(power) - cof_log_gamma(df / 2) - 0.5 * log(COF_PI * df);
    double value = 0;
    for (long d = 0; d < likelihood->D; d++) {
        if (isnan(cells->y[d])) continue;
        const double s = likelihood->dispersion[d], error = cells->y[d] - cells->mean[d];
        const double square = error * error + cof_cell_variance(cells, d);
        const double weight = (df + 1) / (df * s + square);
        value += peak - 0.5 * log(s) - power * log1p(square / (df * s));
        cof_cell_gradient(cells, d, weight * error, -0.5 * weight);
        if (cells->d_dispersion) cells->d_dispersion[d] += 0.5 * (weight * square - 1) / s;
    }
    return value;
}

static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    (void)mean;
    const double df = likelihood->constant;
    cof_axpy(likelihood->D, df / (df - 2), likelihood->dispersion, variance);
}

/* The noise plus a normal f is taken as one t, with Satterthwaite's degrees of freedom. */
static double cdf(const cof_likelihood *likelihood, long d, double mean, double variance, double y)
{
    const double df = likelihood->constant, noise = likelihood->dispersion[d];
    const double square = noise + fmax(variance - noise * df / (df - 2), 0);
    const double freedom = fmin(df * cof_square(square / noise), 1e6);
    const double tail =
        0.5 * cof_beta_cdf(freedom / 2, 0.5, freedom / (freedom + cof_square(y - mean) / square));
    return y < mean ? tail : 1 - tail;
}

/* The Box-Muller transform with a t's radius (Bailey 1994). */
static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    (void)context;
    const double df = likelihood->constant;
    for (long d = 0; d < likelihood->D; d++) {
        const double square = df * expm1(-2 / df * log(cof_random_uniform(random)));
        f[d] +=
            sqrt(likelihood->dispersion[d] * square) * cos(2 * COF_PI * cof_random_uniform(random));
    }
    return COF_OK;
}

const cof_family cof_student_family = {.name = "student",
                                       .support = COF_NUMBERS,
                                       .dispersion = "noise_squared_scale",
                                       .temper = temper,
                                       .expect = expect,
                                       .moments = moments,
                                       .cdf = cdf,
                                       .draw = draw};
