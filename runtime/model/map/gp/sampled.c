/* The uncollapsed bound for a likelihood that is not normal (Hensman, Matthews and Ghahramani
 * 2015). Each row is taken at one draw x of its arguments. With Kuu = L L' and a = L^-1 k(Z, x),
 * column d has the whitened posterior N(r_d, S_d), and so
 *
 *     E f_d = intercept_d + a'r_d,    Var f_d = k(x, x) - a'a + a'S_d a.
 *
 * The posterior is held as what the cells add to its natural parameters: S^-1 = I + P and
 * S^-1 r = h. A natural-gradient step moves these towards a pass's own. */
#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/map/gp/fitted.h"
#include "runtime/model/map/gp/gp.h"
#include "runtime/model/map/gp/inducing.h"

#include <math.h>

enum { ROWS = 64 };

/* One thread's scratch. */
typedef struct {
    cof_covariance covariance;
    double *x, *noise, *dx; /* [ROWS,K] the draws, their standard normal nodes, their gradients */
    double *a, *da, *wide;  /* [ROWS,M] */
    double *Sa;             /* [D,ROWS,M] */
    double *f[4];           /* [ROWS,D] the mean, the variance, and their gradients */
    double *own;            /* [ROWS] k(x, x), and then its gradient */
} worker;

typedef struct {
    cof_term base;
    cof_hyper hyper;
    cof_inducing inducing;
    cof_parameter *intercept; /* [D] */
    cof_parameter *posterior; /* P [D,M,M], then h [D,M] */
    double *latest;           /* the same, of the last pass */
    double *inverse;          /* [M,M] L^-1 */
    double *S, *r;            /* [D,M,M] and [D,M] */
    double divergence;        /* KL of the posterior from its prior */
    worker *workers;
} sampled;

/* The sums: the posterior's parameters, then these. */
typedef struct {
    double *pull;         /* [M,M] see cof_whitened_backprop */
    double *d_intercept;  /* [D] */
    double *d_dispersion; /* [D] */
    double *dZ;           /* [M,K], then d_theta */
} further_sums;

static further_sums further_at(const sampled *self, const double *sums)
{
    double *pull = (double *)sums + self->posterior->spec.count;
    double *d_intercept = pull + self->inducing.M * self->inducing.M;
    return (further_sums){pull, d_intercept, d_intercept + self->hyper.node.D,
                          d_intercept + self->hyper.node.D + self->hyper.noise.size};
}

static cof_status create_workers(sampled *self, cof_arena *arena)
{
    const long M = self->inducing.M, K = self->hyper.node.K, D = self->hyper.node.D;
    self->workers = COF_NEW(arena, worker, cof_thread_count());
    COF_TRY(cof_arena_status(arena));
    for (worker *w = self->workers; w < self->workers + cof_thread_count(); w++) {
        *w = (worker){.x = cof_doubles(arena, ROWS * K),
                      .noise = cof_doubles(arena, ROWS * K),
                      .dx = cof_doubles(arena, ROWS * K),
                      .a = cof_doubles(arena, ROWS * M),
                      .da = cof_doubles(arena, ROWS * M),
                      .wide = cof_doubles(arena, ROWS * M),
                      .Sa = cof_doubles(arena, D * ROWS * M),
                      .own = cof_doubles(arena, ROWS)};
        for (long i = 0; i < COF_COUNT(w->f); i++) w->f[i] = cof_doubles(arena, ROWS * D);
        COF_TRY(
            cof_covariance_init(&w->covariance, arena, self->hyper.kernel, K, self->hyper.theta));
    }
    return COF_OK;
}

