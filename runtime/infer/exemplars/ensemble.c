#include "runtime/infer/exemplars/ensemble.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

#include <math.h>

cof_status cof_ensemble_open(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                             cof_ensemble *ensemble)
{
    *ensemble = (cof_ensemble){.fit = fit};
    bool *taken = COF_NEW(arena, bool, fit->model->node_count);
    COF_TRY(cof_arena_status(arena));
    for (long s = 0; s < fit->model->node_count; s++)
        taken[s] = fit->maps[s] && cof_node_block(&fit->maps[s]->node, data)->values;
    cof_fit narrow;
    COF_TRY(cof_fit_narrow(arena, fit, &narrow));
    COF_TRY(cof_exemplars_load(arena, fit, &ensemble->exemplars));
    COF_TRY(cof_sheet_open(arena, &narrow, &ensemble->exemplars, taken, false, &ensemble->given));
    const long A = ensemble->exemplars.count, W = ensemble->given.width;
    ensemble->natural = cof_doubles(arena, A * W);
    ensemble->cumulant = cof_doubles(arena, A * W);
    ensemble->total = cof_doubles(arena, A);
    ensemble->whitener = cof_doubles(arena, W);
    ensemble->y = cof_doubles(arena, W);
    ensemble->work = cof_doubles(arena, 2 * W);
    return cof_arena_status(arena);
}

/* Column d where its mean is m. A family with no natural form is left to add_others. */
static cof_natural cell_at(const cof_likelihood *likelihood, long d, double m)
{
    const cof_family *family = likelihood->family;
    return family->natural ? family->natural(likelihood, d, m) : (cof_natural){0, 0, 1};
}

static void tabulate(cof_ensemble *self)
{
    const cof_sheet *given = &self->given;
    const long A = self->exemplars.count, W = given->width;
    cof_fill(W, 0, self->whitener);
    for (long a = 0; a < A; a++) {
        for (long p = 0; p < given->node_count; p++)
            for (long j = given->offset[p]; j < given->offset[p + 1]; j++) {
                const cof_natural at = cell_at(&given->maps[p]->likelihood, j - given->offset[p],
                                               given->mean[a * W + j]);
                self->natural[a * W + j] = at.natural;
                self->cumulant[a * W + j] = at.cumulant;
                self->whitener[j] += at.variance;
            }
        self->total[a] = cof_sum(W, self->cumulant + a * W);
    }
    for (long j = 0; j < W; j++) self->whitener[j] = sqrt((double)A / self->whitener[j]);
}

cof_status cof_ensemble_take(cof_ensemble *ensemble, const cof_data *data, long n)
{
    bool changed = false;
    COF_TRY(cof_sheet_focus(&ensemble->given, data, n, &changed));
    if (changed) tabulate(ensemble);
    ensemble->observed = cof_sheet_cells(&ensemble->given, data, n, ensemble->y);
    return COF_OK;
}

/* The log likelihood, less its term of y alone, where every mean equals its cell. */
static double saturated(const cof_ensemble *self)
{
    const cof_sheet *given = &self->given;
    double sum = 0;
    for (long p = 0; p < given->node_count; p++)
        for (long j = given->offset[p]; j < given->offset[p + 1]; j++) {
            if (isnan(self->y[j])) continue;
            const cof_natural at =
                cell_at(&given->maps[p]->likelihood, j - given->offset[p], self->y[j]);
            sum += self->y[j] * at.natural - at.cumulant;
        }
    return sum;
}

/* Adds half the deviance of those families, whose link is the identity, a row at a time. */
static void add_others(const cof_ensemble *self, double *deviance)
{
    const cof_sheet *given = &self->given;
    for (long p = 0; p < given->node_count; p++) {
        const cof_likelihood *likelihood = &given->maps[p]->likelihood;
        if (likelihood->family->natural) continue;
        const double *y = self->y + given->offset[p], *mean = given->mean + given->offset[p];
        const double best = cof_likelihood_marginal(likelihood, y, y, NULL);
        for (long a = 0; a < self->exemplars.count; a++)
            deviance[a] +=
                best - cof_likelihood_marginal(likelihood, y, mean + a * given->width, NULL);
    }
}

void cof_ensemble_whiten(const cof_ensemble *ensemble, const double *mean, double *whitener)
{
    const cof_sheet *given = &ensemble->given;
    cof_copy(given->width, ensemble->whitener, whitener);
    for (long p = 0; p < given->node_count; p++) {
        const cof_likelihood *likelihood = &given->maps[p]->likelihood;
        if (likelihood->family->natural) continue;
        const long at = given->offset[p];
        cof_likelihood_expect(likelihood, ensemble->y + at, mean + at, NULL, NULL, whitener + at);
        for (long j = at; j < given->offset[p + 1]; j++) whitener[j] = sqrt(-2 * whitener[j]);
    }
}

void cof_ensemble_deviance(cof_ensemble *ensemble, double *deviance)
{
    const long A = ensemble->exemplars.count, W = ensemble->given.width;
    double *y = ensemble->work, *present = y + W;
    cof_fill(A, 0, deviance);
    if (ensemble->observed == 0) return;
    for (long j = 0; j < W; j++) {
        present[j] = !isnan(ensemble->y[j]);
        y[j] = isnan(ensemble->y[j]) ? 0 : ensemble->y[j];
    }
    if (ensemble->observed == W)
        cof_copy(A, ensemble->total, deviance);
    else
        cof_gemv(COF_N, A, W, 1, ensemble->cumulant, present, 0, deviance);
    cof_gemv(COF_N, A, W, -1, ensemble->natural, y, 1, deviance);
    add_others(ensemble, deviance);
    const double best = saturated(ensemble);
    for (long a = 0; a < A; a++) deviance[a] = fmin(fmax(0, 2 * (best + deviance[a])), 1e300);
}

cof_status cof_ensemble_start(cof_ensemble *ensemble, const cof_data *data, long n, double *mean)
{
    COF_SCRATCH(scratch, ensemble->fit->context);
    const long A = ensemble->exemplars.count, Q = ensemble->fit->model->dimension_count;
    double *deviance = cof_doubles(&scratch, A);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_ensemble_take(ensemble, data, n));
    cof_ensemble_deviance(ensemble, deviance);
    long best = 0;
    for (long a = 1; a < A; a++)
        if (deviance[a] < deviance[best]) best = a;
    cof_points points;
    COF_TRY(cof_exemplars_at(&scratch, &ensemble->exemplars, data, n, &points));
    cof_copy(Q, points.mean + best * Q, mean);
    return COF_OK;
}
