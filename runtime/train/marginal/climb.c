/* One climb of the likelihood, by a minimiser whose coordinates and scales are kept up to date. */
#include "runtime/train/marginal/state.h"

enum { SCG_RESCALES_EVERY = 25 };

/* The scales assume that A is the identity, so an A that has drifted is absorbed. L-BFGS keeps its
 * history, which holds changes. Two wide views that share more factors than the model allows them
 * take 300 evaluations so, and 8,500 if A is left alone. */
static const double MOST_DRIFT = 0.2;

cof_status cof_ml_objective(void *state, const double *x, double *value, double *gradient)
{
    cof_ml_state *self = state;
    cof_ml_unpack(&self->coordinates, x, &self->estimate);
    COF_TRY(cof_ml_evaluate(&self->pass, &self->estimate));
    cof_ml_chain(&self->coordinates, x, &self->pass.sums, gradient);
    *value = -*self->pass.sums.value;
    return COF_OK;
}

/* The last evaluation must have been at the minimiser's x. */
static void rescale(const cof_ml_state *state)
{
    const cof_minimiser *minimiser = state->minimiser;
    cof_ml_scales(&state->coordinates, minimiser->x, &state->pass.sums, minimiser->scale);
}

cof_status cof_ml_begin(cof_ml_state *state)
{
    COF_TRY(cof_ml_pack(&state->coordinates, &state->estimate, state->minimiser->x));
    COF_TRY(cof_minimiser_start(state->minimiser));
    rescale(state);
    return COF_OK;
}

cof_status cof_ml_climb(cof_ml_state *state, long steps)
{
    cof_minimiser *minimiser = state->minimiser;
    COF_TRY(minimiser->method->step(minimiser));
    if (minimiser->stalled) return COF_OK;
    if (minimiser->method != &cof_lbfgs) {
        if ((steps + 1) % SCG_RESCALES_EVERY != 0) return COF_OK;
        cof_ml_absorb(&state->coordinates, minimiser->x);
        COF_TRY(cof_minimiser_start(minimiser));
    } else if (cof_ml_drift(&state->coordinates, minimiser->x) > MOST_DRIFT) {
        cof_ml_absorb(&state->coordinates, minimiser->x);
        cof_ml_chain(&state->coordinates, minimiser->x, &state->pass.sums, minimiser->gradient);
    }
    rescale(state);
    return COF_OK;
}
