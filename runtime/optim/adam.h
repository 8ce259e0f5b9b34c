/* Adam (Kingma and Ba 2015), for gradients that are noisy. Entries are updated by ranges, so a
 * minibatch costs nothing for the rows that it leaves out. */
#ifndef COF_OPTIM_ADAM_H
#define COF_OPTIM_ADAM_H

#include "runtime/base/memory.h"

typedef struct {
    long n;
    double *x;             /* [n] */
    double *mean, *square; /* [n] running moments of the gradient */
} cof_adam;

cof_status cof_adam_init(cof_adam *adam, cof_arena *arena, long n);
void cof_adam_forget(cof_adam *adam);

/* One downhill step of about `rate` for entries first .. first + count - 1 of x, whose
 * gradient [n] is given. It is their `number`th step, from 1. */
void cof_adam_step(cof_adam *adam, long first, long count, const double *gradient, double rate,
                   long number);

#endif
