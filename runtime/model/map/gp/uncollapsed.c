/* The uncollapsed bound (Hensman, Fusi and Lawrence 2013), which is a sum over rows. With Kuu = L
 * L', a column's whitened inducing values L^-1 u have the prior N(0, I) and the posterior N(r, S).
 * With A = L^-1 Psi2 L^-T and c = L^-1 Psi1' y, a column of n cells and noise variance s has the
 * bound
 *
 *     -n/2 log(2 pi s) - (y'y - 2 c'r + r'A r + tr A S + psi0 - tr A) / (2 s) - KL(N(r, S) || N(0,
 * I)).
 *
 * The posterior is held as the statistics for which it is optimal: S = s0 (A0 + s0 I)^-1 and
 * r = (A0 + s0 I)^-1 c0. A natural-gradient step moves these towards a minibatch's own. */
#include "runtime/base/linalg.h"
#include "runtime/base/reducer.h"
#include "runtime/model/map/gp/block.h"
#include "runtime/model/map/gp/gp.h"

#include <math.h>

typedef struct {
    cof_term base;
    cof_hyper hyper;
    cof_inducing inducing;
    cof_gp_block *blocks;     /* [threads] */
    cof_parameter *posterior; /* A0 [groups,M,M], c0 [D,M] and s0 [noises] */
    double *latest;           /* the same, of the last pass */
    double *inverse;          /* [M,M] L^-1 */
    cof_shifted system;       /* A0 + s0 I, of one group */
    cof_gp_statistics adjoint;
    double *pull;          /* [M,M] see cof_whitened_backprop */
    double *work, *weight; /* [max(M + 1, D),M] and [D] scratch */
    double rows;
} uncollapsed;

/* The parts of `posterior` or `latest` that belong to one group. */
typedef struct {
    double *A, *c, *s;
} summary;

static summary summary_at(const uncollapsed *self, double *all, long g)
{
    const cof_columns *columns = &self->hyper.columns;
    const long M = self->inducing.M;
    double *c = all + columns->group_count * M * M, *s = c + columns->D * M;
    return (summary){all + g * M * M, c + columns->groups[g].first * M,
                     s + cof_hyper_noise(&self->hyper, &columns->groups[g]).first};
}

static cof_status create(const cof_setup *setup, cof_term **term)
{
    cof_arena *arena = setup->arena;
    uncollapsed *self = COF_NEW(arena, uncollapsed, 1);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_hyper_create(&self->hyper, setup));
    COF_TRY(cof_inducing_create(&self->inducing, &self->hyper, setup));
    COF_TRY(cof_gp_check_memory(&self->inducing));
    const cof_columns *columns = &self->hyper.columns;
    const long M = self->inducing.M, D = columns->D,
               noises = self->hyper.noise.parameter->spec.count;
    const long size = (columns->group_count * M + D) * M + noises;
    self->base = (cof_term){.kind = &cof_uncollapsed_gp_term,
                            .statistics = cof_gp_statistics_size(columns, M),
                            .sums = M * setup->node->K + self->hyper.size,
                            .block = COF_PSI_ROWS,
                            .self_contained = true};
    *term = &self->base;
    self->posterior = cof_parameter_add(
        setup->parameters, (cof_parameter_spec){"inducing posterior", size, .learned = true});
    self->latest = cof_doubles(arena, size);
    self->inverse = cof_doubles(arena, M * M);
    self->pull = cof_doubles(arena, M * M);
    self->work = cof_doubles(arena, cof_max(M + 1, D) * M);
    self->weight = cof_doubles(arena, D);
    self->rows = (double)setup->all->total_rows;
    const double *adjoint = cof_doubles(arena, self->base.statistics);
    COF_TRY(cof_shifted_init(&self->system, arena, M, noises, false));
    self->adjoint = cof_gp_statistics_at(columns, M, adjoint);
    return cof_gp_blocks_new(arena, &self->inducing, columns, setup->uncertain, false,
                             &self->blocks);
}

static cof_status prepare(cof_term *term)
{
    uncollapsed *self = (uncollapsed *)term;
    cof_hyper_read(&self->hyper);
    return cof_inducing_factor(&self->inducing, self->inverse);
}

static void accumulate(cof_term *term, const cof_rows *rows, double *statistics)
{
    cof_gp_block_accumulate(&((uncollapsed *)term)->blocks[rows->thread], rows, statistics);
}

/* Fills `latest`. */
static void whiten(uncollapsed *self, const cof_gp_statistics *sums)
{
    const cof_columns *columns = &self->hyper.columns;
    const long M = self->inducing.M;
    for (long g = 0; g < columns->group_count; g++) {
        double *A = summary_at(self, self->latest, g).A;
        cof_copy(M * M, sums->Psi2 + g * M * M, A);
        cof_mirror_lower(M, A);
        cof_sandwich(COF_T, M, self->inverse, A);
    }
    const summary all = summary_at(self, self->latest, 0);
    cof_copy(columns->D * M, sums->YPsi1, all.c);
    cof_times_lower(COF_T, columns->D, M, self->inverse, all.c);
    cof_copy(self->hyper.noise.parameter->spec.count, self->hyper.noise.parameter->value, all.s);
}

