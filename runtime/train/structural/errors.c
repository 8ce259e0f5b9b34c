/* Standard errors, by the delta method through all that stands between the parameters and what a
 * fit shows. The information is the expected one or, with gaps, the observed: the gradient's
 * derivative. The barrier adds to it, which holds a parameter that is at its bound. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/structural/shown.h"

#include <math.h>

static const double STEP = 1e-3; /* in units of a standard error, given the other parameters */
static const double NULL_PIVOT = 1e-9; /* of the information, whose diagonal is 1 */
static const double OPEN_SLOPE = 1e-2; /* along a direction that the data leave open */

/* Gives the information a diagonal of ones, and factors it. scale [p] receives the units. */
static cof_status factor(cof_sem_state *state, double *scale, long *order, long *rank)
{
    const long p = state->sem.layout.parameters;
    double *information = state->information;
    for (long i = 0; i < p; i++) scale[i] = 1 / sqrt(fmax(information[i * p + i], 1e-6));
    for (long i = 0; i < p * p; i++) information[i] *= scale[i / p] * scale[i % p];
    return cof_pivoted_cholesky(state->sem.context, p, information, NULL_PIVOT, order, rank);
}

cof_status cof_sem_rank(cof_sem_state *state, long *rank)
{
    COF_SCRATCH(scratch, state->sem.context);
    long *order = COF_NEW(&scratch, long, state->sem.layout.parameters);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_sem_information(&state->sem, state->x, state->information));
    return factor(state, state->step, order, rank);
}

/* Replaces the expected information by the observed. */
static cof_status observe(cof_sem_state *state)
{
    const long p = state->sem.layout.parameters;
    double *x = state->trial, value = 0;
    cof_copy(p, state->x, x);
    for (long j = 0; j < p; j++) {
        double *row = state->information + j * p;
        const double change = STEP / sqrt(fmax(row[j], 1));
        x[j] = state->x[j] - change;
        COF_TRY(cof_sem_evaluate(&state->sem, x, &value, row));
        x[j] = state->x[j] + change;
        COF_TRY(cof_sem_evaluate(&state->sem, x, &value, state->gradient));
        x[j] = state->x[j];
        cof_axpy(p, -1, state->gradient, row);
        cof_scale(p, 0.5 / change, row);
    }
    cof_mirror_lower(p, state->information);
    return COF_OK;
}

/* slope [shown size] of all that is shown, along v [p] in pivot order. */
static cof_status follow(cof_sem_state *state, const double *v, const long *order,
                         const cof_sem_shown *shown, const cof_sem_shown *moved, double *slope)
{
    const long p = state->sem.layout.parameters;
    const double step = STEP / sqrt(cof_dot(p, v, v)), *scale = state->step;
    for (int side = -1; side <= 1; side += 2) {
        for (long i = 0; i < p; i++)
            state->trial[order[i]] = state->x[order[i]] + side * step * v[i] * scale[order[i]];
        COF_TRY(cof_sem_show(state, state->trial, moved));
        if (side < 0) cof_copy(moved->size, moved->all, slope);
    }
    cof_slope_through(moved->size, slope, shown->all, moved->all, step);
    return COF_OK;
}

/* Completed by an identity, the factor is [L1 0; L2 I]. The first `rank` rows of its inverse are a
 * square root of the covariance, and the others span the directions that the data leave open. */
cof_status cof_sem_errors(cof_sem_state *state, long rank, const cof_sem_shown *shown,
                          const cof_sem_shown *errors)
{
    cof_sem *sem = &state->sem;
    const long p = sem->layout.parameters, size = errors->size;
    COF_SCRATCH(scratch, sem->context);
    long *order = COF_NEW(&scratch, long, p), found = 0;
    double *slope = cof_doubles(&scratch, size), *L = state->information, *se = errors->all;
    double value = 0;
    cof_sem_shown moved;
    COF_TRY(cof_sem_shown_new(sem, &scratch, &moved));
    COF_TRY(cof_sem_information(sem, state->x, L));
    if (!sem->all.complete) COF_TRY(observe(state));
    cof_sem_add_barrier(sem, state->x, state->climb.barrier, &value, NULL, L);
    COF_TRY(factor(state, state->step, order, &found));
    rank = cof_min(rank, found);
    for (long i = 0; i < p; i++)
        for (long j = cof_min(i + 1, rank); j < p; j++) L[i * p + j] = i == j;
    cof_lower_inverse(p, L);
    for (long j = 0; j < rank; j++) {
        COF_TRY(follow(state, L + j * p, order, shown, &moved, slope));
        for (long i = 0; i < size; i++) se[i] += cof_square(slope[i]);
    }
    for (long i = 0; i < size; i++) se[i] = sqrt(se[i]);
    for (long j = rank; j < p; j++) {
        const double length = sqrt(cof_dot(p, L + j * p, L + j * p));
        COF_TRY(follow(state, L + j * p, order, shown, &moved, slope));
        for (long i = 0; i < size; i++)
            if (fabs(slope[i]) > (OPEN_SLOPE * se[i] + 1e-7) * length) se[i] = NAN;
    }
    return COF_OK;
}
