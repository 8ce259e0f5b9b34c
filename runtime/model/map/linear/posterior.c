#include "runtime/model/map/linear/posterior.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/data/gaps.h"

#include <math.h>

/* A view's noises are taken as independent, but real ones correlate, so part of its loadings on
 * another view's factors is chance that the posterior does not know of. That matters where the
 * other view is absent, and the doubt then counts so many times. On inner splits of 17 real pairs
 * of tables the mean R2 was 0.340 at 0, 0.369 at 1 and 0.375 at 2, which lost at most 0.002 on any;
 * on data drawn from the model it lost at most 0.004. */
static const double PARTIAL_DOUBT = 2;

/* variance [D] += the diagonal of W covariance W', for W [D,K] and covariance [Q,Q]; or only the
 * share of the covariances `between` dimensions. Overwrites own [K,K] and product [D,K]. */
static void add_latent_variance(const cof_node *node, const double *W, const double *covariance,
                                bool between, double *own, double *product, double *variance)
{
    const long K = node->K, Q = node->model->dimension_count;
    const long latents = node->spec->dimension_count, *at = node->spec->dimensions;
    cof_fill(K * K, 0, own);
    for (long k = 0; k < latents; k++)
        for (long l = 0; l < latents; l++)
            own[k * K + l] = between && k == l ? 0 : covariance[at[k] * Q + at[l]];
    cof_gemm(COF_N, COF_N, node->D, K, K, 1, W, own, 0, product);
    for (long d = 0; d < node->D; d++)
        variance[d] = fmax(0, variance[d] + cof_dot(K, W + d * K, product + d * K));
}

cof_status cof_linear_expand(const cof_map *map, cof_context *context, cof_expansion *at)
{
    (void)context;
    const long K = map->node.K, D = map->node.D;
    const double *W = map->weights.loadings;
    const cof_expansion_work work = cof_expansion_begin(&map->node, at);
    for (long d = 0; d < D; d++)
        work.F[d] = map->weights.intercept[d] + cof_dot(K, W + d * K, work.X);
    cof_fill(D, 0, work.f_variance);
    add_latent_variance(&map->node, W, at->covariance, false, work.square, work.J, work.f_variance);
    const cof_likelihood own = cof_map_likelihood(map, at->data, at->n);
    at->value +=
        cof_likelihood_expect(&own, work.y, work.F, work.f_variance, work.d_f, work.d_variance);
    if (!at->gradient) return COF_OK;
    cof_gemv(COF_T, D, K, 1, W, work.d_f, 0, work.d_x);
    cof_copy(D * K, W, work.J);
    cof_expansion_add(&map->node, &work, at);
    return COF_OK;
}

/* A normal node under one gap pattern after another. With R = L L' the noise covariance of the
 * observed cells, whitening multiplies by L^-1. */
typedef struct {
    const cof_map *map;
    const cof_data *data;
    const double *Y;
    cof_patterns patterns;
    long count, *observed; /* how many cells the pattern in hand has, and which */
    double *L;             /* [count,count] for full noise; otherwise 1 / its diagonal, [count] */
    double logdet;         /* of R */
    const double *noise;   /* [D] of the group in hand */
    double cells;          /* the count, with each weighted by its precision beside all rows' */
    double *loadings;      /* [count,K] whitened */
    double *x, *residual;  /* [K], [count] of the row in hand */
} whitened;

static cof_status open_whitened(cof_arena *arena, const cof_map *map, const cof_data *data,
                                whitened *self)
{
    const long K = map->node.K, D = map->node.D;
    const cof_block *block = cof_node_block(&map->node, data);
    *self = (whitened){.map = map,
                       .data = data,
                       .Y = block->values,
                       .observed = COF_NEW(arena, long, D),
                       .L = cof_doubles(arena, map->likelihood.noise_covariance ? D * D : D),
                       .loadings = cof_doubles(arena, D * K),
                       .x = cof_doubles(arena, K),
                       .residual = cof_doubles(arena, D)};
    const cof_gapped cells = {D, block->complete ? NULL : block->values};
    return cof_row_patterns(arena, data->rows, 1, &cells, &self->patterns);
}

