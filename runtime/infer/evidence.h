/* What linear normal views say of each row's latents, exactly:
 * log p(y | x) = constant + shift' x - x' precision x / 2. */
#ifndef COF_INFER_EVIDENCE_H
#define COF_INFER_EVIDENCE_H

#include "runtime/model/fit.h"

typedef struct {
    double *precision; /* [rows,Q,Q] */
    double *shift;     /* [rows,Q] */
    double *constant;  /* [rows] */
} cof_evidence;

/* From the observed cells of every linear normal node. */
cof_status cof_evidence_gather(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                               cof_evidence *evidence);

/* A linear normal node, given which of its cells a row has. With R the noise covariance of those,
 * and R = L L', whitening multiplies by L^-1. */
typedef struct {
    const cof_map *map;
    long count;       /* of observed cells */
    long *observed;   /* [count] their columns */
    double *L;        /* [count,count] for full noise; otherwise 1 / its diagonal, [count] */
    double logdet;    /* of R */
    double *loadings; /* [count,K] whitened */
} cof_pattern;

cof_status cof_pattern_init(cof_arena *arena, const cof_map *map, cof_pattern *pattern);

/* Takes the pattern of y [D]. `changed` is false if it had that one already. */
cof_status cof_pattern_take(cof_pattern *pattern, cof_context *context, const double *y,
                            bool *changed);

/* residual [count] = L^-1 (y - W x - b), for arguments x [K]. */
void cof_pattern_residual(const cof_pattern *pattern, const double *y, const double *x,
                          double *residual);

/* order [rows] lists the rows of a block [rows,D] so that equal patterns stand together. */
cof_status cof_pattern_order(cof_arena *arena, const cof_block *block, long rows, long D,
                             long **order);

#endif
