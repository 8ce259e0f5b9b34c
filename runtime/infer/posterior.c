#include "runtime/infer/posterior.h"

#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/infer/exemplars/weigh.h"
#include "runtime/infer/expectation_propagation.h"
#include "runtime/infer/newton.h"

#include <math.h>

enum { MOST_SWEEPS = 200, MOST_CURVED_SWEEPS = 8 };
static const double SWEEP_STEP = 0.7, SWEEP_TOLERANCE = 1e-4;

/* How tightly Newton's method holds an encoded dimension while it infers the others. */
static const double PINNING_PRECISION = 1e10;

cof_status cof_inference_open(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                              cof_inference *inference)
{
    const cof_model *model = fit->model;
    *inference =
        (cof_inference){.fit = fit,
                        .ensemble = cof_fit_is_curved(fit) ? COF_NEW(arena, cof_ensemble, 1) : NULL,
                        .encoders = COF_NEW(arena, cof_encoder *, model->latent_count)};
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_check_inferable(fit, data));
    COF_TRY(cof_static_prior_of(arena, fit, &inference->prior));
    if (inference->ensemble) COF_TRY(cof_ensemble_open(arena, fit, data, inference->ensemble));
    for (long i = 0; i < model->latent_count; i++) {
        const cof_latent *latent = &model->latents[i];
        if (latent->encoder)
            COF_TRY(cof_encoder_open(arena, model, &fit->coding, latent, fit->archive,
                                     &inference->encoders[i]));
    }
    return COF_OK;
}

/* The rows of one batch, inferred one at a time. */
typedef struct {
    const cof_inference *inference;
    const cof_data *data;
    const cof_row_posterior *posterior;
    cof_newton *newton;
    double *code_mean, *code_variance; /* [rows,Q] from the encoders */
    bool *encoded;                     /* [Q] in the row in hand */
    double *precision, *shift;         /* [Q,Q], [Q] its prior */
    cof_ep **eps;                      /* [latent_count]; NULL for a block with no time prior */
    bool started;                      /* the posterior's means are where the search should start */
} batch_state;

static cof_status solve_row(const batch_state *self, long n)
{
    const cof_static_prior *prior = cof_prior_of_row(&self->inference->prior, self->data, n);
    const long Q = self->inference->fit->model->dimension_count;
    double *mean = self->posterior->mean + n * Q;
    double *density = self->posterior->log_density ? &self->posterior->log_density[n] : NULL;
    if (self->inference->ensemble && !self->started)
        COF_TRY(cof_ensemble_start(self->inference->ensemble, self->data, n, mean));
    cof_copy(Q * Q, prior->precision, self->precision);
    cof_copy(Q, prior->shift, self->shift);
    double log_share = 0;
    for (long i = 0; i < self->inference->fit->model->latent_count; i++) {
        if (!self->eps[i]) continue;
        cof_ep_cavity(self->eps[i], n, self->precision, self->shift);
        if (density) log_share += cof_ep_log_share(self->eps[i], n);
    }
    for (long q = 0; q < Q; q++) {
        if (!self->encoded[q]) continue;
        mean[q] = self->code_mean[n * Q + q];
        if (density) continue;
        self->precision[q * Q + q] += PINNING_PRECISION;
        self->shift[q] += PINNING_PRECISION * mean[q];
    }
    const cof_row_prior own = {self->precision, self->shift};
    COF_TRY(cof_newton_fit(self->newton, n, &own, mean, self->posterior->covariance + n * Q * Q,
                           density));
    if (density) *density += log_share - prior->log_mass;
    return COF_OK;
}