/* B [count,width] = L^-1 B. */
static void whiten(const whitened *self, long width, double *B)
{
    if (self->map->likelihood.noise_covariance) {
        cof_solve_left(COF_N, self->count, width, self->L, B);
        return;
    }
    for (long i = 0; i < self->count; i++)
        for (long k = 0; k < width; k++) B[i * width + k] *= self->L[i];
}

cof_status cof_linear_singular(const cof_map *map, cof_context *context)
{
    return COF_FAIL(context,
                    "the fit is damaged: the noise covariance of view '%s' is not positive "
                    "definite; fit the model again",
                    map->node.view);
}

/* Whitens for the gaps and the noise of row n. */
static cof_status take_pattern(whitened *self, cof_context *context, long n)
{
    const cof_likelihood own = cof_map_likelihood(self->map, self->data, n);
    const cof_likelihood *likelihood = &own;
    const long K = self->map->node.K, D = self->map->node.D, *at = self->observed;
    const double *y = self->Y + n * D;
    const long count = self->count = cof_list_cells(D, y, false, self->observed);
    if (likelihood->noise_covariance) {
        for (long i = 0; i < count; i++)
            for (long j = 0; j < count; j++)
                self->L[i * count + j] = likelihood->noise_covariance[at[i] * D + at[j]];
        if (!cof_cholesky(count, self->L)) return cof_linear_singular(self->map, context);
        self->logdet = cof_cholesky_logdet(count, self->L);
    } else {
        self->logdet = 0;
        for (long i = 0; i < count; i++) {
            self->L[i] = 1 / sqrt(likelihood->dispersion[at[i]]);
            self->logdet += log(likelihood->dispersion[at[i]]);
        }
    }
    self->noise = own.dispersion;
    self->cells = 0;
    for (long i = 0; i < count; i++)
        self->cells += self->map->likelihood.dispersion[at[i]] / self->noise[at[i]];
    for (long i = 0; i < count; i++)
        cof_copy(K, self->map->weights.loadings + at[i] * K, self->loadings + i * K);
    whiten(self, K, self->loadings);
    return COF_OK;
}

/* residual = L^-1 (y - W x - b), for row n with the latents [Q]. */
static void take_row(const whitened *self, long n, const double *latents)
{
    const cof_node *node = &self->map->node;
    const double *y = self->Y + n * node->D, *intercept = self->map->weights.intercept;
    cof_node_arguments(node, self->data, n, 1, latents, self->x);
    for (long i = 0; i < self->count; i++)
        self->residual[i] = y[self->observed[i]] - intercept[self->observed[i]];
    whiten(self, 1, self->residual);
    cof_gemv(COF_N, self->count, node->K, -1, self->loadings, self->x, 1, self->residual);
}

cof_status cof_linear_evidence(const cof_map *map, cof_context *context, const cof_data *data,
                               const cof_evidence *evidence)
{
    COF_SCRATCH(scratch, context);
    const long Q = map->node.model->dimension_count, K = map->node.K;
    const long latents = map->node.spec->dimension_count, *at = map->node.spec->dimensions;
    double *origin = cof_doubles(&scratch, Q), *shift = cof_doubles(&scratch, K);
    double *precision = cof_doubles(&scratch, K * K), *doubt = cof_doubles(&scratch, K * K);
    const bool doubts = map->weights.doubt && !evidence->at_mean;
    whitened self;
    COF_TRY(open_whitened(&scratch, map, data, &self));
    if (doubts) cof_syrk(COF_T, K, K, 1 / (double)map->node.D, map->weights.doubt, 0, doubt);
    for (long i = 0, g = 0; i < data->rows; i++) {
        const long n = self.patterns.order[i];
        const bool is_new = i == self.patterns.first[g];
        g += is_new;
        if (is_new || self.noise != cof_map_likelihood(map, data, n).dispersion) {
            COF_TRY(take_pattern(&self, context, n));
            cof_syrk(COF_T, K, self.count, 1, self.loadings, 0, precision); /* W' R^-1 W */
        }
        const long count = self.count;
        if (count == 0) continue;
        take_row(&self, n, origin);
        cof_gemv(COF_T, count, K, 1, self.loadings, self.residual, 0, shift); /* W' R^-1 r */
        const double cells =
            self.cells * (evidence->partial && evidence->partial[n] ? PARTIAL_DOUBT : 1);
        if (doubts && K > latents) cof_gemv(COF_N, K, K, -cells, doubt, self.x, 1, shift);
        evidence->constant[n] -= 0.5 * (cof_dot(count, self.residual, self.residual) + self.logdet +
                                        (double)count * COF_LOG_2PI);
        for (long k = 0; k < latents; k++) {
            evidence->shift[n * Q + at[k]] += shift[k];
            for (long l = 0; l < latents; l++)
                evidence->precision[(n * Q + at[k]) * Q + at[l]] +=
                    precision[k * K + l] + cells * doubt[k * K + l];
        }
    }
    return COF_OK;
}

