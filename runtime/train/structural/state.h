/* The solver's state, shared by its steps and by what it publishes. */
#ifndef COF_TRAIN_STRUCTURAL_STATE_H
#define COF_TRAIN_STRUCTURAL_STATE_H

#include "runtime/train/solver.h"
#include "runtime/train/structural/likelihood.h"

/* A climb in progress. */
typedef struct {
    double loglik;
    double barrier; /* its weight, in rows */
    double damping; /* the share of its own diagonal that is added to the information */
    bool converged;
} cof_sem_climb;

typedef struct {
    cof_sem sem;
    cof_rotation rotation;
    cof_ml_estimate plain, guess; /* of the views' nodes alone, for starts */
    cof_sem_climb climb;
    long evaluations;
    double *x, *trial, *gradient, *step; /* [p] */
    double *information, *factor;        /* [p,p] */
} cof_sem_state;

/* scoring.c: begins a climb from state->x; and takes one step. */
cof_status cof_sem_begin(cof_sem_state *state);
cof_status cof_sem_step(cof_sem_state *state);

cof_status cof_sem_publish(void *state, bool final, cof_progress *progress, cof_archive *fit);

#endif
