#include "runtime/query/belief.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/query/batch.h"
#include "runtime/query/evidence.h"
#include "runtime/query/solver.h"

#include <math.h>

/* How tightly the solver holds an encoded dimension while it infers the others. */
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
        if (!latent->encoder) continue;
        COF_TRY(latent->encoder->kind->open(arena, model, &fit->coding, latent, fit->archive,
                                            &inference->encoders[i]));
    }
    return COF_OK;
}

/* The rows of one batch, inferred one at a time. */
typedef struct {
    const cof_inference *inference;
    const cof_data *data;
    const cof_belief *belief;
    cof_solver *solver;
    double *code_mean, *code_variance; /* [rows,Q] from the encoders */
    bool *encoded;                     /* [Q] in the row in hand */
    double *precision, *shift;         /* [Q,Q], [Q] its prior */
} separate_rows;

static cof_status solve_row(const separate_rows *self, long n)
{
    const cof_static_prior *prior = &self->inference->prior;
    const long Q = self->inference->fit->model->dimension_count;
    double *mean = self->belief->mean + n * Q;
    double *density = self->belief->log_density ? &self->belief->log_density[n] : NULL;
    if (self->inference->ensemble)
        COF_TRY(cof_ensemble_start(self->inference->ensemble, self->data, n, mean));
    cof_copy(Q * Q, prior->precision, self->precision);
    cof_copy(Q, prior->shift, self->shift);
    for (long q = 0; q < Q; q++) {
        if (!self->encoded[q]) continue;
        mean[q] = self->code_mean[n * Q + q];
        if (density) continue;
        self->precision[q * Q + q] += PINNING_PRECISION;
        self->shift[q] += PINNING_PRECISION * mean[q];
    }
    const cof_row_prior own = {self->precision, self->shift};
    COF_TRY(
        cof_solver_fit(self->solver, n, &own, mean, self->belief->covariance + n * Q * Q, density));
    if (density) *density -= prior->log_mass;
    return COF_OK;
}

static cof_status infer_row(const separate_rows *self, long n)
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
    if (self->belief->log_density) return solve_row(self, n);
    if (encoded < Q) COF_TRY(solve_row(self, n));
    for (long q = 0; q < Q; q++) {
        if (!self->encoded[q]) continue;
        self->belief->mean[n * Q + q] = self->code_mean[n * Q + q];
        self->belief->covariance[(n * Q + q) * Q + q] = self->code_variance[n * Q + q];
    }
    return COF_OK;
}

cof_status cof_believe(cof_arena *arena, const cof_inference *inference, const cof_data *data,
                       bool with_density, cof_belief *belief)
{
    const cof_fit *fit = inference->fit;
    const long Q = fit->model->dimension_count;
    *belief = (cof_belief){.mean = cof_doubles(arena, data->rows * Q),
                           .covariance = cof_doubles(arena, data->rows * Q * Q),
                           .log_density = with_density ? cof_doubles(arena, data->rows) : NULL};
    COF_TRY(cof_arena_status(arena));
    COF_SCRATCH(scratch, fit->context);
    separate_rows self = {.inference = inference,
                          .data = data,
                          .belief = belief,
                          .code_mean = cof_doubles(&scratch, data->rows * Q),
                          .code_variance = cof_doubles(&scratch, data->rows * Q),
                          .encoded = COF_NEW(&scratch, bool, Q),
                          .precision = cof_doubles(&scratch, Q * Q),
                          .shift = cof_doubles(&scratch, Q)};
    COF_TRY(cof_solver_new(&scratch, fit, data, &self.solver));
    for (long i = 0; i < fit->model->latent_count; i++)
        if (inference->encoders[i])
            COF_TRY(fit->model->latents[i].encoder->kind->encode(
                inference->encoders[i], fit->context, data, self.code_mean, self.code_variance));
    for (long n = 0; n < data->rows; n++) COF_TRY(infer_row(&self, n));
    return COF_OK;
}

/* variance [count] += the diagonal of W covariance W', for W [count,K]; or only the part that the
 * covariances between dimensions make. Overwrites `work` [count + K,K]. */
