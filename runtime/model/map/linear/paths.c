/* With z = (u, h), the statistic is Z = sum E z z'. If B's entries have the variances V, then
 *
 *     sum E e e' = [-B I] Z [-B I]' + diag(V diag Z_uu). */
#include "runtime/model/map/linear/paths.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/latent/correlation.h"
#include "runtime/model/map/linear/loadings.h"

#include <math.h>

enum { BLOCK = 256 };

static const double STARTING_RIDGE = 0.05; /* for each row, in the regression that B starts from */

typedef struct {
    cof_term base;
    cof_node node;
    cof_context *context;
    cof_loadings loadings;
    cof_correlation residual;
    double *z;         /* [threads, BLOCK, K + D] */
    double *G, *PG;    /* [D,K + D] [-B I], and the residuals' precision P times that */
    double *GZ, *T;    /* [D,K + D], [D,D] */
    double *H;         /* [K + D,K + D] -d2 value / dz2, for a row */
    double *d_B, *d_V; /* [D,K] */
} paths;

static cof_status create(const cof_setup *setup, cof_term **term)
{
    cof_arena *arena = setup->arena;
    const long K = setup->node->K, D = setup->node->D, W = K + D;
    paths *self = COF_NEW(arena, paths, 1);
    COF_TRY(cof_arena_status(arena));
    *self = (paths){.base = {.statistics = W * W, .block = BLOCK},
                    .node = *setup->node,
                    .context = arena->context,
                    .z = cof_doubles(arena, (long)cof_thread_count() * BLOCK * W),
                    .G = cof_doubles(arena, D * W),
                    .PG = cof_doubles(arena, D * W),
                    .GZ = cof_doubles(arena, D * W),
                    .T = cof_doubles(arena, D * D),
                    .H = cof_doubles(arena, W * W),
                    .d_B = cof_doubles(arena, D * K),
                    .d_V = cof_doubles(arena, D * K)};
    *term = &self->base;
    COF_TRY(cof_loadings_create(&self->loadings, setup, 1));
    return cof_correlation_create(&self->residual, setup);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    (void)random;
    paths *self = (paths *)term;
    const long K = self->node.K, D = self->node.D;
    double *L = self->H, *B = self->loadings.slab_mean->value;
    cof_syrk(COF_T, K, all->count, 1, all->mean, 0, L);
    cof_gemm(COF_T, COF_N, D, K, all->count, 1, all->y, all->mean, 0, B);
    cof_sum_ranks(self->context, K * K, L);
    cof_sum_ranks(self->context, D * K, B);
    cof_add_diagonal(K, STARTING_RIDGE * self->residual.rows, L);
    if (!cof_cholesky(K, L)) return COF_NUMERIC;
    cof_solve_right(COF_T, D, K, L, B);
    cof_solve_right(COF_N, D, K, L, B);
    if (self->loadings.slab_variance)
        cof_fill(D * K, 1 / self->residual.rows, self->loadings.slab_variance->value);
    cof_loadings_start(&self->loadings);
    cof_correlation_start(&self->residual);
    return COF_OK;
}

static cof_status prepare(cof_term *term)
{
    cof_loadings_prepare(&((paths *)term)->loadings);
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    const paths *self = (paths *)term;
    const long K = self->node.K, D = self->node.D;
    for (long d = 0; d < D; d++)
        cof_loadings_rescale(&self->loadings, d, 1 / sqrt(self->residual.rows));
    for (long k = 0; k < K; k++) curvature[k] += self->H[k * (K + D + 1)];
}

static const double *side_by_side(const paths *self, const cof_rows *rows)
{
    const long K = self->node.K, D = self->node.D;
    double *z = self->z + (long)rows->thread * BLOCK * (K + D);
    for (long n = 0; n < rows->count; n++) {
        cof_copy(K, rows->mean + n * K, z + n * (K + D));
        cof_copy(D, rows->y + n * D, z + n * (K + D) + K);
    }
    return z;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *Z)
{
    const paths *self = (paths *)term;
    const long K = self->node.K, D = self->node.D, W = K + D;
    cof_syrk(COF_T, W, rows->count, 1, side_by_side(self, rows), 1, Z);
    for (long i = 0; rows->variance && i < rows->count * K; i++)
        Z[i % K * (W + 1)] += rows->variance[i];
    for (long i = 0; i < rows->count * D; i++) Z[(K + i % D) * (W + 1)] += rows->y_variance[i];
}

