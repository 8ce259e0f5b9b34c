/* Fisher scoring, damped as by Levenberg and Marquardt, inside a barrier that is lowered in stages.
 * So a variance that the data drive to zero, or a correlation that they drive to 1, ends just
 * inside its bound, and the other parameters at their maximum given that. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/structural/state.h"

#include <math.h>

/* The last barrier costs the log-likelihood half its weight for each bound that is reached. */
static const double FIRST_BARRIER = 1, BARRIER_STEP = 0.03, LAST_BARRIER = 1e-6;
static const double FIRST_DAMPING = 1e-2, LEAST_DAMPING = 1e-10, MOST_DAMPING = 1e4;
static const double TOLERANCE = 1e-13; /* the gain that a step may still promise, for each cell */

enum { MOST_TRIES = 30 };

cof_status cof_sem_begin(cof_sem_state *state)
{
    state->climb = (cof_sem_climb){.barrier = FIRST_BARRIER, .damping = FIRST_DAMPING};
    state->evaluations++;
    return cof_sem_evaluate(&state->sem, state->x, &state->climb.loglik, NULL);
}

/* Sets the gradient and the step, and `value` to the objective with its barrier. */
static cof_status find_step(cof_sem_state *state, double *value)
{
    cof_sem *sem = &state->sem;
    const long p = sem->layout.parameters;
    double *information = state->information, *diagonal = state->step;
    state->evaluations++;
    COF_TRY(cof_sem_evaluate(sem, state->x, value, state->gradient));
    COF_TRY(cof_sem_information(sem, state->x, information));
    for (long i = 0; i < p; i++) diagonal[i] = information[i * p + i] + 1e-6;
    if (!cof_sem_add_barrier(sem, state->x, state->climb.barrier, value, state->gradient,
                             information))
        return COF_FAIL_NUMERIC(sem->context, "the noise has no starting value");
    while (true) {
        cof_copy(p * p, information, state->factor);
        for (long i = 0; i < p; i++) state->factor[i * p + i] += state->climb.damping * diagonal[i];
        if (cof_cholesky(p, state->factor)) break;
        state->climb.damping *= 100;
        if (state->climb.damping > MOST_DAMPING)
            return COF_FAIL_NUMERIC(sem->context, "the information overflowed");
    }
    cof_copy(p, state->gradient, state->step);
    cof_cholesky_solve(p, 1, state->factor, state->step);
    return COF_OK;
}

/* Moves along the step as far as the objective rises by a fair share of its slope. Returns the
 * gain.
 */
static double search_line(cof_sem_state *state, double value, double slope)
{
    cof_sem_climb *climb = &state->climb;
    const long p = state->sem.layout.parameters;
    double length = 1, gain = 0;
    bool overshot = false;
    for (int tries = 0; tries < MOST_TRIES; tries++) {
        double barrier = 0, loglik = 0;
        cof_copy(p, state->x, state->trial);
        cof_axpy(p, length, state->step, state->trial);
        if (!cof_sem_add_barrier(&state->sem, state->trial, climb->barrier, &barrier, NULL, NULL) ||
            cof_sem_evaluate(&state->sem, state->trial, &loglik, NULL) != COF_OK) {
            length /= 2;
            continue;
        }
        const double rise = loglik + barrier - value;
        if (rise >= 0.2 * length * slope) {
            cof_copy(p, state->trial, state->x);
            climb->loglik = loglik;
            gain = rise;
            break;
        }
        overshot = true; /* go to the top of the parabola */
        length *= fmax(0.1, length * slope / (2 * (length * slope - rise)));
    }
    const double change = !overshot ? 0.1 : length < 0.25 ? 30 : 1;
    climb->damping = fmin(fmax(climb->damping * change, LEAST_DAMPING), MOST_DAMPING);
    return gain;
}

cof_status cof_sem_step(cof_sem_state *state)
{
    cof_sem_climb *climb = &state->climb;
    const cof_ml_problem *all = &state->sem.all;
    const double tolerance = TOLERANCE * cof_sum(all->D, all->count);
    double value = 0;
    COF_TRY(find_step(state, &value));
    const double slope = cof_dot(state->sem.layout.parameters, state->gradient, state->step);
    const double gain = slope > tolerance ? search_line(state, value, slope) : 0;
    if (climb->barrier == LAST_BARRIER)
        climb->converged = gain < tolerance;
    else if (slope < climb->barrier || gain < tolerance)
        climb->barrier = fmax(climb->barrier * BARRIER_STEP, LAST_BARRIER);
    return COF_OK;
}
