/* The parameters as one vector x, for an optimiser that minimises: per-row parameters first, and
 * positive ones by the logarithm of their distance from the floor. */
#ifndef COF_TRAIN_GRADIENT_PACKING_H
#define COF_TRAIN_GRADIENT_PACKING_H

#include "runtime/base/checkpoint.h"
#include "runtime/model/parameters.h"

/* Some entries of one parameter. */
typedef struct {
    cof_parameter *parameter;
    long offset; /* of the parameter in x */
    long first, count;
} cof_span;

typedef struct {
    long n, local; /* entries in all, and those of per-row parameters */
    long count;
    cof_span *whole; /* [count] each parameter, except the `learned` ones */
} cof_packing;

cof_status cof_packing_init(cof_packing *packing, const cof_parameters *parameters);

void cof_span_pack(cof_span span, double *x);

/* False if a value would overflow. */
bool cof_span_unpack(cof_span span, const double *x);

/* The gradient of minus the objective with respect to x. */
void cof_span_gradient(cof_span span, double *gradient);

/* The same for every parameter. */
void cof_pack(const cof_packing *packing, double *x);
bool cof_unpack(const cof_packing *packing, const double *x);
void cof_pack_gradient(const cof_packing *packing, double *gradient);

/* The parameters' steps; 0 for the `held` ones while `warming`. */
void cof_pack_steps(const cof_packing *packing, bool warming, double *scale);

/* Keeps a vector [n] for a rank of `rows` rows, so that any number of ranks can restore it. */
void cof_packed_keep(const cof_packing *packing, const cof_checkpoint *checkpoint, long rows,
                     double *vector);

#endif
