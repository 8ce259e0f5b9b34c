/* The leading principal components of a matrix, for starting values. */
#ifndef COF_BASE_PRINCIPAL_H
#define COF_BASE_PRINCIPAL_H

#include "runtime/base/moments.h"

typedef struct {
    long count;
    double *vectors; /* [count,D] of unit length */
    double *values;  /* [count] largest first */
} cof_axes;

/* The leading eigenvectors of Y'Y, exactly, for this rank's rows Y [N,D]: those wanted, less any
 * that are lost in rounding. */
cof_status cof_leading_axes(cof_arena *arena, long N, long D, const double *Y, long wanted,
                            cof_axes *axes);

typedef struct {
    long count;       /* those asked for, or fewer if the rank is lower */
    double *scores;   /* [N,count] uncorrelated, with mean square 1 */
    double *variance; /* [count] along each, largest first */
    double total;     /* the sum of all columns' mean squares */
} cof_components;

/* Y [N,D] is centred and has no gaps. Exact when its smaller side is short; otherwise from a few
 * rounds of subspace iteration. Y holds this rank's rows. */
cof_status cof_principal(cof_arena *arena, long N, long D, const double *Y, long wanted,
                         cof_components *components);

/* Replaces the components by those of themselves and, with as much variance again, of Gaussian
 * bumps around evenly spaced rows. A regression on these can follow a curved map. */
cof_status cof_bent_components(cof_arena *arena, long N, long landmarks, long wanted,
                               cof_components *components);

#endif