static cof_status infer_row(const batch_state *self, long n)
{
    const cof_fit *fit = self->inference->fit;
    const long Q = fit->model->dimension_count;
    long encoded = 0;
    for (long i = 0; i < fit->model->latent_count; i++) {
        const cof_latent *latent = &fit->model->latents[i];
        const bool is_encoded = cof_block_is_encoded(fit, latent, self->data, n);
        for (long k = 0; k < latent->size; k++) self->encoded[latent->offset + k] = is_encoded;
        encoded += is_encoded ? latent->size : 0;
    }
    if (self->posterior->log_density) return solve_row(self, n);
    if (encoded < Q) COF_TRY(solve_row(self, n));
    for (long q = 0; q < Q; q++) {
        if (!self->encoded[q]) continue;
        self->posterior->mean[n * Q + q] = self->code_mean[n * Q + q];
        self->posterior->covariance[(n * Q + q) * Q + q] = self->code_variance[n * Q + q];
    }
    return COF_OK;
}

/* Infers every row from its cavities, and smooths again, until the two agree. */
static cof_status infer_sequences(cof_arena *arena, batch_state *self)
{
    const cof_fit *fit = self->inference->fit;
    const cof_model *model = fit->model;
    const long Q = model->dimension_count;
    cof_ensemble *ensemble = self->inference->ensemble;
    for (long i = 0; i < model->latent_count; i++)
        if (cof_priors[model->latents[i].prior].is_timed)
            COF_TRY(cof_ep_open(arena, fit, &model->latents[i], self->data, &self->eps[i]));
    if (ensemble) COF_TRY(cof_heaviest_exemplars(ensemble, self->data, self->posterior->mean));
    self->started = true;
    for (int sweep = 1;; sweep++) {
        for (long n = 0; n < self->data->rows; n++) COF_TRY(infer_row(self, n));
        if (sweep == (ensemble ? MOST_CURVED_SWEEPS : MOST_SWEEPS)) return COF_OK;
        double distance = 0;
        for (long i = 0; i < model->latent_count; i++) {
            if (!self->eps[i]) continue;
            for (long n = 0; n < self->data->rows; n++)
                distance =
                    fmax(distance, cof_ep_update(self->eps[i], n, self->posterior->mean + n * Q,
                                                 self->posterior->covariance + n * Q * Q,
                                                 sweep == 1 ? 1 : SWEEP_STEP));
            COF_TRY(cof_ep_smooth(self->eps[i]));
        }
        if (distance < SWEEP_TOLERANCE) return COF_OK;
    }
}

cof_status cof_infer_rows(cof_arena *arena, const cof_inference *inference, const cof_data *data,
                          bool with_density, cof_row_posterior *posterior)
{
    const cof_fit *fit = inference->fit;
    const long Q = fit->model->dimension_count;
    *posterior =
        (cof_row_posterior){.mean = cof_doubles(arena, data->rows * Q),
                            .covariance = cof_doubles(arena, data->rows * Q * Q),
                            .log_density = with_density ? cof_doubles(arena, data->rows) : NULL};
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++) {
        const cof_map *map = fit->maps[s];
        if (map && map->kind->infer) return map->kind->infer(map, fit->context, data, posterior);
    }
    COF_SCRATCH(scratch, fit->context);
    batch_state self = {.inference = inference,
                        .data = data,
                        .posterior = posterior,
                        .code_mean = cof_doubles(&scratch, data->rows * Q),
                        .code_variance = cof_doubles(&scratch, data->rows * Q),
                        .encoded = COF_NEW(&scratch, bool, Q),
                        .precision = cof_doubles(&scratch, Q * Q),
                        .shift = cof_doubles(&scratch, Q),
                        .eps = COF_NEW(&scratch, cof_ep *, fit->model->latent_count)};
    COF_TRY(cof_newton_new(&scratch, fit, data, with_density, &self.newton));
    for (long i = 0; i < fit->model->latent_count; i++)
        if (inference->encoders[i])
            COF_TRY(cof_encode(inference->encoders[i], fit->context, data, self.code_mean,
                               self.code_variance));
    if (cof_timed_latent(fit->model) && !inference->ignores_time)
        return infer_sequences(&scratch, &self);
    for (long n = 0; n < data->rows; n++) COF_TRY(infer_row(&self, n));
    return COF_OK;
}