/* d B = P [-B I] Z_zu;  d V_dk = -P_dd Z_kk / 2. */
static cof_status finish(cof_term *term, const double *Z, double *value)
{
    paths *self = (paths *)term;
    const long K = self->node.K, D = self->node.D, W = K + D;
    const double *V = self->loadings.variance, *P = self->residual.precision;
    for (long d = 0; d < D; d++) {
        for (long k = 0; k < K; k++) self->G[d * W + k] = -self->loadings.mean[d * K + k];
        self->G[d * W + K + d] = 1;
    }
    cof_gemm(COF_N, COF_N, D, W, W, 1, self->G, Z, 0, self->GZ);
    cof_gemm(COF_N, COF_T, D, D, W, 1, self->GZ, self->G, 0, self->T);
    for (long i = 0; V && i < D * K; i++) self->T[i / K * (D + 1)] += V[i] * Z[i % K * (W + 1)];
    *value = cof_correlation_value(&self->residual, self->T) + cof_loadings_bound(&self->loadings);

    cof_gemm(COF_N, COF_N, D, W, D, 1, P, self->G, 0, self->PG);
    cof_gemm(COF_T, COF_N, W, W, D, 1, self->G, self->PG, 0, self->H);
    cof_gemm_strided(COF_N, COF_N, D, K, D, 1, P, D, self->GZ, W, 0, self->d_B, K);
    for (long i = 0; V && i < D * K; i++) {
        self->H[i % K * (W + 1)] += P[i / K * (D + 1)] * V[i];
        self->d_V[i] = -0.5 * P[i / K * (D + 1)] * Z[i % K * (W + 1)];
    }
    cof_loadings_backprop(&self->loadings, self->d_B, self->d_V);
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    (void)sums;
    const paths *self = (paths *)term;
    const long K = self->node.K, D = self->node.D, W = K + D, count = rows->count;
    const double *z = side_by_side(self, rows), *H = self->H;
    cof_gemm_strided(COF_N, COF_N, count, K, W, -1, z, W, H, W, 0, rows->d_mean, K);
    cof_gemm_strided(COF_N, COF_N, count, D, W, -1, z, W, H + K, W, 0, rows->d_y, D);
    for (long i = 0; rows->d_variance && i < count * K; i++)
        rows->d_variance[i] = -0.5 * H[i % K * (W + 1)];
    for (long i = 0; i < count * D; i++) rows->d_y_variance[i] = -0.5 * H[(K + i % D) * (W + 1)];
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    const paths *self = (paths *)term;
    const long K = self->node.K;
    const cof_folder folder = cof_node_folder(&self->node, fit);
    COF_SCRATCH(scratch, self->context);
    double *mean = cof_doubles(&scratch, 2 * K), *variance = mean + K;
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < all->count * K; i++) {
        if (i % K < self->node.spec->dimension_count) continue;
        mean[i % K] += all->mean[i] / self->residual.rows;
        variance[i % K] += cof_square(all->mean[i]) / self->residual.rows;
    }
    cof_sum_ranks(self->context, 2 * K, mean);
    for (long k = 0; k < K; k++) variance[k] = fmax(variance[k] - cof_square(mean[k]), 0);
    cof_save(&folder, &COF_INPUT_VARIANCE, variance);
    cof_save(&folder, &COF_LOADINGS, self->loadings.mean);
    if (self->loadings.variance) cof_save(&folder, &COF_LOADINGS_VARIANCE, self->loadings.variance);
    if (self->loadings.inclusion) cof_save(&folder, &COF_INCLUSION, self->loadings.inclusion);
    cof_correlation_put(&self->residual, fit);
    return COF_OK;
}

const cof_term_kind cof_paths_term = {.create = create,
                                      .start = start,
                                      .rescale = rescale,
                                      .prepare = prepare,
                                      .accumulate = accumulate,
                                      .finish = finish,
                                      .backprop = backprop,
                                      .publish = publish};

/* New rows take B at its posterior mean. */
static cof_status predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance)
{
    return cof_linear_map.predict(map, context, rows, f_mean, f_variance);
}

static cof_status open_map(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map)
{
    cof_map *self = *map = COF_NEW(arena, cof_map, 1);
    double *zeros = cof_doubles(arena, node->D), *ones = cof_doubles(arena, node->D);
    COF_TRY(cof_arena_status(arena));
    cof_fill(node->D, 1, ones);
    *self = (cof_map){&cof_paths_map, *node, {.dispersion = ones}, {.intercept = zeros}};
    const cof_folder folder = cof_node_folder(node, fit);
    return cof_load(&folder, &COF_LOADINGS, &self->weights.loadings);
}

const cof_map_kind cof_paths_map = {.name = "linear",
                                    .accuracy = COF_ESTIMATE,
                                    .at_mean = true,
                                    .turns = true,
                                    .open = open_map,
                                    .predict = predict};
