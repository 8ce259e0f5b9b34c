/* What every GP term optimises: its kernel's hyperparameters and its noise. */
#ifndef COF_MODEL_MAP_GP_HYPER_H
#define COF_MODEL_MAP_GP_HYPER_H

#include "runtime/kernels/kernel.h"
#include "runtime/model/family/dispersion.h"
#include "runtime/model/map/gp/columns.h"

typedef struct {
    cof_context *context;
    cof_node node;
    cof_columns columns;
    const cof_kernel *kernel;
    long size;         /* of theta */
    double *theta;     /* [size] */
    bool *is_variance; /* [size] each entry is the next of `variances`, or else of `shape` */
    cof_parameter *variances, *shape;

    /* With pooled weights, all of a factor's are one entry of `shape`, times exp(ratios [K]). */
    cof_parameter *ratios;
    long *argument; /* [size] whose pooled weight each entry is, or -1 */

    cof_dispersion noise; /* in the order of columns.order */
    cof_covariance covariance;
    double *squared_slope; /* [K] the prior's mean square of df / dx_q, at the last rescale */
    double *probe;         /* [2,K] scratch */
} cof_hyper;

cof_status cof_hyper_create(cof_hyper *hyper, const cof_setup *setup);
cof_status cof_hyper_start(cof_hyper *hyper, const cof_rows *all, cof_random *random);

void cof_hyper_read(cof_hyper *hyper); /* theta, from the parameters */
void cof_hyper_add_gradient(const cof_hyper *hyper, const double *d_theta);

/* A group's noise variances, as a run of the parameter: one, or one for each column. */
typedef struct {
    long first, count;
    long span;           /* the working columns that have each */
    double multiplicity; /* the view's columns that have each */
} cof_noise_run;

cof_noise_run cof_hyper_noise(const cof_hyper *hyper, const cof_column_group *group);

/* Sets the steps, for a fit of `rows` rows by a function with about `freedom` degrees of freedom a
 * column. curvature [K] is overwritten with what a row's arguments feel. */
void cof_hyper_rescale(cof_hyper *hyper, double rows, double freedom, double *curvature);

/* Writes the kernel and the noise, and warns of a view that is nearly all noise. */
cof_status cof_hyper_publish(const cof_hyper *hyper, cof_archive *fit);

#endif