static void add_latent_variance(const cof_part *part, long count, const double *W,
                                const double *covariance, bool between, double *work,
                                double *variance)
{
    const long K = part->K, Q = part->model->dimension_count;
    const long latents = part->statement->dimension_count, *at = part->statement->dimensions;
    double *own = work + count * K;
    cof_fill(K * K, 0, own);
    for (long k = 0; k < latents; k++)
        for (long l = 0; l < latents; l++)
            own[k * K + l] = between && k == l ? 0 : covariance[at[k] * Q + at[l]];
    cof_gemm(COF_N, COF_N, count, K, K, 1, W, own, 0, work);
    for (long d = 0; d < count; d++)
        variance[d] = fmax(0, variance[d] + cof_dot(K, W + d * K, work + d * K));
}

/* Under full noise R, a row's observed cells o also tell of its gaps' noise. With
 * G = L^-1 R[o,:], y = f + G' (whitened residual) + noise of covariance R - G' G. */
static cof_status condition_noise(const cof_fit *fit, const cof_map *map, const cof_data *data,
                                  const cof_belief *belief, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, fit->context);
    const cof_block *block = cof_part_block(&map->part, data);
    const long Q = fit->model->dimension_count, K = map->part.K, D = map->part.D;
    double *G = cof_doubles(&scratch, D * D), *W = cof_doubles(&scratch, D * K);
    double *noise = cof_doubles(&scratch, D), *residual = cof_doubles(&scratch, D);
    double *x = cof_doubles(&scratch, K), *work = cof_doubles(&scratch, (D + K) * K);
    cof_pattern pattern;
    long *order = NULL;
    COF_TRY(cof_pattern_init(&scratch, map, &pattern));
    COF_TRY(cof_pattern_order(&scratch, block, data->rows, D, &order));
    for (long i = 0; i < data->rows; i++) {
        const long n = order[i];
        bool changed = false;
        COF_TRY(cof_pattern_take(&pattern, fit->context, block->values + n * D, &changed));
        const long count = pattern.count;
        if (count == 0 || count == D) continue;
        if (changed) {
            for (long j = 0; j < count; j++)
                cof_copy(D, map->likelihood.noise_covariance + pattern.observed[j] * D, G + j * D);
            cof_solve_left(COF_N, count, D, pattern.L, G);
            cof_copy(D * K, cof_map_weights(map)->loadings, W);
            cof_gemm(COF_T, COF_N, D, K, count, -1, G, pattern.loadings, 1, W); /* W - G' L^-1 W */
            cof_copy(D, map->likelihood.noise_variance, noise);
            for (long j = 0; j < count * D; j++) noise[j % D] -= G[j] * G[j];
        }
        cof_part_arguments(&map->part, data, n, 1, belief->mean + n * Q, x);
        cof_pattern_residual(&pattern, block->values + n * D, x, residual);
        cof_gemv(COF_T, count, D, 1, G, residual, 1, outcome->mean + n * D);
        if (!outcome->variance) continue;
        cof_copy(D, noise, outcome->variance + n * D);
        add_latent_variance(&map->part, D, W, belief->covariance + n * Q * Q, false, work,
                            outcome->variance + n * D);
    }
    return COF_OK;
}

cof_status cof_belief_outcome(const cof_fit *fit, const cof_map *map, const cof_data *data,
                              const cof_belief *belief, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, fit->context);
    const long rows = data->rows, Q = fit->model->dimension_count, K = map->part.K, D = map->part.D;
    double *marginal = cof_doubles(&scratch, rows * Q), *work = cof_doubles(&scratch, (D + K) * K);
    double *variance = outcome->variance;
    if (!variance && map->likelihood.family != COF_NORMAL)
        variance = cof_doubles(&scratch, rows * D);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < rows * Q; i++) marginal[i] = belief->covariance[i * Q + i % Q];
    const cof_points points = {
        .data = data, .count = rows, .mean = belief->mean, .variance = marginal};
    COF_TRY(cof_map_at(map, fit->context, &points, outcome->mean, variance));

    const cof_linear_weights *weights = cof_map_weights(map);
    for (long n = 0; variance && n < rows; n++) {
        if (weights)
            add_latent_variance(&map->part, D, weights->loadings, belief->covariance + n * Q * Q,
                                true, work, variance + n * D);
        cof_likelihood_moments(&map->likelihood, outcome->mean + n * D, variance + n * D);
    }
    if (weights && map->likelihood.noise_covariance && cof_part_block(&map->part, data)->values)
        return condition_noise(fit, map, data, belief, outcome);
    return COF_OK;
}
