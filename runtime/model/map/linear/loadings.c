/* Under `ard`, argument k's loadings are N(0, 1 / alpha_k), and q has a normal N(m, s) for each.
 *
 * Under `sparse`, a loading is that with probability theta_k, which is uniform, and otherwise 0.
 * q is N(m, s) with probability p, and otherwise 0 (Titsias and Lazaro-Gredilla 2011). At the
 * optimum logit p = odds_k + (m^2 / s + log s) / 2, so p is tied to m and s in that way: a free
 * logit would saturate, and a loading that had once been left out could never return.
 *
 * q(alpha) and q(theta) are at their optimum, so no gradient passes through them. */
#include "runtime/model/map/linear/loadings.h"

#include "runtime/base/special.h"
#include "runtime/base/vector.h"

#include <math.h>

static const double GAMMA_PRIOR = 1e-14; /* shape and rate of each alpha */

/* A slab is this many times wider, at least, than the sampling variance of a loading on a column of
 * noise. A narrower one could not be told from the spike, and its inclusions would say nothing. */
static const double NARROWEST_SLAB = 4;

/* The steps of a loading that is left out are at most this many times those of one that is in. */
static const double LONGEST_STEP = 3;

cof_status cof_loadings_create(cof_loadings *self, const cof_setup *setup, double unit)
{
    const long K = setup->node->K, count = setup->node->D * K;
    cof_parameters *parameters = setup->parameters;
    *self = (cof_loadings){.prior = setup->node->spec->loading_prior,
                           .D = setup->node->D,
                           .K = K,
                           .least_slab = NARROWEST_SLAB * unit / (double)setup->all->total_rows};
    self->slab_mean =
        cof_parameter_add(parameters, (cof_parameter_spec){.name = "loadings", .count = count});
    if (self->prior != COF_LOADINGS_FREE)
        self->slab_variance =
            cof_parameter_add(parameters, (cof_parameter_spec){"loadings_variance", count,
                                                               .positive = true, .step = M_SQRT2});
    COF_TRY(cof_arena_status(setup->arena));
    self->mean = self->slab_mean->value;
    if (self->slab_variance) self->variance = self->slab_variance->value;
    if (self->prior != COF_LOADINGS_SPARSE) return COF_OK;
    self->odds = cof_parameter_add(
        parameters, (cof_parameter_spec){"inclusion odds", K, .step = 3 / sqrt((double)self->D)});
    self->mean = cof_doubles(setup->arena, count);
    self->variance = cof_doubles(setup->arena, count);
    self->inclusion = cof_doubles(setup->arena, count);
    return cof_arena_status(setup->arena);
}

/* A loading of mean 0 starts at even odds. */
void cof_loadings_start(cof_loadings *self)
{
    if (!self->odds) return;
    cof_fill(self->K, 0, self->odds->value);
    for (long i = 0; i < self->D * self->K; i++)
        self->odds->value[i % self->K] -=
            log(self->slab_variance->value[i]) / (double)(2 * self->D);
    cof_loadings_prepare(self);
}

static double logit_of(const cof_loadings *self, long i)
{
    const double m = self->slab_mean->value[i], s = self->slab_variance->value[i];
    return self->odds->value[i % self->K] + (m * m / s + log(s)) / 2;
}

void cof_loadings_prepare(cof_loadings *self)
{
    for (long i = 0; self->odds && i < self->D * self->K; i++) {
        const double m = self->slab_mean->value[i];
        const double p = self->inclusion[i] = cof_sigmoid(logit_of(self, i));
        self->mean[i] = p * m;
        self->variance[i] = p * (self->slab_variance->value[i] + (1 - p) * m * m);
    }
}