static void learn(cof_term *term, double share)
{
    const uncollapsed *self = (uncollapsed *)term;
    cof_scale(self->posterior->spec.count, 1 - share, self->posterior->value);
    cof_axpy(self->posterior->spec.count, share, self->latest, self->posterior->value);
}

static cof_status infer(cof_term *term, const cof_rows *sample, double weight)
{
    uncollapsed *self = (uncollapsed *)term;
    COF_SCRATCH(scratch, self->hyper.context);
    double *statistics = NULL;
    COF_TRY(prepare(term));
    COF_TRY(cof_gp_blocks_sum(&scratch, self->blocks, sample, &statistics));
    cof_scale(term->statistics, weight, statistics);
    const cof_gp_statistics sums =
        cof_gp_statistics_at(&self->hyper.columns, self->inducing.M, statistics);
    whiten(self, &sums);
    cof_copy(self->posterior->spec.count, self->latest, self->posterior->value);
    return COF_OK;
}

static cof_status start(cof_term *term, const cof_rows *all, cof_random *random)
{
    uncollapsed *self = (uncollapsed *)term;
    COF_TRY(cof_hyper_start(&self->hyper, all, random));
    return cof_inducing_start(&self->inducing, all, random);
}

static void rescale(cof_term *term, const cof_rows *all, double *curvature)
{
    (void)all;
    uncollapsed *self = (uncollapsed *)term;
    cof_inducing_rescale(&self->inducing, self->rows, (double)self->inducing.M, curvature);
}

/* Rounding can leave A0 with negative eigenvalues, which matter where there is almost no noise. */
static bool repair(const uncollapsed *self, const double *A, double *matrix)
{
    const long M = self->inducing.M;
    double *vectors = self->work, *values = vectors + M * M;
    cof_copy(M * M, A, vectors);
    if (!cof_all_finite(M * M, A) || !cof_eigen(M, vectors, values)) return false;
    for (long i = 0; i < M; i++) cof_scale(M, sqrt(fabs(values[i])), vectors + i * M);
    cof_syrk(COF_T, M, M, 1, vectors, 0, matrix);
    return true;
}

/* Factors a group's posterior, and writes its means R [width,M]. */
static cof_status solve(const uncollapsed *self, cof_shifted *system, long g, double *R)
{
    const cof_column_group *group = &self->hyper.columns.groups[g];
    const summary held = summary_at(self, self->posterior->value, g);
    const long M = self->inducing.M, count = cof_hyper_noise(&self->hyper, group).count;
    cof_copy(M * M, held.A, system->matrix);
    if (!cof_shifted_factor(system, M, count, held.s) &&
        !(repair(self, held.A, system->matrix) && cof_shifted_factor(system, M, count, held.s)))
        return COF_FAIL_NUMERIC(self->hyper.context,
                                "the inducing posterior of view '%s' is singular",
                                self->hyper.node.view);
    cof_shifted_solve(system, group->width, held.c, R);
    return COF_OK;
}

/* traces [count] = tr A (A0 + s0 I)^-1, for each of the system's variances. */
static void traces_with(uncollapsed *self, const double *A, double *traces)
{
    const cof_shifted *system = &self->system;
    const long M = system->n;
    cof_fill(system->count, 0, traces);
    if (!system->diagonalised) {
        traces[0] = cof_dot(M * M, A, system->matrix);
        return;
    }
    cof_gemm(COF_N, COF_N, M, M, M, 1, system->matrix, A, 0, self->work);
    for (long i = 0; i < M; i++) {
        const double along = cof_dot(M, self->work + i * M, system->matrix + i * M);
        for (long j = 0; j < system->count; j++)
            traces[j] += along / (system->eigenvalues[i] + system->noise[j]);
    }
}

/* Returns a group's part of the bound, and adds to the noise's gradient. */
static double group_value(uncollapsed *self, const cof_gp_statistics *sums, long g, const double *R)
{
    const cof_column_group *group = &self->hyper.columns.groups[g];
    const cof_noise_run run = cof_hyper_noise(&self->hyper, group);
    const summary now = summary_at(self, self->latest, g);
    const long M = self->inducing.M, length = run.span * M;
    const double n = sums->rows[g], D = run.multiplicity;
    double value = 0, *traces = self->weight, *RA = self->work;
    traces_with(self, now.A, traces);
    cof_gemm(COF_N, COF_N, group->width, M, M, 1, R, now.A, 0, RA);
    for (long j = 0; j < run.count; j++) {
        const double s = now.s[j], s0 = self->system.noise[j], *r = R + j * length;
        const double misfit = cof_sum(run.span, sums->squares + group->first + j * run.span) -
                              2 * cof_dot(length, now.c + j * length, r) +
                              cof_dot(length, RA + j * length, r) +
                              D * (s0 * traces[j] + sums->psi0[g] - cof_trace(M, now.A));
        value -= D * n / 2 * (COF_LOG_2PI + log(s)) + misfit / (2 * s);
        value -=
            D / 2 *
                (s0 * self->system.trace[j] - (double)M * (1 + log(s0)) + self->system.logdet[j]) +
            cof_dot(length, r, r) / 2;
        self->hyper.noise.parameter->gradient[run.first + j] += (misfit / s - D * n) / (2 * s);
    }
    return value;
}