static cof_status create(const cof_setup *setup, cof_term **term)
{
    cof_arena *arena = setup->arena;
    const cof_node *node = setup->node;
    sampled *self = COF_NEW(arena, sampled, 1);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_hyper_create(&self->hyper, setup));
    COF_TRY(cof_inducing_create(&self->inducing, &self->hyper, setup));
    COF_TRY(cof_gp_check_memory(&self->inducing));
    const long M = self->inducing.M, D = node->D, size = D * M * (M + 1);
    self->base =
        (cof_term){.statistics = 1,
                   .sums = size + M * (M + node->K) + D + self->hyper.noise.size + self->hyper.size,
                   .block = ROWS,
                   .self_contained = true};
    *term = &self->base;
    self->intercept =
        cof_parameter_add(setup->parameters, (cof_parameter_spec){.name = "intercept", .count = D});
    self->posterior = cof_parameter_add(
        setup->parameters, (cof_parameter_spec){"inducing posterior", size, .learned = true});
    self->latest = cof_doubles(arena, size);
    self->inverse = cof_doubles(arena, M * M);
    self->S = cof_doubles(arena, D * M * M);
    self->r = cof_doubles(arena, D * M);
    return create_workers(self, arena);
}

static cof_status prepare(cof_term *term)
{
    sampled *self = (sampled *)term;
    const long M = self->inducing.M, D = self->hyper.node.D;
    const double *h = self->posterior->value + D * M * M;
    cof_hyper_read(&self->hyper);
    cof_dispersion_prepare(&self->hyper.noise);
    cof_copy(D * M * M, self->posterior->value, self->S);
    self->divergence = 0;
    for (long d = 0; d < D; d++) {
        double *S = self->S + d * M * M, *r = self->r + d * M, logdet = 0;
        cof_add_diagonal(M, 1, S);
        if (!cof_invert_spd(M, S, &logdet))
            return COF_FAIL_NUMERIC(self->hyper.context,
                                    "the inducing posterior of view '%s' is singular",
                                    self->hyper.node.view);
        cof_gemv(COF_N, M, M, 1, S, h + d * M, 0, r);
        self->divergence += (cof_trace(M, S) + cof_dot(M, r, r) - (double)M + logdet) / 2;
    }
    return cof_inducing_factor(&self->inducing, self->inverse);
}

static void draw_arguments(const sampled *self, worker *w, const cof_rows *rows)
{
    const long K = self->hyper.node.K, M = self->inducing.M;
    cof_copy(rows->count * K, rows->mean, w->x);
    for (long n = 0; rows->variance && n < rows->count; n++) {
        cof_random random = cof_random_seeded(rows->draw, (uint64_t)(rows->first + n));
        for (long i = n * K; i < (n + 1) * K; i++) {
            w->noise[i] = cof_random_normal(&random);
            w->x[i] += sqrt(rows->variance[i]) * w->noise[i];
        }
    }
    cof_covariance_cross(&w->covariance, rows->count, w->x, M, self->inducing.Z->value, w->a);
    cof_times_lower(COF_T, rows->count, M, self->inverse, w->a);
}

/* Returns E log p(y | f), and leaves its gradients with respect to the moments of f. */
static double expect_cells(const sampled *self, worker *w, const cof_rows *rows,
                           double *d_dispersion)
{
    const long N = rows->count, M = self->inducing.M, D = self->hyper.node.D;
    draw_arguments(self, w, rows);
    cof_covariance_diagonal(&w->covariance, N, w->x, w->own);
    cof_gemm(COF_N, COF_T, N, D, M, 1, w->a, self->r, 0, w->f[0]);
    for (long d = 0; d < D; d++)
        cof_gemm(COF_N, COF_N, N, M, M, 1, w->a, self->S + d * M * M, 0, w->Sa + d * N * M);
    double value = 0;
    for (long n = 0, at = 0; n < N; n++, at += D) {
        const double *a = w->a + n * M, unexplained = fmax(w->own[n] - cof_dot(M, a, a), 0);
        cof_axpy(D, 1, self->intercept->value, w->f[0] + at);
        for (long d = 0; d < D; d++)
            w->f[1][at + d] = unexplained + cof_dot(M, a, w->Sa + (d * N + n) * M);
        const cof_cells cells = {rows->y + at, w->f[0] + at, w->f[1] + at,
                                 w->f[2] + at, w->f[3] + at, .d_dispersion = d_dispersion};
        const cof_likelihood own =
            cof_likelihood_at(&self->hyper.noise.likelihood, rows->offsets, n);
        value += cof_likelihood_expect_cells(&own, &cells);
    }
    return value;
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    sampled *self = (sampled *)term;
    *statistics += expect_cells(self, &self->workers[rows->thread], rows, NULL);
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    sampled *self = (sampled *)term;
    *value = *statistics - self->divergence + cof_dispersion_prior(&self->hyper.noise);
    return COF_OK;
}

