/* y = f + normal noise. Full noise counts by its diagonal here; the linear map takes it whole. */
#include "runtime/base/linalg.h"
#include "runtime/base/memory.h"
#include "runtime/base/vector.h"
#include "runtime/model/family/family.h"

#include <math.h>

static double expect(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double sum = 0, product = 1; /* of the noise variances: a logarithm a cell would cost most */
    for (long d = 0; d < likelihood->D; d++) {
        if (isnan(cells->y[d])) continue;
        const double precision = 1 / likelihood->dispersion[d],
                     error = cells->y[d] - cells->mean[d];
        const double square = precision * (error * error + cof_cell_variance(cells, d));
        sum += COF_LOG_2PI + square;
        cof_cell_gradient(cells, d, precision * error, -0.5 * precision);
        if (cells->d_dispersion) cells->d_dispersion[d] += 0.5 * precision * (square - 1);
        product *= likelihood->dispersion[d];
        if (product < 1e-100 || product > 1e100) {
            sum += log(product);
            product = 1;
        }
    }
    return -0.5 * (sum + log(product));
}

static double marginal(const cof_likelihood *likelihood, const cof_cells *cells)
{
    double sum = 0;
    for (long d = 0; d < likelihood->D; d++) {
        if (isnan(cells->y[d])) continue;
        const double variance = likelihood->dispersion[d] + cof_cell_variance(cells, d);
        sum += COF_LOG_2PI + log(variance) + cof_square(cells->y[d] - cells->mean[d]) / variance;
    }
    return -0.5 * sum;
}

static cof_natural natural(const cof_likelihood *likelihood, long d, double mean)
{
    const double noise = likelihood->dispersion[d];
    return (cof_natural){mean / noise, 0.5 * mean * mean / noise, noise};
}

static void moments(const cof_likelihood *likelihood, double *mean, double *variance)
{
    (void)mean;
    cof_axpy(likelihood->D, 1, likelihood->dispersion, variance);
}

static cof_status draw(const cof_likelihood *likelihood, cof_context *context, cof_random *random,
                       double *f)
{
    const long D = likelihood->D;
    if (!likelihood->noise_covariance) {
        for (long d = 0; d < D; d++)
            f[d] += sqrt(likelihood->dispersion[d]) * cof_random_normal(random);
        return COF_OK;
    }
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

const cof_family cof_normal_family = {.name = "normal",
                                      .support = COF_NUMBERS,
                                      .is_gaussian = true,
                                      .dispersion = "noise_variance",
                                      .expect = expect,
                                      .marginal = marginal,
                                      .natural = natural,
                                      .moments = moments,
                                      .draw = draw};
