/* The columns of one view, by what they tell of another. */
#ifndef COF_ANALYSE_SELECT_H
#define COF_ANALYSE_SELECT_H

#include "runtime/model/fit.h"

typedef struct {
    cof_table columns; /* ids name the columns, best first: relevant, irrelevant, noise */
    /* Shares of the target's variance, which sum to 1: what `from` predicts, the structure that it
     * cannot tell, and noise. */
    double predictable, ambiguous, noise;
} cof_selection;

/* All the columns, one by one, if `jointly` is 0. Otherwise that many which predict the target
 * together, in the order of their choice; the last column is then `cumulative`: see panel.h. */
cof_status cof_select(cof_arena *arena, const cof_fit *fit, long from, long target, long jointly,
                      cof_selection *selection);

#endif
