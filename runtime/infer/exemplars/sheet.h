/* A sheet holds what some nodes' maps give at every exemplar, with their columns side by side. */
#ifndef COF_INFER_EXEMPLARS_SHEET_H
#define COF_INFER_EXEMPLARS_SHEET_H

#include "runtime/infer/exemplars/exemplars.h"

typedef struct {
    cof_context *context;
    const cof_exemplars *exemplars;
    long node_count;
    const cof_map **maps; /* [node_count] */
    long *offset;         /* [node_count + 1] where each node's columns start */
    long width;           /* W */
    long *column;         /* [W] where each stands among its node's */
    double *mean;         /* [A,W] of the cells */
    double *variance;     /* [A,W] with the noise; NULL unless asked for */
    double *work;         /* [3,W] for the Kalman update */
    double **inputs;      /* [node_count] the arguments [K] that a node was last evaluated with */
    double *spread[2];    /* [A,Q] the means and variances that cof_sheet_average sets, or NULL */
    long shared;          /* how many of the target's dimensions that left alone */
} cof_sheet;

/* For the nodes marked in `taken`, all of which have maps. */
cof_status cof_sheet_open(cof_arena *arena, const cof_fit *fit, const cof_exemplars *exemplars,
                          const bool *taken, bool with_variance, cof_sheet *sheet);

/* From now on, dimensions that no view but `target` uses follow their distribution over all rows,
 * not each exemplar's own value. Where they are independent of the rest, that removes noise from a
 * prediction. */
cof_status cof_sheet_average(cof_arena *arena, const cof_fit *fit, long target, cof_sheet *sheet);
void cof_sheet_unaverage(cof_sheet *sheet);

/* Brings the sheet up to date with the inputs of row n. `changed` may be NULL. */
cof_status cof_sheet_focus(cof_sheet *sheet, const cof_data *data, long n, bool *changed);

/* Copies row n's cells to y [W], with NaN for gaps, and returns how many are observed. */
long cof_sheet_cells(const cof_sheet *sheet, const cof_data *data, long n, double *y);

#endif