/* Summed over columns, dA = (I - S - r r') / (2 s); and dc = r / s, which replaces R. */
static void group_adjoints(uncollapsed *self, long g, double *R)
{
    const cof_column_group *group = &self->hyper.columns.groups[g];
    const cof_noise_run run = cof_hyper_noise(&self->hyper, group);
    const summary now = summary_at(self, self->latest, g);
    const long M = self->inducing.M, length = run.span * M;
    double *dA = self->adjoint.Psi2 + g * M * M, precision = 0;
    for (long j = 0; j < run.count; j++) {
        precision += run.multiplicity / now.s[j];
        self->weight[j] = -run.multiplicity * self->system.noise[j] / (2 * now.s[j]);
        cof_scale(length, 1 / sqrt(now.s[j]), R + j * length);
    }
    cof_syrk(COF_T, M, group->width, -0.5, R, 0, dA);
    cof_shifted_add_inverses(&self->system, self->weight, dA);
    cof_add_diagonal(M, precision / 2, dA);
    for (long j = 0; j < run.count; j++) cof_scale(length, 1 / sqrt(now.s[j]), R + j * length);
    self->adjoint.psi0[g] = -precision / 2;
    cof_gemm(COF_N, COF_N, M, M, M, 2, dA, now.A, 1, self->pull);
    cof_gemm(COF_T, COF_N, M, M, group->width, 1, R, now.c, 1, self->pull);
    cof_sandwich(COF_N, M, self->inverse, dA);
}

static cof_status finish(cof_term *term, const double *statistics, double *value)
{
    uncollapsed *self = (uncollapsed *)term;
    const cof_columns *columns = &self->hyper.columns;
    const long M = self->inducing.M;
    const cof_gp_statistics sums = cof_gp_statistics_at(columns, M, statistics);
    whiten(self, &sums);
    *value = 0;
    cof_fill(M * M, 0, self->pull);
    for (long g = 0; g < columns->group_count; g++) {
        double *R = self->adjoint.YPsi1 + columns->groups[g].first * M;
        COF_TRY(solve(self, &self->system, g, R));
        *value += group_value(self, &sums, g, R);
        group_adjoints(self, g, R);
    }
    cof_times_lower(COF_N, columns->D, M, self->inverse, self->adjoint.YPsi1);
    cof_whitened_backprop(&self->inducing, self->inverse, self->pull);
    return COF_OK;
}

static void backprop(cof_term *term, const cof_rows *rows, double *sums)
{
    uncollapsed *self = (uncollapsed *)term;
    cof_gp_block_backprop(&self->blocks[rows->thread], rows, &self->adjoint, sums,
                          sums + self->inducing.Z->spec.count);
}

static void collect(cof_term *term, const double *sums)
{
    cof_inducing_collect(&((uncollapsed *)term)->inducing, sums);
}

static cof_status publish(cof_term *term, const cof_rows *all, cof_archive *fit)
{
    (void)all;
    uncollapsed *self = (uncollapsed *)term;
    const cof_columns *columns = &self->hyper.columns;
    const long M = self->inducing.M;
    COF_SCRATCH(scratch, self->hyper.context);
    cof_shifted system;
    cof_gp_posterior posterior;
    COF_TRY(cof_shifted_init(&system, &scratch, M, self->hyper.noise.parameter->spec.count, true));
    COF_TRY(cof_gp_posterior_init(&posterior, &scratch, &self->hyper, M, self->inducing.Z->value));
    COF_TRY(prepare(term));
    for (long g = 0; g < columns->group_count; g++) {
        COF_TRY(solve(self, &system, g, posterior.weights + columns->groups[g].first * M));
        cof_gp_posterior_set(&posterior, g, system.matrix, system.eigenvalues, self->inverse);
    }
    cof_times_lower(COF_N, columns->D, M, self->inverse, posterior.weights);
    posterior.jitter = self->inducing.jitter;
    return cof_gp_publish(&self->hyper, &posterior, fit);
}

const cof_term_kind cof_uncollapsed_gp_term = {.create = create,
                                               .start = start,
                                               .infer = infer,
                                               .rescale = rescale,
                                               .prepare = prepare,
                                               .accumulate = accumulate,
                                               .finish = finish,
                                               .backprop = backprop,
                                               .collect = collect,
                                               .learn = learn,
                                               .publish = publish};