/* Under full noise R, a row's observed cells o also tell of its gaps' noise. With
 * G = L^-1 R[o,:], y = f + G' (whitened residual) + noise of covariance R - G' G. */
static cof_status condition_noise(const cof_map *map, cof_context *context, const cof_data *data,
                                  const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, context);
    const long Q = map->node.model->dimension_count, K = map->node.K, D = map->node.D;
    double *G = cof_doubles(&scratch, D * D), *W = cof_doubles(&scratch, D * K);
    double *noise = cof_doubles(&scratch, D), *work = cof_doubles(&scratch, (K + D) * K);
    whitened self;
    COF_TRY(open_whitened(&scratch, map, data, &self));
    for (long g = 0; g < self.patterns.count; g++) {
        COF_TRY(take_pattern(&self, context, self.patterns.order[self.patterns.first[g]]));
        const long count = self.count;
        if (count == 0 || count == D) continue;
        for (long j = 0; j < count; j++)
            cof_copy(D, map->likelihood.noise_covariance + self.observed[j] * D, G + j * D);
        whiten(&self, D, G);
        cof_copy(D * K, map->weights.loadings, W);
        cof_gemm(COF_T, COF_N, D, K, count, -1, G, self.loadings, 1, W); /* W - G' L^-1 W */
        cof_copy(D, map->likelihood.dispersion, noise);
        for (long j = 0; j < count * D; j++) noise[j % D] -= G[j] * G[j];
        for (long i = self.patterns.first[g]; i < self.patterns.first[g + 1]; i++) {
            const long n = self.patterns.order[i];
            take_row(&self, n, posterior->mean + n * Q);
            cof_gemv(COF_T, count, D, 1, G, self.residual, 1, outcome->mean + n * D);
            if (!outcome->variance) continue;
            cof_copy(D, noise, outcome->variance + n * D);
            add_latent_variance(&map->node, W, posterior->covariance + n * Q * Q, false, work,
                                work + K * K, outcome->variance + n * D);
        }
    }
    return COF_OK;
}

cof_status cof_linear_outcome(const cof_map *map, cof_context *context, const cof_data *data,
                              const cof_row_posterior *posterior, const cof_outcome *outcome)
{
    COF_SCRATCH(scratch, context);
    const long Q = map->node.model->dimension_count, K = map->node.K, D = map->node.D;
    double *work = cof_doubles(&scratch, (K + D) * K), *variance = outcome->variance;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_map_at_marginals(map, context, data, posterior, outcome->mean, variance));
    for (long n = 0; variance && n < data->rows; n++) {
        add_latent_variance(&map->node, map->weights.loadings, posterior->covariance + n * Q * Q,
                            true, work, work + K * K, variance + n * D);
        const cof_likelihood own = cof_likelihood_given(&map->likelihood, &map->node, data, n);
        cof_likelihood_moments(&own, outcome->mean + n * D, variance + n * D);
    }
    if (!map->likelihood.noise_covariance || !cof_node_block(&map->node, data)->values)
        return COF_OK;
    return condition_noise(map, context, data, posterior, outcome);
}
