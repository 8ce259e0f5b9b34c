/* For each dimension of each sequence, q(x) = N(mu, S) with S = (K^-1 + diag lambda)^-1, the form
 * that the optimum has (Opper and Archambeau 2009). With r = 1 / lambda and C = K + diag r,
 *
 *     S_tt = r_t - r_t^2 (C^-1)_tt
 *     2 KL = mu'K^-1 mu - sum_t lambda_t S_tt + log|C| + sum_t log lambda_t. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/vector.h"
#include "runtime/model/latent/dynamics.h"

#include <math.h>

static const double LEAST_PRECISION = 1e-5; /* S_tt loses this share of its digits */
static const double LONGEST_LOG_STEP = 10;

typedef struct {
    cof_dynamics dynamics;
    cof_parameter *mean, *precision; /* [N,size] mu and lambda */
    double *pull;                    /* [N,size] K^-1 mu */
    double *d_raw, *d_raw_mean;      /* the kernel's gradients through S, and through mu */
    const cof_moments *moments;      /* of the call in progress */
} time_posterior;

static cof_status create(const cof_setup *setup, void **posterior)
{
    time_posterior *self = *posterior = COF_NEW(setup->arena, time_posterior, 1);
    COF_TRY(cof_arena_status(setup->arena));
    COF_TRY(cof_dynamics_init(&self->dynamics, setup));
    const long count = setup->data->rows * setup->latent->size;
    self->mean = cof_parameter_add(setup->parameters,
                                   (cof_parameter_spec){.name = "mean",
                                                        .count = count,
                                                        .per_row = true,
                                                        .is_mean = true,
                                                        .dimension = setup->latent->offset});
    self->precision =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "precision",
                                                                  .count = count,
                                                                  .per_row = true,
                                                                  .positive = true,
                                                                  .floor = LEAST_PRECISION});
    self->pull = cof_doubles(setup->arena, count);
    self->d_raw = cof_doubles(setup->arena, self->dynamics.raw->spec.count);
    self->d_raw_mean = cof_doubles(setup->arena, self->dynamics.raw->spec.count);
    return cof_arena_status(setup->arena);
}

/* Where time t of a series stands in the parameters, and in the moments. */
static long own_at(const time_posterior *self, const cof_series *series, long t)
{
    return series->row[t] * self->dynamics.latent->size + series->q;
}

static long moment_at(const time_posterior *self, const cof_series *series, long t)
{
    return series->row[t] * self->moments->Q + self->dynamics.latent->offset + series->q;
}

static cof_chain_job with_noise(const time_posterior *self, const cof_series *series)
{
    cof_chain_job job = series->job;
    for (long t = 0; t < job.T; t++)
        series->vector[0][t] = 1 / self->precision->value[own_at(self, series, t)];
    job.noise = series->vector[0];
    job.d_noise = series->vector[1];
    return job;
}

static cof_chain_job with_mean(const time_posterior *self, const cof_series *series,
                               cof_chain_job job)
{
    for (long t = 0; t < job.T; t++)
        series->vector[2][t] = self->mean->value[own_at(self, series, t)];
    job.y = series->vector[2];
    job.solved = series->vector[3];
    return job;
}

/* Replaces the means by their smoothed values, K C^-1 mu. */
static bool smooth(void *closure, const cof_series *series)
{
    time_posterior *self = closure;
    cof_chain_job job = with_mean(self, series, with_noise(self, series));
    if (!cof_chain_run(series->chain, &job)) return false;
    for (long t = 0; t < job.T; t++)
        self->mean->value[own_at(self, series, t)] -= job.noise[t] * job.solved[t];
    return true;
}

static cof_status start(void *posterior, const cof_moments *moments, cof_random *random)
{
    time_posterior *self = posterior;
    const cof_latent *latent = self->dynamics.latent;
    for (long i = 0; i < self->mean->spec.count; i++) {
        const long at = i / latent->size * moments->Q + latent->offset + i % latent->size;
        self->mean->value[i] = moments->mean[at];
        self->precision->value[i] = 1 / moments->variance[at];
    }
    COF_TRY(
        cof_dynamics_start(&self->dynamics, self->mean->value, moments->start > 0 ? random : NULL));
    double unused = 0;
    return cof_dynamics_each(&self->dynamics, smooth, self, &unused, self->d_raw);
}

/* The curvature is (K^-1)_tt + lambda_t along mu_t, and (lambda_t S_tt)^2 / 2 along log lambda_t.
 */
