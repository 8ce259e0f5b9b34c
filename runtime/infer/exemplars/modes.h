/* Divides weighted exemplars into groups that predict distinct values. */
#ifndef COF_INFER_EXEMPLARS_MODES_H
#define COF_INFER_EXEMPLARS_MODES_H

#include "runtime/infer/exemplars/kalman.h"

enum { COF_MOST_MODES = 16 };

typedef struct {
    long count;
    double probability[COF_MOST_MODES]; /* largest first; they sum to 1 */
    long *of;                           /* [active] the mode of each of the active exemplars */
} cof_modes;

/* `wanted` must have variances. */
cof_status cof_modes_find(cof_arena *arena, const cof_kalman *kalman, const cof_sheet *wanted,
                          cof_modes *modes);

#endif
