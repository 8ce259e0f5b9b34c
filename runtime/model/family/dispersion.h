/* A node's dispersion as a parameter of the gradient solver, under any map and any family. */
#ifndef COF_MODEL_FAMILY_DISPERSION_H
#define COF_MODEL_FAMILY_DISPERSION_H

#include "runtime/model/family/response.h"
#include "runtime/model/term.h"

typedef struct {
    cof_node node;
    cof_response response; /* of the setup's `data`, without its Y */
    /* Empty, [1], [D] or [D,P]; for full noise, F [D,D] lower, with covariance F F' + floor I. */
    cof_parameter *parameter;
    double floor;
    long size;                 /* of `values`, and of the sums that rows add to their gradient */
    double *values;            /* none, [D], [D,P] or [D,D] */
    double *centre;            /* of their prior */
    cof_likelihood likelihood; /* at those */
} cof_dispersion;

/* `floor` is a share of the response's unit. If `held`, it waits through the warm-up. */
cof_status cof_dispersion_create(cof_dispersion *dispersion, const cof_setup *setup, double floor,
                                 bool held);

/* Starts at this share of the unit; with `by_column`, of each column's own mean square. */
void cof_dispersion_start(cof_dispersion *dispersion, double share, bool by_column);

void cof_dispersion_prepare(cof_dispersion *dispersion); /* the values, from the parameter */
void cof_dispersion_rescale(cof_dispersion *dispersion, double rows);
double cof_dispersion_prior(cof_dispersion *dispersion); /* its log; adds its gradient */
void cof_dispersion_collect(cof_dispersion *dispersion, const double *sums);

/* -d2 log p / df^2 for a typical cell of column d. */
double cof_dispersion_weight(const cof_dispersion *dispersion, long d);

#endif
