/* The likelihood has lesser maxima, which differ in where the weak factors lie and in which columns
 * have no noise. So many starts are climbed, each for as long as it might yet lead. */
#include "runtime/base/vector.h"
#include "runtime/train/marginal/start.h"
#include "runtime/train/marginal/state.h"

#include <math.h>

/* Of 160 fits to real and simulated tables, 38 had a better maximum than the first start's. It was
 * found within 30 trials in all but one, which took 104. */
enum { MOST_TRIALS = 200 };

enum {
    REVIEW_EVERY = 5, /* steps */
    PATIENCE = 20,    /* a climb ends when this many reviews at its pace would not make it lead */
    LONGEST_CLIMB = 300,  /* steps */
    SHORTEST_SEARCH = 100 /* evaluations: about two climbs */
};

/* Multiply-adds: about a tenth of a second, and more once two climbs have ended apart. */
static const double BUDGET = 1e9, RUGGED_BUDGET = 6e9;

/* In the log-likelihood: by which a later climb must win, and by which two maxima are told apart.
 */
static const double MARGIN = 2e-3, APART = 0.05;

/* Half of the trials move one factor of the best point, which finds most. The others begin afresh.
 */
static cof_status propose(cof_ml_state *state, long trial, const double *best, cof_random *random)
{
    const cof_ml_problem *problem = &state->problem;
    if (trial % 4 == 3)
        return cof_ml_column_start(problem, &state->plain, random, &state->estimate);
    if (trial % 4 == 1) {
        cof_ml_random_start(problem, &state->plain, random, &state->estimate);
    } else {
        cof_ml_unpack(&state->coordinates, best, &state->estimate);
        cof_ml_move_factor(problem, &state->plain, random, &state->estimate);
    }
    return COF_OK;
}

/* Climbs from state->estimate. `leader` is the least value of the objective so far. */
static cof_status race(cof_ml_state *state, double leader)
{
    const cof_minimiser *minimiser = state->minimiser;
    COF_TRY(cof_ml_begin(state));
    double earlier = minimiser->value;
    for (long step = 0; step < LONGEST_CLIMB && !minimiser->stalled; step++) {
        COF_TRY(cof_ml_climb(state, step));
        if ((step + 1) % REVIEW_EVERY != 0) continue;
        const double needed = fmax(minimiser->value - leader, 0) + MARGIN;
        if (PATIENCE * (earlier - minimiser->value) < needed) break;
        earlier = minimiser->value;
    }
    return COF_OK;
}

cof_status cof_ml_search(cof_ml_state *state, cof_random *random)
{
    const cof_minimiser *minimiser = state->minimiser;
    const double cost = cof_ml_evaluation_cost(&state->problem);
    if (cof_ml_has_one_maximum(&state->problem) || SHORTEST_SEARCH * cost > BUDGET) return COF_OK;
    COF_TRY(race(state, INFINITY));
    COF_SCRATCH(scratch, state->problem.context);
    double *best = cof_copy_doubles(&scratch, minimiser->x, state->coordinates.n);
    COF_TRY(cof_arena_status(&scratch));
    double leader = minimiser->value, budget = BUDGET;
    for (long trial = 1; trial < MOST_TRIALS && cost * (double)minimiser->evaluations < budget;
         trial++) {
        cof_status status = propose(state, trial, best, random);
        if (status == COF_OK) status = race(state, leader);
        if (status == COF_NUMERIC) continue;
        COF_TRY(status);
        if (fabs(minimiser->value - leader) > APART) budget = RUGGED_BUDGET;
        if (minimiser->value > leader - MARGIN) continue;
        leader = minimiser->value;
        cof_copy(state->coordinates.n, minimiser->x, best);
    }
    cof_ml_unpack(&state->coordinates, best, &state->estimate);
    return COF_OK;
}