/* A cell acts as a normal observation of precision p = -2 d_variance: it adds p a a' to P, and
 * (d_mean + p (mean - intercept)) a to h. Overwrites the means. */
static void add_natural(const sampled *self, worker *w, long N, double *sums)
{
    const long M = self->inducing.M, D = self->hyper.node.D;
    for (long d = 0; d < D; d++) {
        cof_copy(N * M, w->a, w->wide);
        for (long n = 0, at = d; n < N; n++, at += D) {
            const double precision = fmax(-2 * w->f[3][at], 0);
            cof_scale(M, precision, w->wide + n * M);
            w->f[0][at] = w->f[2][at] + precision * (w->f[0][at] - self->intercept->value[d]);
        }
        cof_gemm(COF_T, COF_N, M, M, N, 1, w->wide, w->a, 1, sums + d * M * M);
    }
    cof_gemm(COF_T, COF_N, D, M, N, 1, w->f[0], w->a, 1, sums + D * M * M);
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    sampled *self = (sampled *)term;
    worker *w = &self->workers[rows->thread];
    const long N = rows->count, M = self->inducing.M, K = self->hyper.node.K,
               D = self->hyper.node.D;
    const further_sums out = further_at(self, sums);
    expect_cells(self, w, rows, out.d_dispersion);
    cof_gemm(COF_N, COF_N, N, M, D, 1, w->f[2], self->r, 0, w->da);
    for (long n = 0; n < N; n++) {
        w->own[n] = cof_sum(D, w->f[3] + n * D);
        cof_axpy(M, -2 * w->own[n], w->a + n * M, w->da + n * M);
        for (long d = 0; d < D; d++)
            cof_axpy(M, 2 * w->f[3][n * D + d], w->Sa + (d * N + n) * M, w->da + n * M);
        cof_axpy(D, 1, w->f[2] + n * D, out.d_intercept);
    }
    cof_gemm(COF_T, COF_N, M, M, N, 1, w->da, w->a, 1, out.pull);
    cof_times_lower(COF_N, N, M, self->inverse, w->da);
    cof_fill(N * K, 0, w->dx);
    cof_covariance_cross_backprop(&w->covariance, N, w->x, M, self->inducing.Z->value, w->da, w->dx,
                                  out.dZ, out.dZ + M * K);
    cof_covariance_diagonal_backprop(&w->covariance, N, w->x, w->own, w->dx, out.dZ + M * K);
    cof_axpy(N * K, 1, w->dx, rows->d_mean);
    for (long i = 0; rows->variance && i < N * K; i++)
        if (rows->variance[i] > 0)
            rows->d_variance[i] += w->dx[i] * w->noise[i] / (2 * sqrt(rows->variance[i]));
    add_natural(self, w, N, sums);
}

static void collect(cof_term *term, const double *sums)
{
    sampled *self = (sampled *)term;
    const further_sums in = further_at(self, sums);
    cof_copy(self->posterior->spec.count, sums, self->latest);
    cof_axpy(self->hyper.node.D, 1, in.d_intercept, self->intercept->gradient);
    cof_dispersion_collect(&self->hyper.noise, in.d_dispersion);
    cof_whitened_backprop(&self->inducing, self->inverse, in.pull);
    cof_inducing_collect(&self->inducing, in.dZ);
}

