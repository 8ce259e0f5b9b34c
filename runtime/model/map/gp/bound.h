/* The collapsed bound of Titsias and Lawrence (2010), as a function of the summed statistics. */
#ifndef COF_MODEL_MAP_GP_BOUND_H
#define COF_MODEL_MAP_GP_BOUND_H

#include "runtime/model/map/gp/fitted.h"
#include "runtime/model/map/gp/shifted.h"

/* The statistics, or their adjoints, as parts of one array. */
typedef struct {
    double *Psi2;    /* [groups,M,M]; lower triangles, but the adjoints are full */
    double *YPsi1;   /* [width,M] */
    double *squares; /* [width] of the columns */
    double *psi0;    /* [groups] */
    double *rows;    /* [groups] */
} cof_gp_statistics;

long cof_gp_statistics_size(const cof_columns *columns, long M);
cof_gp_statistics cof_gp_statistics_at(const cof_columns *columns, long M, const double *array);

typedef struct {
    const cof_hyper *hyper;
    const cof_columns *columns;
    long M;
    double *inverse; /* [M,M] L^-1, where Kuu = L L'; the caller fills it */
    double *dKuu;    /* [M,M] */
    double freedom;  /* of the fitted function, for the mean column: tr A (A + noise I)^-1 */
    cof_gp_statistics adjoint;

    cof_shifted system;
    double *A, *C, *weight; /* [M,M], [width,M] and [width] scratch */
} cof_bound;

/* `for_posterior` prepares for cof_bound_posterior in place of cof_bound_evaluate. */
cof_status cof_bound_init(cof_bound *bound, cof_arena *arena, const cof_hyper *hyper,
                          const cof_columns *columns, long M, bool for_posterior);

/* Overwrites `adjoint` and dKuu, and adds to the noise's gradient. */
cof_status cof_bound_evaluate(cof_bound *bound, const cof_gp_statistics *statistics, double *value);

/* The optimal posterior of the function, which the bound has integrated out. */
cof_status cof_bound_posterior(cof_bound *bound, const double *statistics,
                               cof_gp_posterior *posterior);

#endif
