/* Standard errors. The information is the expected one or, with gaps, the observed: the gradient's
 * derivative. The barrier adds to it, which holds a parameter that is at its bound. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/marginal/statistics.h"
#include "runtime/train/structural/shown.h"

#include <math.h>

static const double STEP = 1e-3; /* in units of a standard error, given the other parameters */
static const double NULL_PIVOT = 1e-9; /* of the information, whose diagonal is 1 */

/* Gives the information a diagonal of ones. state->step receives the units. */
static void normalise(cof_sem_state *state)
{
    const long p = state->sem.layout.parameters;
    double *information = state->information, *scale = state->step;
    for (long i = 0; i < p; i++) scale[i] = 1 / sqrt(fmax(information[i * p + i], 1e-6));
    for (long i = 0; i < p * p; i++) information[i] *= scale[i / p] * scale[i % p];
}

cof_status cof_sem_rank(cof_sem_state *state, long *rank)
{
    COF_SCRATCH(scratch, state->sem.context);
    long *order = COF_NEW(&scratch, long, state->sem.layout.parameters);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_sem_information(&state->sem, state->x, state->information));
    normalise(state);
    return cof_pivoted_cholesky(scratch.context, state->sem.layout.parameters, state->information,
                                NULL_PIVOT, order, rank);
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

typedef struct {
    cof_sem_state *state;
    cof_sem_shown moved;
} mover;

static cof_status show(void *closure, const double *x)
{
    mover *self = closure;
    return cof_sem_show(self->state, x, &self->moved);
}

cof_status cof_sem_errors(cof_sem_state *state, long rank, const cof_sem_shown *shown,
                          const cof_sem_shown *errors)
{
    cof_sem *sem = &state->sem;
    const long p = sem->layout.parameters;
    COF_SCRATCH(scratch, sem->context);
    double value = 0;
    mover self = {.state = state};
    COF_TRY(cof_sem_shown_new(sem, &scratch, &self.moved));
    COF_TRY(cof_sem_information(sem, state->x, state->information));
    if (!sem->all.complete) COF_TRY(observe(state));
    cof_sem_add_barrier(sem, state->x, state->climb.barrier, &value, NULL, state->information);
    normalise(state);
    const cof_delta delta = {
        p,          p,    state->x,          state->step, NULL,       state->information,
        NULL_PIVOT, STEP, .most_rank = rank, shown->size, shown->all, self.moved.all,
        show,       &self};
    return cof_delta_errors(sem->context, &delta, errors->all);
}
