/* With Kuu = L L', A = L^-1 Psi2 L^-T and c = L^-1 Psi1' y, a column y of n cells and noise
 * variance s has the bound
 *
 *     -n/2 log(2 pi s) - log |I + A / s| / 2 - (y'y - c'r + psi0 - tr A) / (2 s),
 *
 * where r = (A + s I)^-1 c. Gradients are taken in these whitened terms, and carried back once. */
#include "runtime/model/map/gp/bound.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

long cof_gp_statistics_size(const cof_columns *columns, long M)
{
    return columns->group_count * (M * M + 2) + columns->width * (M + 1);
}

cof_gp_statistics cof_gp_statistics_at(const cof_columns *columns, long M, const double *array)
{
    cof_gp_statistics nodes = {.Psi2 = (double *)array};
    nodes.YPsi1 = nodes.Psi2 + columns->group_count * M * M;
    nodes.squares = nodes.YPsi1 + columns->width * M;
    nodes.psi0 = nodes.squares + columns->width;
    nodes.rows = nodes.psi0 + columns->group_count;
    return nodes;
}

cof_status cof_bound_init(cof_bound *bound, cof_arena *arena, const cof_hyper *hyper,
                          const cof_columns *columns, long M, bool for_posterior)
{
    long widest = 0, noises = 0;
    for (long g = 0; g < columns->group_count; g++) {
        widest = cof_max(widest, columns->groups[g].width);
        noises = cof_max(noises, cof_hyper_noise(hyper, &columns->groups[g]).count);
    }
    *bound = (cof_bound){.hyper = hyper,
                         .columns = columns,
                         .M = M,
                         .inverse = cof_doubles(arena, M * M),
                         .dKuu = cof_doubles(arena, M * M),
                         .freedom = (double)M,
                         .A = cof_doubles(arena, M * M),
                         .C = cof_doubles(arena, widest * M),
                         .weight = cof_doubles(arena, noises)};
    double *adjoint = for_posterior ? NULL : cof_doubles(arena, cof_gp_statistics_size(columns, M));
    if (adjoint) bound->adjoint = cof_gp_statistics_at(columns, M, adjoint);
    return cof_shifted_init(&bound->system, arena, M, noises, for_posterior);
}

static cof_status singular(const cof_bound *bound)
{
    return COF_FAIL_NUMERIC(bound->hyper->context,
                            "the inducing posterior of view '%s' is singular at these parameters",
                            bound->hyper->node.view);
}

/* Computes one group's A and C, and its R [width,M]. */
static cof_status solve_group(cof_bound *bound, const cof_gp_statistics *statistics, long g,
                              double *R)
{
    const cof_column_group *group = &bound->columns->groups[g];
    const cof_noise_run run = cof_hyper_noise(bound->hyper, group);
    const long M = bound->M;
    cof_copy(M * M, statistics->Psi2 + g * M * M, bound->A);
    cof_mirror_lower(M, bound->A);
    cof_sandwich(COF_T, M, bound->inverse, bound->A);
    cof_copy(M * M, bound->A, bound->system.matrix);
    if (!cof_shifted_factor(&bound->system, M, run.count,
                            bound->hyper->noise.parameter->value + run.first))
        return singular(bound);
    cof_copy(group->width * M, statistics->YPsi1 + group->first * M, bound->C);
    cof_times_lower(COF_T, group->width, M, bound->inverse, bound->C);
    cof_shifted_solve(&bound->system, group->width, bound->C, R);
    return COF_OK;
}

/* Adds to `value`, and to the noise's gradient. */
static cof_status add_group_value(cof_bound *bound, const cof_gp_statistics *statistics, long g,
                                  const double *R, double *value)
{
    const cof_column_group *group = &bound->columns->groups[g];
    const cof_noise_run run = cof_hyper_noise(bound->hyper, group);
    const long M = bound->M, length = run.span * M;
    const double n = statistics->rows[g], D = run.multiplicity;
    const double unexplained = statistics->psi0[g] - cof_trace(M, bound->A);
    for (long j = 0; j < run.count; j++) {
        const double s = bound->system.noise[j], *r = R + j * length;
        const double residual =
            cof_sum(run.span, statistics->squares + group->first + j * run.span) -
            cof_dot(length, bound->C + j * length, r);
        const double misfit = residual + D * unexplained;
        const double freedom = (double)M - s * bound->system.trace[j];
        if (!(misfit > 0)) return singular(bound); /* lost to rounding */
        *value -= D * n / 2 * (COF_LOG_2PI + log(s));
        *value -= D / 2 * (bound->system.logdet[j] - (double)M * log(s));
        *value -= misfit / (2 * s);
        bound->hyper->noise.parameter->gradient[run.first + j] +=
            (misfit / s - cof_dot(length, r, r) - D * (n - freedom)) / (2 * s);
        cof_fill(run.span, -0.5 / s, bound->adjoint.squares + group->first + j * run.span);
        bound->freedom += D * freedom / (double)bound->columns->D;
    }
    return COF_OK;
}

