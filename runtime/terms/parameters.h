/* The parameters that the gradient engine optimises. Their owners see plain values and plain
 * gradients; transforms and scaling are the engine's business. */
#ifndef COF_TERMS_PARAMETERS_H
#define COF_TERMS_PARAMETERS_H

#include "runtime/base/memory.h"

typedef struct {
    const char *name;
    long count;
    bool per_row;  /* each rank holds its own rows' entries; otherwise all hold the same */
    bool positive; /* optimised as log(value - floor) */
    double floor;
    bool held;   /* kept at its starting value during the warm-up */
    double step; /* fills `step` at first; 0 stands for 1 */
} cof_parameter_spec;

typedef struct cof_parameter {
    struct cof_parameter *next;
    cof_parameter_spec spec;
    double *value;    /* [count] */
    double *gradient; /* [count] of the objective; zeroed before each pass, and added to */
    /* [count] the preconditioner: about 1 / sqrt(curvature) of the objective along the entry, or
     * along its logarithm if it is positive. 0 fixes the entry. */
    double *step;
} cof_parameter;

typedef struct {
    cof_arena *arena;
    cof_parameter *first, *last;
} cof_parameters;

/* NULL if memory runs out, which marks the arena. */
cof_parameter *cof_parameter_add(cof_parameters *parameters, cof_parameter_spec spec);

#endif