/* q is an exponential family in m / s, so the curvature along m is about Var W / s^2. */
void cof_loadings_rescale(const cof_loadings *self, long d, double step)
{
    if (!self->variance) {
        cof_fill(self->K, step, self->slab_mean->step + d * self->K);
        return;
    }
    for (long i = d * self->K; i < (d + 1) * self->K; i++) {
        const double s = self->slab_variance->value[i]; /* under `ard`, Var W itself */
        self->slab_mean->step[i] = sqrt(s) * fmin(sqrt(s / self->variance[i]), LONGEST_STEP);
    }
}

/* Adds the gradients that come through the inclusion of entry i. */
static void backprop_inclusion(const cof_loadings *self, long i, double d_p)
{
    const double m = self->slab_mean->value[i], s = self->slab_variance->value[i];
    const double d_logit = d_p * self->inclusion[i] * (1 - self->inclusion[i]);
    self->odds->gradient[i % self->K] += d_logit;
    self->slab_mean->gradient[i] += d_logit * m / s;
    self->slab_variance->gradient[i] += d_logit * (1 - m * m / s) / (2 * s);
}

/* Of argument k's loadings, and of q(alpha): a Gamma of shape GAMMA_PRIOR + D / 2. */
static double argument_bound(const cof_loadings *self, long k)
{
    const long K = self->K, end = self->D * K;
    const double *m = self->slab_mean->value, *s = self->slab_variance->value;
    const double D = (double)self->D, shape = GAMMA_PRIOR + D / 2;
    double n = 0, squares = 0;
    for (long i = k; i < end; i += K) {
        const double p = self->odds ? self->inclusion[i] : 1;
        n += p;
        squares += p * (m[i] * m[i] + s[i]);
    }
    double alpha = (GAMMA_PRIOR + n / 2) / (GAMMA_PRIOR + squares / 2), log_odds = 0;
    if (self->odds) alpha = fmin(alpha, 1 / self->least_slab);
    double value = GAMMA_PRIOR * (log(GAMMA_PRIOR * alpha) - alpha) - cof_log_gamma(GAMMA_PRIOR) +
                   cof_log_gamma(shape) + shape * (1 - log(shape));
    if (self->odds) {
        value += cof_log_gamma(1 + n) + cof_log_gamma(1 + D - n) - cof_log_gamma(2 + D);
        log_odds = cof_digamma(1 + n) - cof_digamma(1 + D - n);
    }
    for (long i = k; i < end; i += K) {
        const double p = self->odds ? self->inclusion[i] : 1;
        const double slab_kl = (alpha * (m[i] * m[i] + s[i]) - 1 - log(alpha * s[i])) / 2;
        value -= p * slab_kl;
        self->slab_mean->gradient[i] -= p * alpha * m[i];
        self->slab_variance->gradient[i] += p * (1 / s[i] - alpha) / 2;
        if (!self->odds) continue;
        const double logit = logit_of(self, i);
        value += p * cof_softplus(-logit) + (1 - p) * cof_softplus(logit); /* the entropy */
        backprop_inclusion(self, i, log_odds - slab_kl - logit);
    }
    return value;
}

double cof_loadings_bound(const cof_loadings *self)
{
    double value = 0;
    for (long k = 0; self->variance && k < self->K; k++) value += argument_bound(self, k);
    return value;
}

void cof_loadings_backprop(const cof_loadings *self, const double *d_mean, const double *d_variance)
{
    const long count = self->D * self->K;
    if (!self->odds) {
        cof_axpy(count, 1, d_mean, self->slab_mean->gradient);
        if (self->variance) cof_axpy(count, 1, d_variance, self->slab_variance->gradient);
        return;
    }
    for (long i = 0; i < count; i++) {
        const double p = self->inclusion[i];
        const double m = self->slab_mean->value[i], s = self->slab_variance->value[i];
        self->slab_mean->gradient[i] += p * (d_mean[i] + 2 * (1 - p) * m * d_variance[i]);
        self->slab_variance->gradient[i] += p * d_variance[i];
        backprop_inclusion(self, i, m * d_mean[i] + (s + (1 - 2 * p) * m * m) * d_variance[i]);
    }
}