/* Summed over the columns, and still whitened:
 *
 *     dPsi2 = (I / s - (A + s I)^-1 - r r' / s) / 2,
 *     dKuu = (I - s (A + s I)^-1 - r r' - A / s) / 2,
 *
 * and the gradient of c is r / s, which replaces R. */
static void add_group_adjoints(cof_bound *bound, long g, double *R)
{
    const cof_column_group *group = &bound->columns->groups[g];
    const cof_noise_run run = cof_hyper_noise(bound->hyper, group);
    const long M = bound->M, length = run.span * M;
    const double *noise = bound->system.noise;
    double *dPsi2 = bound->adjoint.Psi2 + g * M * M, precision = 0;
    for (long j = 0; j < run.count; j++) {
        precision += run.multiplicity / noise[j];
        cof_scale(length, 1 / sqrt(noise[j]), R + j * length);
    }
    cof_syrk(COF_T, M, group->width, -0.5, R, 0, dPsi2);
    cof_fill(run.count, -run.multiplicity / 2, bound->weight);
    cof_shifted_add_inverses(&bound->system, bound->weight, dPsi2);
    cof_add_diagonal(M, precision / 2, dPsi2);
    bound->adjoint.psi0[g] = -precision / 2;

    cof_axpy(M * M, -precision / 2, bound->A, bound->dKuu);
    if (run.count == 1) {
        cof_axpy(M * M, noise[0], dPsi2, bound->dKuu);
    } else {
        for (long j = 0; j < run.count; j++) {
            bound->weight[j] = -noise[j] / 2;
            for (long m = 0; m < M; m++) bound->C[j * M + m] = R[j * M + m] * sqrt(noise[j]);
        }
        cof_syrk(COF_T, M, group->width, -0.5, bound->C, 1, bound->dKuu);
        cof_shifted_add_inverses(&bound->system, bound->weight, bound->dKuu);
        cof_add_diagonal(M, (double)group->D / 2, bound->dKuu);
    }
    for (long j = 0; j < run.count; j++) cof_scale(length, 1 / sqrt(noise[j]), R + j * length);
    cof_sandwich(COF_N, M, bound->inverse, dPsi2);
}

cof_status cof_bound_evaluate(cof_bound *bound, const cof_gp_statistics *statistics, double *value)
{
    const cof_columns *columns = bound->columns;
    const long M = bound->M;
    *value = bound->freedom = 0;
    cof_fill(M * M, 0, bound->dKuu);
    for (long g = 0; g < columns->group_count; g++) {
        double *R = bound->adjoint.YPsi1 + columns->groups[g].first * M;
        COF_TRY(solve_group(bound, statistics, g, R));
        COF_TRY(add_group_value(bound, statistics, g, R, value));
        add_group_adjoints(bound, g, R);
    }
    cof_times_lower(COF_N, columns->width, M, bound->inverse, bound->adjoint.YPsi1);
    cof_sandwich(COF_N, M, bound->inverse, bound->dKuu);
    return COF_OK;
}

cof_status cof_bound_posterior(cof_bound *bound, const double *statistics,
                               cof_gp_posterior *posterior)
{
    const cof_columns *columns = bound->columns;
    const long M = bound->M;
    const cof_gp_statistics nodes = cof_gp_statistics_at(columns, M, statistics);
    for (long g = 0; g < columns->group_count; g++) {
        COF_TRY(solve_group(bound, &nodes, g, posterior->weights + columns->groups[g].first * M));
        cof_gp_posterior_set(posterior, g, bound->system.matrix, bound->system.eigenvalues,
                             bound->inverse);
    }
    cof_times_lower(COF_N, columns->width, M, bound->inverse, posterior->weights);
    return COF_OK;
}
