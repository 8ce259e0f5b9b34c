/* The errors of a prediction along a sequence, smoothed and extended in time. */
#ifndef COF_INFER_PERSISTENCE_H
#define COF_INFER_PERSISTENCE_H

#include "runtime/base/memory.h"

/* One column's errors in one sequence of T rows. Each array is [T]. */
typedef struct {
    const double *error; /* NaN where it is not known */
    double *shift;       /* result: the expected error */
    double *share;       /* result: how much of an error's variance is left */
    double squares;      /* result: over `count`, it estimates that variance */
    long count;
} cof_error_series;

/* Takes each series as a level, plus an Ornstein-Uhlenbeck process, plus white noise. The D series
 * have their own scales, and share the rest, which is averaged over its posterior on a grid. */
cof_status cof_errors_smooth(cof_context *context, long T, const double *time, long D,
                             cof_error_series *series);

#endif
