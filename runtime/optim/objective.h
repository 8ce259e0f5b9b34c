/* What an optimiser sees: a function of n numbers to minimise. It knows nothing of models. */
#ifndef COF_OPTIM_OBJECTIVE_H
#define COF_OPTIM_OBJECTIVE_H

#include "runtime/base/checkpoint.h"

typedef struct {
    long n;
    long local; /* the first `local` entries are this rank's own; all ranks share the others */
    /* COF_NUMERIC marks a point to step back from; any other failure ends the optimisation. */
    cof_status (*evaluate)(void *closure, const double *x, double *value, double *gradient);
    void *closure;
    /* Keeps a vector [n] that has local entries. NULL if there are none. */
    void (*keep)(void *closure, const cof_checkpoint *checkpoint, double *vector);
} cof_objective;

/* A minimisation in progress. It is the first member of each method's own state. */
typedef struct {
    const struct cof_method *method;
    cof_context *context;
    cof_objective objective;
    double *x, *gradient; /* [n] the best point so far, and the gradient there */
    double value;
    /* [n] the preconditioner, at first 1: about 1 / sqrt(curvature) along each entry. 0 fixes the
     * entry. It may be changed between steps. */
    double *scale;
    /* At first NULL. For L-BFGS, the rest of the preconditioner: a positive semidefinite B,
     * which is added to diag(scale^2). It returns v'B v, and adds B v to out [n] unless that is
     * NULL. It is given the objective's closure. */
    double (*add_coarse)(void *closure, const double *v, double *out);
    /* At first 0: how far rounding may put the value out. L-BFGS lets it rise by this much where
     * the slopes show a fall. */
    double slack;
    long evaluations;
    bool stalled; /* the last step found no lower value, even along the gradient */
} cof_minimiser;

typedef struct cof_method {
    cof_status (*create)(cof_arena *arena, const cof_objective *objective,
                         cof_minimiser **minimiser);
    void (*forget)(cof_minimiser *minimiser); /* drops what it has learned of the curvature */
    cof_status (*step)(cof_minimiser *minimiser);
    void (*keep)(cof_minimiser *minimiser, const cof_checkpoint *checkpoint);
} cof_method;

extern const cof_method cof_lbfgs; /* limited-memory BFGS with a Wolfe line search */
extern const cof_method cof_scg;   /* Moller's scaled conjugate gradients */

/* Begins again from minimiser->x, which the caller has set: one evaluation. */
cof_status cof_minimiser_start(cof_minimiser *minimiser);

/* Starts, then steps until one lowers the value by less than `tolerance`, or `limit` times. */
cof_status cof_minimise(cof_minimiser *minimiser, long limit, double tolerance);

void cof_minimiser_keep(cof_minimiser *minimiser, const cof_checkpoint *checkpoint);

/* For methods: keeps the `index`th vector [n] of that name. */
void cof_minimiser_keep_vector(const cof_minimiser *minimiser, const cof_checkpoint *checkpoint,
                               const char *name, long index, double *vector);

/* For methods: the shared members; a counted evaluation; a dot product through the reducer. */
cof_status cof_minimiser_init(cof_minimiser *minimiser, cof_arena *arena, const cof_method *method,
                              const cof_objective *objective);
cof_status cof_minimiser_evaluate(cof_minimiser *minimiser, const double *x, double *value,
                                  double *gradient);
double cof_minimiser_dot(const cof_minimiser *minimiser, const double *a, const double *b);

#endif
