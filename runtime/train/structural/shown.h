/* The estimates as a fit shows them: in a fixed orientation, with their effects, and each also
 * between variables of unit variance. */
#ifndef COF_TRAIN_STRUCTURAL_SHOWN_H
#define COF_TRAIN_STRUCTURAL_SHOWN_H

#include "runtime/train/structural/state.h"

typedef struct {
    long size;
    double *all;
    double *of[COF_RAM_MATRICES][2]; /* parts of `all`: as they are, and standardised */
    double *input_moments;           /* [groups,P,P] the mean of u u' */
} cof_sem_shown;

cof_status cof_sem_shown_new(const cof_sem *sem, cof_arena *arena, cof_sem_shown *shown);
cof_status cof_sem_show(cof_sem_state *state, const double *x, const cof_sem_shown *shown);

/* Sets the state's matrices to those of a group as it is shown. */
void cof_sem_imply_shown(cof_sem *sem, const cof_sem_shown *shown, long group);

/* errors.c. How many combinations of the parameters the data determine. */
cof_status cof_sem_rank(cof_sem_state *state, long *rank);

/* The standard errors of all that is shown: NaN where the data leave a value open. */
cof_status cof_sem_errors(cof_sem_state *state, long rank, const cof_sem_shown *shown,
                          const cof_sem_shown *errors);

#endif
