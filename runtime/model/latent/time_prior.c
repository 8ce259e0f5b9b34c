/* log N(x | 0, K) for each dimension of each sequence of points. */
#include "runtime/model/latent/latent.h"

#include "runtime/base/vector.h"
#include "runtime/model/latent/dynamics.h"

#include <math.h>

static const double POINT_PRECISION = 1e6; /* stands for a value that is known */

typedef struct {
    cof_term base;
    cof_dynamics dynamics;
    const double *x; /* [N,size] of the call in progress */
    double *pull;    /* [N,size] K^-1 x */
    double *d_raw;
} time_prior;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    time_prior *self = COF_NEW(setup->arena, time_prior, 1);
    COF_TRY(cof_arena_status(setup->arena));
    COF_TRY(cof_dynamics_init(&self->dynamics, setup));
    self->base = (cof_term){.statistics = 1, .sums = self->dynamics.raw->spec.count};
    self->pull = cof_doubles(setup->arena, setup->data->rows * setup->latent->size);
    self->d_raw = cof_doubles(setup->arena, self->base.sums);
    /* Points and a kernel that are both free become smooth together, without limit. */
    self->dynamics.raw->spec.held = true;
    *term = &self->base;
    return cof_arena_status(setup->arena);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    return cof_dynamics_start(&((time_prior *)term)->dynamics, all->mean,
                              all->start > 0 ? random : NULL);
}

static bool add_curvature(void *closure, const cof_series *series)
{
    (void)closure;
    cof_chain_job job = series->job;
    job.logdet_weight = 1;
    job.d_noise = series->vector[0];
    if (!cof_chain_run(series->chain, &job)) return false;
    *series->value += cof_sum(job.T, job.d_noise);
    return true;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    time_prior *self = (time_prior *)term;
    const long size = self->dynamics.latent->size;
    double total = 0;
    cof_dynamics_each(&self->dynamics, add_curvature, NULL, &total, self->d_raw);
    for (long q = 0; q < size; q++) curvature[q] += total / (double)(all->count * size);
}

static bool add_density(void *closure, const cof_series *series)
{
    time_prior *self = closure;
    const long size = self->dynamics.latent->size;
    cof_chain_job job = series->job;
    double *x = series->vector[0];
    for (long t = 0; t < job.T; t++) x[t] = self->x[series->row[t] * size + series->q];
    job.y = x;
    job.solved = series->vector[1];
    job.logdet_weight = -0.5;
    job.d_theta = series->d_theta;
    if (!cof_chain_run(series->chain, &job)) return false;
    for (long t = 0; t < job.T; t++) self->pull[series->row[t] * size + series->q] = job.solved[t];
    *series->value -=
        0.5 * ((double)job.T * COF_LOG_2PI + job.logdet + cof_dot(job.T, x, job.solved));
    return true;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    time_prior *self = (time_prior *)term;
    self->x = rows->mean;
    if (cof_dynamics_each(&self->dynamics, add_density, self, statistics, self->d_raw) != COF_OK)
        statistics[0] = NAN;
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    (void)term;
    *value = statistics[0];
    return isnan(*value) ? COF_NUMERIC : COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    const time_prior *self = (time_prior *)term;
    cof_axpy(rows->count * self->dynamics.latent->size, -1, self->pull, rows->d_mean);
    cof_axpy(term->sums, 1, self->d_raw, sums);
}

static void collect(cof_term *term, const double *sums)
{
    cof_axpy(term->sums, 1, sums, ((time_prior *)term)->dynamics.raw->gradient);
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    const time_prior *self = (time_prior *)term;
    const long count = all->count * self->dynamics.latent->size;
    COF_SCRATCH(scratch, fit->context);
    double *precision = cof_doubles(&scratch, count);
    double *shift = cof_copy_doubles(&scratch, self->pull, count);
    COF_TRY(cof_arena_status(&scratch));
    cof_fill(count, POINT_PRECISION, precision);
    cof_axpy(count, POINT_PRECISION, all->mean, shift);
    cof_dynamics_publish(&self->dynamics, precision, shift, fit);
    return COF_OK;
}

const cof_term_kind cof_time_prior = {.create = create,
                                      .start = start,
                                      .rescale = rescale,
                                      .accumulate = accumulate,
                                      .finish = finish,
                                      .backprop = backprop,
                                      .collect = collect,
                                      .publish = publish};
