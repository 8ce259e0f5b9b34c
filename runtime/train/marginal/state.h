/* The solver's state, shared by its steps and by what it publishes. */
#ifndef COF_TRAIN_MARGINAL_STATE_H
#define COF_TRAIN_MARGINAL_STATE_H

#include "runtime/optim/objective.h"
#include "runtime/train/marginal/coordinates.h"

typedef struct {
    cof_ml_problem problem;
    cof_ml_coordinates coordinates;
    cof_ml_pass pass;
    cof_rotation rotation;
    cof_ml_estimate plain;    /* the model without its latents */
    cof_ml_estimate estimate; /* at the last evaluation */
    cof_minimiser *minimiser;
    double tolerance;     /* in the log-likelihood */
    double earlier_value; /* at the last review of progress */
} cof_ml_state;

/* climb.c: minus the log-likelihood at x, and its gradient. */
cof_status cof_ml_objective(void *state, const double *x, double *value, double *gradient);

/* Starts the minimiser from state->estimate; and takes one step, of which `steps` have gone before.
 */
cof_status cof_ml_begin(cof_ml_state *state);
cof_status cof_ml_climb(cof_ml_state *state, long steps);

/* search.c: replaces the start in state->estimate by the best point of many short climbs. */
cof_status cof_ml_search(cof_ml_state *state, cof_random *random);

cof_status cof_ml_publish(void *state, bool final, cof_progress *progress, cof_archive *fit);

#endif