static void learn(cof_term *term, double share)
{
    const sampled *self = (sampled *)term;
    cof_scale(self->posterior->spec.count, 1 - share, self->posterior->value);
    cof_axpy(self->posterior->spec.count, share, self->latest, self->posterior->value);
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    sampled *self = (sampled *)term;
    cof_copy(self->hyper.node.D, self->hyper.noise.response.intercept, self->intercept->value);
    COF_SCRATCH(scratch, self->hyper.context);
    cof_response response;
    COF_TRY(cof_response_of(&scratch, &self->hyper.node, all->count, all->y, &response));
    cof_rows working = *all;
    working.y = response.Y;
    COF_TRY(cof_hyper_start(&self->hyper, &working, random));
    return cof_inducing_start(&self->inducing, all, random);
}

/* The likelihood is expanded about the intercept; for counts, about the logarithm of each, since a
 * step from further below would overshoot. */
static cof_status infer(cof_term *term, const cof_rows *sample, double weight)
{
    sampled *self = (sampled *)term;
    worker *w = self->workers;
    const long D = self->hyper.node.D, size = self->posterior->spec.count;
    cof_fill(size, 0, self->posterior->value);
    COF_TRY(prepare(term));
    for (long first = 0; first < sample->count; first += ROWS) {
        const cof_rows rows = cof_rows_slice(sample, self->hyper.node.K, D, first, ROWS);
        draw_arguments(self, w, &rows);
        for (long i = 0; i < rows.count * D; i++) {
            const bool is_count =
                self->hyper.node.spec->family->support == COF_RATES && rows.y[i] >= 0;
            const double offset = rows.offsets ? rows.offsets[i / D] : 0;
            w->f[0][i] = is_count ? log(rows.y[i] + 0.5) - offset : self->intercept->value[i % D];
            w->f[1][i] = 0.01;
        }
        for (long at = 0; at < rows.count * D; at += D) {
            const cof_likelihood own =
                cof_likelihood_at(&self->hyper.noise.likelihood, rows.offsets, at / D);
            cof_likelihood_expect(&own, rows.y + at, w->f[0] + at, w->f[1] + at, w->f[2] + at,
                                  w->f[3] + at);
        }
        add_natural(self, w, rows.count, self->posterior->value);
    }
    cof_sum_ranks(self->hyper.context, size, self->posterior->value);
    cof_scale(size, weight, self->posterior->value);
    return COF_OK;
}

/* In the terms of fitted.h, each column is a group with a noise variance of 1. */
static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    sampled *self = (sampled *)term;
    const long M = self->inducing.M, D = self->hyper.node.D;
    COF_SCRATCH(scratch, self->hyper.context);
    cof_gp_posterior posterior;
    double *vectors = cof_doubles(&scratch, M * M), *values = cof_doubles(&scratch, M);
    COF_TRY(cof_gp_posterior_init(&posterior, &scratch, &self->hyper, M, self->inducing.Z->value));
    COF_TRY(prepare(term));
    for (long d = 0; d < D; d++) {
        cof_copy(M * M, self->posterior->value + d * M * M, vectors);
        if (!cof_eigen(M, vectors, values)) return COF_NUMERIC;
        cof_gp_posterior_set(&posterior, d, vectors, values, self->inverse);
    }
    cof_copy(D * M, self->r, posterior.weights);
    cof_times_lower(COF_N, D, M, self->inverse, posterior.weights);
    posterior.jitter = self->inducing.jitter;
    cof_node_save(&self->hyper.node, fit, &COF_INTERCEPT, self->intercept->value);
    return cof_gp_publish(&self->hyper, &posterior, fit);
}

const cof_term_kind cof_sampled_gp_term = {.stochastic = true,
                                           .create = create,
                                           .start = start,
                                           .infer = infer,
                                           .prepare = prepare,
                                           .accumulate = accumulate,
                                           .finish = finish,
                                           .backprop = backprop,
                                           .collect = collect,
                                           .learn = learn,
                                           .publish = publish};
