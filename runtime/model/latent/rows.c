/* Posteriors with free parameters for each row: a mean, and a variance unless it is a point. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/vector.h"

#include <math.h>

static const double LOG_VARIANCE_STEP = 1.4; /* the entropy's curvature in log S is 1/2 */
static const double LEAST_VARIANCE = 1e-24, LEAST_CURVATURE = 1e-3, RATE = 0.1;

typedef struct {
    const cof_latent *latent;
    cof_parameter *mean, *variance; /* [N,size]; a point has no variance */
} per_row;

static cof_status create(const cof_setup *setup, void **posterior)
{
    per_row *self = *posterior = COF_NEW(setup->arena, per_row, 1);
    COF_TRY(cof_arena_status(setup->arena));
    self->latent = setup->latent;
    cof_parameter_spec spec = {.name = "mean",
                               .count = setup->all->rows * setup->latent->size,
                               .per_row = true,
                               .rate = RATE,
                               .learned = setup->local_steps,
                               .is_mean = true,
                               .dimension = setup->latent->offset};
    self->mean = cof_parameter_add(setup->parameters, spec);
    if (!setup->latent->is_point) {
        spec.name = "variance";
        spec.is_mean = false;
        spec.positive = true;
        spec.floor = LEAST_VARIANCE;
        spec.step = LOG_VARIANCE_STEP;
        self->variance = cof_parameter_add(setup->parameters, spec);
    }
    return cof_arena_status(setup->arena);
}

/* Where row n of the pass begins in the parameters, and in the moments. */
static long own_at(const per_row *self, const cof_moments *moments, long n)
{
    return (moments->index ? moments->index[n] : n) * self->latent->size;
}

static long moment_at(const per_row *self, const cof_moments *moments, long n)
{
    return n * moments->Q + self->latent->offset;
}

static cof_status start(void *posterior, const cof_moments *moments, cof_random *random)
{
    (void)random;
    per_row *self = posterior;
    const long size = self->latent->size;
    for (long n = 0; n < moments->data->rows; n++) {
        const long own = own_at(self, moments, n), at = moment_at(self, moments, n);
        cof_copy(size, moments->mean + at, self->mean->value + own);
        if (self->variance) cof_copy(size, moments->variance + at, self->variance->value + own);
    }
    return COF_OK;
}

/* With h = -2 d objective / d variance, the curvature is about h along a mean, and S h / 2 along
 * the logarithm of its variance S. At the optimum S h = 1. */
static void rescale(void *posterior, const cof_moments *moments, const double *curvature)
{
    per_row *self = posterior;
    const cof_latent *latent = self->latent;
    for (long i = 0; i < self->mean->spec.count; i++) {
        const long q = latent->offset + i % latent->size;
        if (!self->variance) {
            self->mean->step[i] = 1 / sqrt(fmax(curvature[q], LEAST_CURVATURE));
            continue;
        }
        const double S = self->variance->value[i];
        const double h = -2 * moments->d_variance[i / latent->size * moments->Q + q];
        const double excess = fmax(S * h, 1);
        self->mean->step[i] = sqrt(S / excess);
        self->variance->step[i] = LOG_VARIANCE_STEP / sqrt(excess);
    }
}

static cof_status forward(void *posterior, const cof_moments *moments, double *entropy)
{
    per_row *self = posterior;
    double volume = 1;
    *entropy = 0;
    for (long n = 0; n < moments->data->rows; n++) {
        const long own = own_at(self, moments, n), at = moment_at(self, moments, n);
        for (long q = 0; q < self->latent->size; q++) {
            moments->mean[at + q] = self->mean->value[own + q];
            if (!self->variance) continue;
            moments->variance[at + q] = self->variance->value[own + q];
            volume *= moments->variance[at + q];
            if (volume > 1e-100 && volume < 1e100) continue; /* which saves most logarithms */
            *entropy += log(volume) / 2;
            volume = 1;
        }
    }
    const double count = self->variance ? (double)(moments->data->rows * self->latent->size) : 0;
    *entropy += (log(volume) + count * (1 + COF_LOG_2PI)) / 2;
    return COF_OK;
}

static void backward(void *posterior, const cof_moments *moments, double weight)
{
    per_row *self = posterior;
    if (self->mean->spec.learned) return;
    for (long n = 0; n < moments->data->rows; n++) {
        const long own = own_at(self, moments, n), at = moment_at(self, moments, n);
        for (long q = 0; q < self->latent->size; q++) {
            self->mean->gradient[own + q] += moments->d_mean[at + q];
            if (self->variance)
                self->variance->gradient[own + q] +=
                    moments->d_variance[at + q] + 0.5 * weight / self->variance->value[own + q];
        }
    }
}

const cof_posterior_kind cof_gaussian_posterior = {create, start, rescale, forward, backward, NULL};
const cof_posterior_kind cof_point_posterior = {create, start, rescale, forward, backward, NULL};