static bool rescale_series(void *closure, const cof_series *series)
{
    time_posterior *self = closure;
    cof_chain_job job = series->job;
    job.logdet_weight = 1;
    job.d_noise = series->vector[0];
    if (!cof_chain_run(series->chain, &job)) return false;
    for (long t = 0; t < job.T; t++) {
        const long own = own_at(self, series, t);
        const double lambda = self->precision->value[own];
        const double share = lambda * self->moments->variance[moment_at(self, series, t)];
        self->mean->step[own] = 1 / sqrt(job.d_noise[t] + lambda);
        self->precision->step[own] = fmin(M_SQRT2 / share, LONGEST_LOG_STEP);
    }
    return true;
}

static void rescale(void *posterior, const cof_moments *moments, const double *curvature)
{
    (void)curvature;
    time_posterior *self = posterior;
    double unused = 0;
    self->moments = moments;
    cof_dynamics_each(&self->dynamics, rescale_series, self, &unused, self->d_raw);
}

static bool forward_series(void *closure, const cof_series *series)
{
    time_posterior *self = closure;
    cof_chain_job spread = with_noise(self, series), centre = with_mean(self, series, series->job);
    spread.logdet_weight = 1;
    centre.d_theta = series->d_theta;
    if (!cof_chain_run(series->chain, &spread) || !cof_chain_run(series->chain, &centre))
        return false;
    double twice_kl = spread.logdet;
    for (long t = 0; t < spread.T; t++) {
        const double r = spread.noise[t], share = 1 - r * spread.d_noise[t]; /* lambda S */
        if (!(share > 0)) return false;
        const long at = moment_at(self, series, t);
        self->moments->mean[at] = centre.y[t];
        self->moments->variance[at] = r * share;
        self->pull[own_at(self, series, t)] = centre.solved[t];
        twice_kl += centre.y[t] * centre.solved[t] - share - log(r);
    }
    *series->value -= 0.5 * twice_kl;
    return true;
}

static cof_status forward(void *posterior, const cof_moments *moments, double *value)
{
    time_posterior *self = posterior;
    self->moments = moments;
    return cof_dynamics_each(&self->dynamics, forward_series, self, value, self->d_raw_mean);
}

/* With g = d objective / d S_tt, the part that depends on lambda is
 *     sum_t (g_t + lambda_t / 2) S_tt - log|C| / 2 + sum_t log r_t / 2. */
static bool backward_series(void *closure, const cof_series *series)
{
    time_posterior *self = closure;
    cof_chain_job job = with_noise(self, series);
    double *w = series->vector[2];
    for (long t = 0; t < job.T; t++) {
        const double r = job.noise[t], g = self->moments->d_variance[moment_at(self, series, t)];
        w[t] = -(g * r + 0.5) * r;
    }
    job.w = w;
    job.logdet_weight = -0.5;
    job.d_theta = series->d_theta;
    if (!cof_chain_run(series->chain, &job)) return false;
    for (long t = 0; t < job.T; t++) {
        const long own = own_at(self, series, t), at = moment_at(self, series, t);
        const double r = job.noise[t], S = self->moments->variance[at];
        const double d_r = job.d_noise[t] + (-w[t] * (2 * S / r - 1) + 0.5 * (r - S)) / (r * r);
        self->precision->gradient[own] -= r * r * d_r;
        self->mean->gradient[own] += self->moments->d_mean[at] - self->pull[own];
    }
    return true;
}

/* The weight is 1, since a gp prior takes no minibatches. The jobs succeed, as they did forwards.
 */
static void backward(void *posterior, const cof_moments *moments, double weight)
{
    (void)weight;
    time_posterior *self = posterior;
    cof_parameter *raw = self->dynamics.raw;
    double unused = 0;
    self->moments = moments;
    cof_dynamics_each(&self->dynamics, backward_series, self, &unused, self->d_raw);
    cof_axpy(raw->spec.count, 1, self->d_raw, raw->gradient);
    cof_axpy(raw->spec.count, 1, self->d_raw_mean, raw->gradient);
}

static cof_status publish(void *posterior, cof_archive *fit)
{
    const time_posterior *self = posterior;
    COF_SCRATCH(scratch, fit->context);
    double *shift = cof_copy_doubles(&scratch, self->pull, self->mean->spec.count);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < self->mean->spec.count; i++)
        shift[i] += self->precision->value[i] * self->mean->value[i];
    cof_dynamics_publish(&self->dynamics, self->precision->value, shift, fit);
    return COF_OK;
}

const cof_posterior_kind cof_time_posterior = {create, start, rescale, forward, backward, publish};
