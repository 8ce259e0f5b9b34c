/* Priors under which a block's dimensions are independent, each of mean 0 and variance 1. */
#include "runtime/terms/latent/latent.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/special.h"
#include "runtime/base/vector.h"

#include <math.h>

enum { BLOCK = 256 };

/* Gives the Laplace density a slope at its peak, even for points. */
static const double SMOOTHING = 1e-10;

/* log p = -sqrt(2) |x| - log sqrt(2), and E |x| is the mean of a folded normal. */
static double laplace_expect(double mean, double variance, double *gradient)
{
    const double sd = sqrt(variance + SMOOTHING), z = mean / sd;
    const double density = exp(-0.5 * (z * z + COF_LOG_2PI)), sign = erf(z / M_SQRT2);
    gradient[0] = -M_SQRT2 * sign;
    gradient[1] = -M_SQRT2 * density / sd;
    return -M_SQRT2 * (2 * sd * density + mean * sign) - 0.5 * M_LN2;
}

/* log p = log(rate) - |u| - 2 log(1 + exp -|u|), with u = rate x; by quadrature. */
static double logistic_expect(double mean, double variance, double *gradient)
{
    const double rate = COF_PI / sqrt(3), sd = sqrt(variance + SMOOTHING);
    double value = log(rate);
    gradient[0] = gradient[1] = 0;
    for (int i = 0; i < COF_HERMITE_POINTS; i++) {
        const double u = rate * (mean + sd * cof_hermite_node[i]), tail = exp(-fabs(u));
        const double slope = -cof_hermite_weight[i] * rate * copysign((1 - tail) / (1 + tail), u);
        value -= cof_hermite_weight[i] * (fabs(u) + 2 * log1p(tail));
        gradient[0] += slope;
        gradient[1] += slope * cof_hermite_node[i] / (2 * sd);
    }
    return value;
}

double cof_prior_expect(cof_prior prior, double mean, double variance, double *gradient)
{
    if (prior == COF_PRIOR_LAPLACE) return laplace_expect(mean, variance, gradient);
    if (prior == COF_PRIOR_LOGISTIC) return logistic_expect(mean, variance, gradient);
    gradient[0] = -mean;
    gradient[1] = -0.5;
    return -0.5 * (COF_LOG_2PI + mean * mean + variance);
}

bool cof_latent_is_unmixed(const cof_model *model, const cof_latent *latent)
{
    if (latent->prior != COF_PRIOR_LAPLACE && latent->prior != COF_PRIOR_LOGISTIC) return false;
    if (latent->is_point || latent->encoder) return false;
    for (long s = 0; s < model->statement_count; s++) {
        const cof_statement *statement = &model->statements[s];
        long used = 0;
        for (long k = 0; k < statement->dimension_count; k++)
            used += statement->dimensions[k] >= latent->offset &&
                    statement->dimensions[k] < latent->offset + latent->size;
        const bool absorbs = used == latent->size && statement->form == COF_MAP_LINEAR &&
                             statement->loading_prior == COF_LOADINGS_FREE;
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
    cof_context *context;
} independent;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    independent *self = COF_NEW(setup->arena, independent, 1);
    COF_TRY(cof_arena_status(setup->arena));
    const long K = setup->latent->size;
    *self = (independent){.base = {.statistics = 1, .block = BLOCK},
                          .latent = setup->latent,
                          .rows = (double)setup->all->total_rows,
                          .context = setup->arena->context};
    *term = &self->base;
    if (!cof_latent_is_unmixed(setup->model, setup->latent)) return COF_OK;
    self->base.sums = K * K;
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
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    for (long k = 0; k < ((independent *)term)->latent->size; k++) curvature[k] += 1;
}

/* The expectation for dimension k of row n. */
static double expect(const independent *self, const cof_rows *rows, long n, long k,
                     double *gradient)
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
    return cof_prior_expect(self->latent->prior, mean, variance, gradient);
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    const independent *self = (independent *)term;
    double gradient[2];
    for (long n = 0; n < rows->count; n++)
        for (long k = 0; k < self->latent->size; k++)
            statistics[0] += expect(self, rows, n, k, gradient);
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
            double g[2];
            expect(self, rows, n, k, g);
            if (!self->unmixing) {
                rows->d_mean[at + k] = g[0];
                if (rows->d_variance) rows->d_variance[at + k] = g[1];
                continue;
            }
            const double *r = self->unmixing->value + k * K;
            for (long j = 0; j < K; j++) {
                rows->d_mean[at + j] += g[0] * r[j];
                rows->d_variance[at + j] += g[1] * r[j] * r[j];
                sums[k * K + j] +=
                    g[0] * rows->mean[at + j] + 2 * g[1] * r[j] * rows->variance[at + j];
            }
        }
}

static void collect(cof_term *term, const double *sums)
{
    independent *self = (independent *)term;
    if (self->unmixing) cof_axpy(term->sums, 1, sums, self->unmixing->gradient);
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const independent *self = (independent *)term;
    const long K = self->latent->size;
    const cof_folder folder = cof_latent_folder(self->latent, fit);
    if (self->unmixing)
        cof_put(&folder, "unmixing/matrix", COF_MATRIX(K, K), self->unmixing->value);
    return COF_OK;
}

#define INDEPENDENT_PRIOR                                                                          \
    {                                                                                              \
        .create = create, .start = start, .rescale = rescale, .accumulate = accumulate,            \
        .finish = finish, .backprop = backprop, .collect = collect, .publish = publish             \
    }

const cof_term_kind cof_normal_prior = INDEPENDENT_PRIOR;
const cof_term_kind cof_laplace_prior = INDEPENDENT_PRIOR;
const cof_term_kind cof_logistic_prior = INDEPENDENT_PRIOR;
