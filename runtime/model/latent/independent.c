/* Priors under which a block's dimensions are independent, each of mean 0 and variance 1. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"
#include "runtime/model/latent/density.h"

#include <math.h>

enum { BLOCK = 256 };

bool cof_latent_is_unmixed(const cof_model *model, const cof_latent *latent)
{
    if (!cof_prior_is_source(latent->prior)) return false;
    if (latent->is_point || latent->encoder || cof_model_is_deep(model)) return false;
    for (long s = 0; s < model->node_count; s++) {
        const cof_node_spec *spec = &model->nodes[s];
        const long used = cof_node_takes_of(spec, latent);
        const bool absorbs = used == latent->size && spec->form == COF_MAP_LINEAR &&
                             spec->loading_prior == COF_LOADINGS_FREE;
        if (used > 0 && !absorbs) return false;
    }
    return true;
}

typedef struct {
    cof_term base;
    const cof_latent *latent;
    double rows;             /* in training */
    cof_parameter *unmixing; /* R [K,K], or NULL */
    double *inverse;         /* [K,K] of R */
    cof_parameter *shape;    /* [K] logits within the range of shapes, or NULL */
    cof_density *densities;  /* [K] */
    cof_context *context;
} independent;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    independent *self = COF_NEW(setup->arena, independent, 1);
    COF_TRY(cof_arena_status(setup->arena));
    const long K = setup->latent->size;
    *self = (independent){.base = {.statistics = 1, .sums = K, .block = BLOCK},
                          .latent = setup->latent,
                          .rows = (double)setup->all->total_rows,
                          .densities = COF_NEW(setup->arena, cof_density, K),
                          .context = setup->arena->context};
    *term = &self->base;
    if (setup->latent->prior == COF_PRIOR_GENERALISED_NORMAL)
        self->shape = cof_parameter_add(
            setup->parameters, (cof_parameter_spec){"shape", K, .step = 4 / sqrt(self->rows)});
    if (!cof_latent_is_unmixed(setup->model, setup->latent)) return cof_arena_status(setup->arena);
    self->base.sums += K * K; /* after the shapes' gradients */
    self->inverse = cof_doubles(setup->arena, K * K);
    self->unmixing = cof_parameter_add(
        setup->parameters,
        (cof_parameter_spec){.name = "unmixing", .count = K * K, .step = 1 / sqrt(self->rows)});
    return cof_arena_status(setup->arena);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    (void)all;
    (void)random;
    independent *self = (independent *)term;
    if (self->unmixing) cof_identity(self->latent->size, self->unmixing->value);
    if (self->shape) /* as normals */
        cof_fill(self->latent->size, log((2 - COF_LEAST_SHAPE) / (COF_MOST_SHAPE - 2)),
                 self->shape->value);
    return COF_OK;
}

static cof_status prepare(cof_term *term)
{
    independent *self = (independent *)term;
    for (long k = 0; k < self->latent->size; k++) {
        const double share = self->shape ? cof_sigmoid(self->shape->value[k]) : 0;
        self->densities[k] = cof_density_of(
            self->latent->prior, COF_LEAST_SHAPE + (COF_MOST_SHAPE - COF_LEAST_SHAPE) * share);
    }
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    for (long k = 0; k < ((independent *)term)->latent->size; k++) curvature[k] += 1;
}

/* The expectation for dimension k of row n. */
static cof_expected expect(const independent *self, const cof_rows *rows, long n, long k)
{
    const long K = self->latent->size, at = n * K;
    double mean = 0, variance = 0;
    if (self->unmixing) {
        const double *r = self->unmixing->value + k * K;
        for (long j = 0; j < K; j++) {
            mean += r[j] * rows->mean[at + j];
            variance += r[j] * r[j] * rows->variance[at + j];
        }
    } else {
        mean = rows->mean[at + k];
        variance = rows->variance ? rows->variance[at + k] : 0;
    }
    return cof_density_expect(&self->densities[k], mean, variance);
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    const independent *self = (independent *)term;
    for (long n = 0; n < rows->count; n++)
        for (long k = 0; k < self->latent->size; k++)
            statistics[0] += expect(self, rows, n, k).value;
}

/* The density of z is that of x = R z, times |det R|. */
static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    independent *self = (independent *)term;
    const long K = self->latent->size;
    *value = statistics[0];
    if (!self->unmixing) return COF_OK;
    double logdet = 0;
    cof_transpose(K, K, self->unmixing->value, self->inverse);
    if (!cof_invert(K, self->inverse, &logdet))
        return COF_FAIL_NUMERIC(self->context, "two dimensions of '%s' became the same",
                                self->latent->name);
    *value += self->rows * logdet;
    cof_axpy(K * K, self->rows, self->inverse, self->unmixing->gradient);
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    const independent *self = (independent *)term;
    const long K = self->latent->size;
    for (long n = 0; n < rows->count; n++)
        for (long k = 0, at = n * K; k < K; k++) {
            const cof_expected g = expect(self, rows, n, k);
            sums[k] += g.d_shape;
            if (!self->unmixing) {
                rows->d_mean[at + k] = g.d_mean;
                if (rows->d_variance) rows->d_variance[at + k] = g.d_variance;
                continue;
            }
            const double *r = self->unmixing->value + k * K;
            for (long j = 0; j < K; j++) {
                rows->d_mean[at + j] += g.d_mean * r[j];
                rows->d_variance[at + j] += g.d_variance * r[j] * r[j];
                sums[K + k * K + j] += g.d_mean * rows->mean[at + j] +
                                       2 * g.d_variance * r[j] * rows->variance[at + j];
            }
        }
}

static void collect(cof_term *term, const double *sums)
{
    independent *self = (independent *)term;
    const long K = self->latent->size;
    for (long k = 0; self->shape && k < K; k++)
        self->shape->gradient[k] += sums[k] * (self->densities[k].shape - COF_LEAST_SHAPE) *
                                    cof_sigmoid(-self->shape->value[k]);
    if (self->unmixing) cof_axpy(K * K, 1, sums + K, self->unmixing->gradient);
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const independent *self = (independent *)term;
    const long K = self->latent->size;
    const cof_folder folder = cof_latent_folder(self->latent, fit);
    if (self->unmixing) cof_save(&folder, &COF_UNMIXING, self->unmixing->value);
    double *shape = self->shape ? cof_save_zeros(&folder, &COF_SOURCE_SHAPE) : NULL;
    for (long k = 0; shape && k < K; k++) shape[k] = self->densities[k].shape;
    return COF_OK;
}

const cof_term_kind cof_independent_prior = {.create = create,
                                             .start = start,
                                             .rescale = rescale,
                                             .prepare = prepare,
                                             .accumulate = accumulate,
                                             .finish = finish,
                                             .backprop = backprop,
                                             .collect = collect,
                                             .publish = publish};
