/* The state of cof_gp_map. fitted.h has the posterior's equations. */
#ifndef COF_MODEL_MAP_GP_MAP_H
#define COF_MODEL_MAP_GP_MAP_H

#include "runtime/kernels/psi.h"
#include "runtime/model/map/map.h"

typedef struct {
    cof_map base;
    long M, groups;
    const double *theta, *Z;
    const double *weights;             /* [D,M] */
    const double *basis, *eigenvalues; /* [groups,M,M] and [groups,M] */
    const double *intercept;           /* [D] if the view is not normal */
    long *group;                       /* [D] */
    double *complete_form;             /* [M,M] cof_gp_add_form over every column, or NULL */
} cof_gp_fitted;

/* Scratch for a block of the rows. Variances count only if the kernel was compiled for them. */
cof_status cof_gp_psi_init(const cof_gp_fitted *map, cof_arena *arena, const cof_rows *rows,
                           long groups, cof_psi *psi);

/* E f_d(x)^2 - psi0 is linear in Psi2. Adds to form [M,M] its matrix, times -sign / (2 noise_d),
 * for each of the listed columns. */
cof_status cof_gp_add_form(const cof_gp_fitted *map, cof_context *context, long count,
                           const long *listed, double sign, double *form);

cof_status cof_gp_predict(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance);
cof_status cof_gp_expect(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value);

/* What cof_gp_expect does for a view that is not normal. */
cof_status cof_gp_cubature(const cof_map *map, cof_context *context, const cof_rows *rows,
                           double *value);

#endif
