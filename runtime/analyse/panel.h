/* A panel: a few columns of one view that together predict another.
 *
 * The fit gives the columns' joint covariance, at given inputs, as a low-rank part from the maps
 * plus the noise. Forward selection on it is a pivoted Cholesky factorisation: each step takes the
 * column that most raises the R2 of the best linear prediction, and sweeps it out of the rest. */
#ifndef COF_ANALYSE_PANEL_H
#define COF_ANALYSE_PANEL_H

#include "runtime/model/fit.h"

enum { COF_LARGEST_PANEL = 1000 };

typedef struct {
    long count;         /* as many as were wanted, unless the view has fewer */
    long *column;       /* [count] of the view's table, in the order of choice */
    double *cumulative; /* [count] the share of the target's variance that those so far predict */
} cof_column_panel;

/* `predictable` is the measured share that the whole view predicts. The model's own figures are
 * optimistic on few rows, so they are scaled down to it. */
cof_status cof_choose_panel(cof_arena *arena, const cof_fit *fit, long from, long target,
                            long wanted, double predictable, cof_column_panel *panel);

#endif
