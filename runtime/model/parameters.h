/* The parameters that the gradient solver optimises. Their owners see plain values and plain
 * gradients; transforms and scaling are the solver's business. */
#ifndef COF_MODEL_PARAMETERS_H
#define COF_MODEL_PARAMETERS_H

#include "runtime/base/memory.h"

typedef struct {
    const char *name;
    long count;
    bool per_row;  /* shaped [N,width], for this rank's rows; otherwise all ranks share it */
    bool positive; /* optimised as log(value - floor) */
    double floor;
    double ceiling; /* of a positive one, beyond which it stops growing; 0 for none */
    bool held;      /* kept at its starting value during the warm-up */
    double step;    /* fills `step` at first; 0 stands for 1 */
    double rate;    /* the length of Adam's steps; 0 stands for 0.01 */
    bool learned;   /* moved by natural gradients, not the optimiser; it has no gradient or step */
    bool is_mean;   /* per row, the means of the latent dimensions from `dimension` on */
    long dimension;
    double precision; /* of a normal prior about 0 on each entry of a shared one; 0 for none */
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
