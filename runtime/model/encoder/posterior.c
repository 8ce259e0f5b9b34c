/* An encoder in training. */
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/encoder/encoder.h"
#include "runtime/model/encoder/outputs.h"
#include "runtime/model/map/network/whiten.h"

enum { START_ROWS = 1024 };

typedef struct {
    cof_net_pass pass;
    long first; /* of the rows that the pass holds */
} worker;

typedef struct {
    cof_context *context;
    const cof_latent *latent;
    double total_rows;
    cof_features features;
    cof_whitening whitening; /* of a kernel_map */
    cof_net net;
    cof_parameter *weights;
    worker *workers;

    /* The solver sums over ranks itself, so these reducers have a context without any. */
    cof_context alone;
    cof_reducer entropy_sum, gradient_sum;
    double *gradient;  /* of the weights, for one pass */
    double *curvature; /* [outputs] */

    const cof_moments *moments; /* of the pass in progress */
    double weight;
} encoder;

static cof_status create(const cof_setup *setup, void **posterior)
{
    cof_arena *arena = setup->arena;
    encoder *self = *posterior = COF_NEW(arena, encoder, 1);
    COF_TRY(cof_arena_status(arena));
    self->context = arena->context;
    self->latent = setup->latent;
    self->total_rows = (double)setup->all->total_rows;
    COF_TRY(cof_features_learn(&self->features, arena, self->latent->encoder, setup->data));
    if (self->latent->encoder->kernel)
        COF_TRY(cof_whitening_learn(&self->whitening, arena, &self->features, setup->data));
    self->net = cof_encoder_net(self->latent, &self->features);

    const long size = cof_net_size(&self->net);
    self->weights = cof_parameter_add(
        setup->parameters,
        (cof_parameter_spec){.name = "encoder", .count = size, .rate = COF_NET_RATE});
    self->gradient = cof_doubles(arena, size);
    self->curvature = cof_doubles(arena, self->net.outputs);
    self->workers = COF_NEW(arena, worker, cof_thread_count());
    COF_TRY(cof_reducer_init(&self->entropy_sum, arena, 1));
    COF_TRY(cof_reducer_init(&self->gradient_sum, arena, size));
    self->entropy_sum.context = self->gradient_sum.context = &self->alone;
    for (int t = 0; t < cof_thread_count(); t++)
        COF_TRY(cof_net_pass_init(&self->workers[t].pass, arena, &self->net,
                                  cof_net_block(setup->batch), false));
    return COF_OK;
}

/* The network's input for row n of a pass. */
static void read_row(const encoder *self, const cof_moments *moments, long n, uint64_t draw,
                     double *x)
{
    if (self->latent->encoder->kernel) {
        const long M = self->whitening.M;
        cof_copy(M, self->whitening.phi + (moments->index ? moments->index[n] : n) * M, x);
        return;
    }
    /* The streams differ from the terms', and from one block to the next. */
    cof_random random =
        cof_random_seeded(draw, ((uint64_t)(self->latent->offset + 1) << 40) + (uint64_t)n);
    const bool corrupts = draw != 0 && self->latent->encoder->corrupt > 0;
    cof_features_row(&self->features, moments->data, n, corrupts ? &random : NULL, x);
}

/* Puts evenly spaced rows in the pass, and returns the spacing. */
static long take_sample(const encoder *self, const cof_moments *moments, cof_net_pass *pass,
                        long *count)
{
    *count = cof_min(moments->data->rows, pass->capacity);
    const long spacing = moments->data->rows / *count;
    for (long n = 0; n < *count; n++)
        read_row(self, moments, n * spacing, 0, pass->in + n * self->net.inputs);
    return spacing;
}

static cof_status start(void *posterior, const cof_moments *moments, cof_random *random)
{
    encoder *self = posterior;
    const cof_latent *latent = self->latent;
    COF_SCRATCH(scratch, self->context);
    cof_net_pass pass;
    long count = 0;
    COF_TRY(cof_net_pass_init(&pass, &scratch, &self->net, cof_min(moments->data->rows, START_ROWS),
                              false));
    const long spacing = take_sample(self, moments, &pass, &count);
    for (long n = 0; n < count; n++) {
        double *target = pass.d_out + n * self->net.outputs;
        const long at = n * spacing * moments->Q + latent->offset;
        cof_copy(latent->size, moments->mean + at, target);
        for (long q = 0; !latent->is_point && q < latent->size; q++)
            target[latent->size + q] = log(expm1(fmin(fmax(moments->variance[at + q], 1e-6), 10)));
    }
    return cof_net_start(&pass, self->context, count, pass.d_out, random, self->weights->value);
}

