/* A schedule drives passes with an optimiser: it owns the warm-up and the test of convergence. */
#ifndef COF_TRAIN_GRADIENT_SCHEDULE_H
#define COF_TRAIN_GRADIENT_SCHEDULE_H

#include "runtime/train/gradient/packing.h"
#include "runtime/train/gradient/pass.h"

typedef struct {
    cof_status (*create)(cof_arena *arena, cof_pass *pass, const cof_packing *packing,
                         const cof_settings *settings, void **state);
    /* Begins from the parameters' present values. */
    cof_status (*start)(void *state, cof_random *random, cof_progress *progress);
    cof_status (*step)(void *state, cof_progress *progress);
    void (*keep)(void *state, const cof_checkpoint *checkpoint);
    /* Sets the parameters to the point that it has reached. */
    void (*settle)(void *state);
} cof_schedule;

extern const cof_schedule cof_exact_schedule; /* L-BFGS or SCG on the whole objective */
extern const cof_schedule cof_noisy_schedule; /* Adam, on minibatches or samples */

#endif
