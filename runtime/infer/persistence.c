#include "runtime/infer/persistence.h"

#include "runtime/base/vector.h"

#include <math.h>

/* Lengths are in mean steps of time. The process and the noise have a variance of 1 together. */
static const double LENGTHS[] = {2, 8, 32}, NOISES[] = {0.02, 0.3, 1}, LEVELS[] = {0, 0.3, 1};
enum {
    LEVEL_COUNT = COF_COUNT(LEVELS),
    PROCESS_COUNT = COF_COUNT(LENGTHS) * COF_COUNT(NOISES),
};
static const double NEGLIGIBLE = 1e-3;

/* A Kalman filter without the level, run on the errors e and on a series of ones. With K the
 * covariance of the known errors, the level then follows by generalised least squares. */
typedef struct {
    long T;
    double noise;
    double *decay;             /* [T] from the row before */
    double *e, *one, *var;     /* [T] the process's mean under each series, and its variance */
    double ee, e1, oo, logdet; /* e' K^-1 e, e' K^-1 1, 1' K^-1 1 and log |K| */
} filter;

static void choose_process(filter *self, const double *time, long process)
{
    const double step = (time[self->T - 1] - time[0]) / (double)cof_max(self->T - 1, 1);
    const double length = step > 0 ? step * LENGTHS[process / COF_COUNT(NOISES)] : 1;
    self->noise = NOISES[process % COF_COUNT(NOISES)];
    for (long t = 1; t < self->T; t++) self->decay[t] = exp((time[t - 1] - time[t]) / length);
}

static double variance_ahead(const filter *self, double variance, long t)
{
    return cof_square(self->decay[t]) * (variance - (1 - self->noise)) + 1 - self->noise;
}

static void run_forwards(filter *self, const double *error)
{
    double e = 0, one = 0, var = 0;
    self->ee = self->e1 = self->oo = self->logdet = 0;
    for (long t = 0; t < self->T; t++) {
        e *= self->decay[t];
        one *= self->decay[t];
        var = variance_ahead(self, var, t);
        if (!isnan(error[t])) {
            const double total = var + self->noise, gain = var / total;
            self->ee += cof_square(error[t] - e) / total;
            self->e1 += (error[t] - e) * (1 - one) / total;
            self->oo += cof_square(1 - one) / total;
            self->logdet += log(total);
            e += gain * (error[t] - e);
            one += gain * (1 - one);
            var *= 1 - gain;
        }
        self->e[t] = e;
        self->one[t] = one;
        self->var[t] = var;
    }
}

/* Rauch, Tung and Striebel's smoother. */
static void run_backwards(filter *self)
{
    for (long t = self->T - 2; t >= 0; t--) {
        const double decay = self->decay[t + 1], ahead = variance_ahead(self, self->var[t], t + 1);
        const double gain = ahead > 0 ? self->var[t] * decay / ahead : 0;
        self->e[t] += gain * (self->e[t + 1] - decay * self->e[t]);
        self->one[t] += gain * (self->one[t + 1] - decay * self->one[t]);
        self->var[t] += cof_square(gain) * (self->var[t + 1] - ahead);
    }
}

static double level_variance(const filter *self, double prior)
{
    return prior / (1 + prior * self->oo);
}

static double squares_beyond_level(const filter *self, double prior)
{
    return self->ee - level_variance(self, prior) * cof_square(self->e1);
}

/* Adds to evidence [LEVEL_COUNT], with the series' scale integrated out under Jeffreys's prior. */
static void add_evidence(const filter *self, long count, double *evidence)
{
    for (long l = 0; self->ee > 0 && l < LEVEL_COUNT; l++)
        evidence[l] -= 0.5 * ((double)count * log(squares_beyond_level(self, LEVELS[l])) +
                              self->logdet + log1p(LEVELS[l] * self->oo));
}

static void add_estimates(const filter *self, const double *weight, cof_error_series *series)
{
    for (long l = 0; l < LEVEL_COUNT; l++) {
        const double doubt = level_variance(self, LEVELS[l]), level = doubt * self->e1;
        series->squares += weight[l] * squares_beyond_level(self, LEVELS[l]) * (1 + LEVELS[l]);
        for (long t = 0; t < self->T; t++) {
            const double rest = 1 - self->one[t];
            series->shift[t] += weight[l] * (self->e[t] + rest * level);
            series->share[t] +=
                weight[l] * (self->var[t] + self->noise + rest * rest * doubt) / (1 + LEVELS[l]);
        }
    }
}

cof_status cof_errors_smooth(cof_context *context, long T, const double *time, long D,
                             cof_error_series *series)
{
    COF_SCRATCH(scratch, context);
    filter self = {.T = T,
                   .decay = cof_doubles(&scratch, T),
                   .e = cof_doubles(&scratch, T),
                   .one = cof_doubles(&scratch, T),
                   .var = cof_doubles(&scratch, T)};
    COF_TRY(cof_arena_status(&scratch));
    for (cof_error_series *own = series; own < series + D; own++) {
        own->squares = 0;
        own->count = 0;
        for (long t = 0; t < T; t++) own->count += !isnan(own->error[t]);
        cof_fill(T, 0, own->shift);
        cof_fill(T, 0, own->share);
    }
    double weight[PROCESS_COUNT * LEVEL_COUNT] = {0};
    for (long p = 0; p < PROCESS_COUNT; p++) {
        choose_process(&self, time, p);
        for (long d = 0; d < D; d++) {
            run_forwards(&self, series[d].error);
            add_evidence(&self, series[d].count, weight + p * LEVEL_COUNT);
        }
    }
    cof_softmax(COF_COUNT(weight), weight);
    for (long p = 0; p < PROCESS_COUNT; p++) {
        if (cof_sum(LEVEL_COUNT, weight + p * LEVEL_COUNT) < NEGLIGIBLE) continue;
        choose_process(&self, time, p);
        for (long d = 0; d < D; d++) {
            run_forwards(&self, series[d].error);
            run_backwards(&self);
            add_estimates(&self, weight + p * LEVEL_COUNT, &series[d]);
        }
    }
    return COF_OK;
}