/* At the optimum a variance is one over the curvature along its mean, and the entropy's curvature
 * in the log variance is 1/2. */
static void rescale(void *posterior, const cof_moments *moments, const double *curvature)
{
    encoder *self = posterior;
    const cof_latent *latent = self->latent;
    cof_net_pass *pass = &self->workers[0].pass;
    long count = 0;
    const long spacing = take_sample(self, moments, pass, &count);
    cof_net_forward(pass, self->weights->value, count);
    cof_fill(self->net.outputs, 0.5, self->curvature);
    for (long q = 0, at = latent->offset; q < latent->size; q++, at++) {
        double precision = 0;
        for (long n = 0; !latent->is_point && n < count; n++)
            precision += 1 / (moments->variance[n * spacing * moments->Q + at] * (double)count);
        self->curvature[q] = fmax(latent->is_point ? curvature[at] : precision, 1e-3);
    }
    cof_net_steps(pass, self->curvature, self->total_rows, self->weights->step);
    self->workers[0].first = COF_NONE;
}

static void run(encoder *self, worker *own, long first, long count)
{
    for (long n = 0; n < count; n++)
        read_row(self, self->moments, first + n, self->moments->draw,
                 own->pass.in + n * self->net.inputs);
    cof_net_forward(&own->pass, self->weights->value, count);
    own->first = first;
}

static void forward_rows(void *closure, int thread, long first, long count, double *entropy)
{
    encoder *self = closure;
    const cof_latent *latent = self->latent;
    const long Q = self->moments->Q;
    double *variance = self->moments->variance + first * Q;
    run(self, &self->workers[thread], first, count);
    cof_encoder_moments(latent, &self->workers[thread].pass, Q, self->moments->mean + first * Q,
                        variance);
    for (long n = 0; !latent->is_point && n < count; n++)
        for (long q = 0; q < latent->size; q++)
            *entropy += 0.5 * (1 + COF_LOG_2PI + log(variance[n * Q + latent->offset + q]));
}

static cof_status forward(void *posterior, const cof_moments *moments, double *entropy)
{
    encoder *self = posterior;
    self->moments = moments;
    cof_reduce(&self->entropy_sum, moments->data->rows, self->workers[0].pass.capacity,
               forward_rows, self, entropy);
    return COF_OK;
}

static void backward_rows(void *closure, int thread, long first, long count, double *gradient)
{
    encoder *self = closure;
    const cof_latent *latent = self->latent;
    const cof_moments *moments = self->moments;
    worker *own = &self->workers[thread];
    /* A thread's share of a minibatch is still in its pass. */
    if (own->first != first) run(self, own, first, count);
    for (long n = 0; n < count; n++) {
        const long at = (first + n) * moments->Q + latent->offset, size = latent->size;
        const double *out = own->pass.out + n * self->net.outputs;
        double *d_out = own->pass.d_out + n * self->net.outputs;
        cof_copy(size, moments->d_mean + at, d_out);
        for (long q = 0; !latent->is_point && q < size; q++)
            d_out[size + q] =
                cof_sigmoid(out[size + q]) *
                (moments->d_variance[at + q] + 0.5 * self->weight / moments->variance[at + q]);
    }
    cof_net_backward(&own->pass, gradient);
}

static void backward(void *posterior, const cof_moments *moments, double weight)
{
    encoder *self = posterior;
    self->moments = moments;
    self->weight = weight;
    cof_reduce(&self->gradient_sum, moments->data->rows, self->workers[0].pass.capacity,
               backward_rows, self, self->gradient);
    cof_axpy(self->weights->spec.count, 1, self->gradient, self->weights->gradient);
}

static cof_status publish(void *posterior, cof_archive *fit)
{
    encoder *self = posterior;
    const cof_folder folder = cof_encoder_folder(self->latent, fit);
    const double *theta = self->weights->value;
    if (self->latent->encoder->kernel) {
        cof_whitening_undo(&self->whitening, self->net.outputs, theta, self->gradient);
        theta = self->gradient;
    }
    cof_features_put(&self->features, &folder);
    cof_net_put(&self->net, theta, &folder);
    return cof_archive_status(fit);
}

const cof_posterior_kind cof_encoder_posterior = {.create = create,
                                                  .start = start,
                                                  .rescale = rescale,
                                                  .forward = forward,
                                                  .backward = backward,
                                                  .publish = publish};
