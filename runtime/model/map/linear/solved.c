/* With u = (x, 1), the statistics are A = sum E u u' and B = sum y E u'. The best [W b] is B A^-1,
 * and the best noise is the mean residual. As both are optimal, no gradient passes through them. */
#include "runtime/model/family/response.h"
#include "runtime/model/map/linear/term.h"

#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/latent/density.h"

#include <math.h>

enum { BLOCK = 256 };

static const double RIDGE = 1e-10; /* of A, for arguments that repeat each other */

typedef struct {
    cof_term base;
    cof_node node;
    double rows, floor;
    const double *mean_square;  /* [D] */
    double *u;                  /* [threads, BLOCK, K + 1] */
    double *L;                  /* [K + 1, K + 1] of A */
    double *weights, *weighted; /* [D, K + 1] [W b], and that over the noise */
    double *noise;              /* [D] */
    double *G;                  /* [K + 1, K + 1] [W b]' [W b] / noise */
} solved;

void cof_linear_warn_of_floor(const cof_node *node, const double *noise, double floor,
                              cof_archive *fit)
{
    const cof_node_spec *spec = node->spec;
    /* As many sources as mixtures need no noise. */
    if (spec->dimension_count == node->D &&
        cof_prior_is_source(cof_latent_of(node->model, spec->dimensions[0])->prior))
        return;
    long count = 0, first = 0;
    for (long d = node->D - 1; d >= 0; d--)
        if (noise[d] < 2 * floor) {
            count++;
            first = d;
        }
    if (count == node->D)
        COF_FIT_WARN(fit, "view '%s' is fitted exactly, so its noise is held at a floor",
                     node->view);
    else if (count > 0)
        COF_FIT_WARN(
            fit,
            "column '%s' of view '%s'%s is fitted exactly, so its noise is held at a floor; "
            "try fewer latent dimensions, or isotropic noise",
            node->layout->names[first], node->view, count > 1 ? ", among others," : "");
}

static cof_status create(const cof_setup *setup, cof_term **term)
{
    cof_arena *arena = setup->arena;
    const long U = setup->node->K + 1, D = setup->node->D;
    solved *self = COF_NEW(arena, solved, 1);
    cof_response response;
    COF_TRY(cof_response_of(arena, setup->node, setup->data->rows,
                            cof_node_block(setup->node, setup->data)->values, &response));
    *self = (solved){
        .base = {.kind = &cof_solved_linear_term, .statistics = (U + D) * U, .block = BLOCK},
        .node = *setup->node,
        .rows = (double)setup->data->total_rows,
        .mean_square = response.mean_square,
        .floor = COF_LINEAR_NOISE_FLOOR * response.unit,
        .u = cof_doubles(arena, (long)cof_thread_count() * BLOCK * U),
        .L = cof_doubles(arena, U * U),
        .weights = cof_doubles(arena, D * U),
        .weighted = cof_doubles(arena, D * U),
        .noise = cof_doubles(arena, D),
        .G = cof_doubles(arena, U * U)};
    COF_TRY(cof_arena_status(arena));
    *term = &self->base;
    return COF_OK;
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    const solved *self = (solved *)term;
    for (long k = 0; k < self->node.K; k++) curvature[k] += self->G[k * (self->node.K + 2)];
}

static const double *with_ones(const solved *self, const cof_rows *rows)
{
    const long K = self->node.K;
    double *u = self->u + (long)rows->thread * BLOCK * (K + 1);
    for (long n = 0; n < rows->count; n++) {
        cof_copy(K, rows->mean + n * K, u + n * (K + 1));
        u[n * (K + 1) + K] = 1;
    }
    return u;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    const solved *self = (solved *)term;
    const long K = self->node.K, U = K + 1;
    const double *u = with_ones(self, rows);
    double *A = statistics, *B = statistics + U * U;
    cof_syrk(COF_T, U, rows->count, 1, u, 1, A);
    cof_gemm(COF_T, COF_N, self->node.D, U, rows->count, 1, rows->y, u, 1, B);
    for (long n = 0; rows->variance && n < rows->count; n++)
        for (long k = 0; k < K; k++) A[k * (U + 1)] += rows->variance[n * K + k];
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    solved *self = (solved *)term;
    const long U = self->node.K + 1, D = self->node.D;
    const double *B = statistics + U * U, N = self->rows;
    cof_copy(U * U, statistics, self->L);
    cof_add_diagonal(U, RIDGE, self->L);
    if (!cof_cholesky(U, self->L)) return COF_NUMERIC;
    cof_copy(D * U, B, self->weights);
    cof_solve_right(COF_T, D, U, self->L, self->weights);
    double *residual = self->weighted; /* [D], for now: mean squares */
    for (long d = 0; d < D; d++)
        residual[d] =
            self->mean_square[d] - cof_dot(U, self->weights + d * U, self->weights + d * U) / N;
    cof_solve_right(COF_N, D, U, self->L, self->weights);

    const double pooled = cof_sum(D, residual) / (double)D;
    const bool isotropic = self->node.spec->noise == COF_NOISE_ISOTROPIC;
    *value = 0;
    for (long d = 0; d < D; d++) {
        self->noise[d] = fmax(isotropic ? pooled : residual[d], self->floor);
        *value -= 0.5 * N * (COF_LOG_2PI + log(self->noise[d]) + residual[d] / self->noise[d]);
    }
    for (long i = 0; i < D * U; i++) self->weighted[i] = self->weights[i] / self->noise[i / U];
    cof_gemm(COF_T, COF_N, U, U, D, 1, self->weights, self->weighted, 0, self->G);
    return COF_OK;
}

/* d mean = W' (y - W x - b) / noise. */
static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    (void)sums;
    const solved *self = (solved *)term;
    const long K = self->node.K, U = K + 1, D = self->node.D, count = rows->count;
    cof_gemm_strided(COF_N, COF_N, count, K, D, 1, rows->y, D, self->weighted, U, 0, rows->d_mean,
                     K);
    cof_gemm_strided(COF_N, COF_N, count, K, U, -1, with_ones(self, rows), U, self->G, U, 1,
                     rows->d_mean, K);
    for (long n = 0; rows->d_variance && n < count; n++)
        for (long k = 0; k < K; k++) rows->d_variance[n * K + k] = -0.5 * self->G[k * (U + 1)];
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    const solved *self = (solved *)term;
    const long K = self->node.K, D = self->node.D;
    COF_SCRATCH(scratch, fit->context);
    double *W = cof_doubles(&scratch, D * K), *b = cof_doubles(&scratch, D);
    COF_TRY(cof_arena_status(&scratch));
    for (long d = 0; d < D; d++) {
        cof_copy(K, self->weights + d * (K + 1), W + d * K);
        b[d] = self->weights[d * (K + 1) + K];
    }
    cof_linear_put(&self->node, fit, &(cof_linear_weights){.loadings = W, .intercept = b});
    cof_dispersion_put(&self->node, fit, self->noise);
    cof_linear_warn_of_floor(&self->node, self->noise, self->floor, fit);
    return COF_OK;
}

const cof_term_kind cof_solved_linear_term = {.create = create,
                                              .rescale = rescale,
                                              .accumulate = accumulate,
                                              .finish = finish,
                                              .backprop = backprop,
                                              .publish = publish};
