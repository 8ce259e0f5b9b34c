/* From a block of rows to the statistics of a sparse GP, and from their adjoints back. */
#ifndef COF_MODEL_MAP_GP_BLOCK_H
#define COF_MODEL_MAP_GP_BLOCK_H

#include "runtime/kernels/psi.h"
#include "runtime/model/map/gp/tied_rows.h"

/* One thread's scratch, for at most COF_PSI_ROWS rows. Rows with no cell are left out. */
typedef struct {
    const cof_columns *columns;
    cof_psi psi;
    cof_tied_rows tied; /* in its place, for tied rows */
    long present[COF_PSI_ROWS];
    double *moments; /* [4,COF_PSI_ROWS,K] means and variances, and their gradients */
    double *buffer;  /* [COF_PSI_ROWS,width], if there are gaps */
    const double *Y; /* [count,width] */
} cof_gp_block;

/* One for each thread. With `ties`, tied rows add E E' to the statistics in place of Psi2. */
cof_status cof_gp_blocks_new(cof_arena *arena, const cof_inducing *inducing,
                             const cof_columns *columns, bool uncertain, bool ties,
                             cof_gp_block **blocks);

void cof_gp_block_accumulate(cof_gp_block *block, const cof_rows *rows, double *statistics);

/* The statistics of any number of rows, over all threads and ranks, in `arena`. */
cof_status cof_gp_blocks_sum(cof_arena *arena, cof_gp_block *blocks, const cof_rows *all,
                             double **statistics);

/* Adds to the rows' gradients, to dZ [M,K] and to d_theta. */
void cof_gp_block_backprop(cof_gp_block *block, const cof_rows *rows,
                           const cof_gp_statistics *adjoint, double *dZ, double *d_theta);

#endif
