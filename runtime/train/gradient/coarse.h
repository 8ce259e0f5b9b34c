/* The coarse level of a two-level preconditioner. A row that moves alone is held hard by its cells,
 * and the diagonal steps are as short as that. But when all rows move along a smooth field, and the
 * inducing points with them, the map follows and little but the prior resists. Diagonal steps take
 * thousands of iterations along such warps, so this adds a longer step along each. */
#ifndef COF_TRAIN_GRADIENT_COARSE_H
#define COF_TRAIN_GRADIENT_COARSE_H

#include "runtime/train/gradient/packing.h"
#include "runtime/train/gradient/pass.h"

typedef struct {
    const cof_pass *pass;
    long count; /* of the terms that have warps */
    struct cof_coarse_term *terms;
    double *amounts; /* [2,fields,K] scratch, with K in whole vectors */
    double *scratch; /* [threads,room] */
    long room;
} cof_coarse;

cof_status cof_coarse_init(cof_coarse *coarse, cof_arena *arena, const cof_pass *pass,
                           const cof_packing *packing);

/* After cof_pass_rescale. */
cof_status cof_coarse_refresh(const cof_coarse *coarse);

/* Returns v'B v, for a packed vector and a positive semidefinite B. Adds B v to `out`, if given. */
double cof_coarse_apply(const cof_coarse *coarse, const double *v, double *out);

void cof_coarse_keep(const cof_coarse *coarse, const cof_checkpoint *checkpoint);

#endif
