/* The delta method, through all that stands between a solver's parameters and what a fit shows,
 * rotation included. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/train/marginal/statistics.h"

#include <math.h>

static const double OPEN_SLOPE = 1e-2; /* along a direction that the data leave open */

/* slope [size] of all that is shown, along v [count] in pivot order. Where two factors change
 * places or one its sign, a side jumps, and the other serves alone. */
static cof_status follow(const cof_delta *self, const long *order, const double *v, double *x,
                         double *slope)
{
    const double step = self->step / sqrt(cof_dot(self->count, v, v));
    const double *at = self->shown, *above = self->moved;
    for (int side = -1; side <= 1; side += 2) {
        for (long i = 0; i < self->count; i++) {
            const long c = self->index ? self->index[order[i]] : order[i];
            x[c] = self->x[c] + side * step * v[i] * self->scale[c];
        }
        COF_TRY(self->show(self->closure, x));
        if (side < 0) cof_copy(self->size, self->moved, slope);
    }
    double down = 0, up = 0;
    for (long i = 0; i < self->size; i++) {
        down = fmax(down, fabs(at[i] - slope[i]));
        up = fmax(up, fabs(above[i] - at[i]));
    }
    const double share = down > 2 * up + 1e-3 ? 0 : up > 2 * down + 1e-3 ? 1 : 0.5;
    for (long i = 0; i < self->size; i++)
        slope[i] = (share * (at[i] - slope[i]) + (1 - share) * (above[i] - at[i])) / step;
    return COF_OK;
}

/* Completed by an identity, the pivoted factor is [L1 0; L2 I]. The first `rank` rows of its
 * inverse are a square root of the covariance, and the others span the directions that the data
 * leave open. */
cof_status cof_delta_errors(cof_context *context, const cof_delta *self, double *errors)
{
    const long p = self->count, size = self->size;
    COF_SCRATCH(scratch, context);
    long *order = COF_NEW(&scratch, long, p), rank = 0;
    double *x = cof_copy_doubles(&scratch, self->x, self->n), *slope = cof_doubles(&scratch, size);
    double *L = self->information;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_pivoted_cholesky(context, p, L, self->null_pivot, order, &rank));
    rank = cof_min(rank, self->most_rank);
    for (long i = 0; i < p; i++)
        for (long j = cof_min(i + 1, rank); j < p; j++) L[i * p + j] = i == j;
    cof_lower_inverse(p, L);
    cof_fill(size, 0, errors);
    for (long j = 0; j < p; j++) {
        const double *v = L + j * p, length = sqrt(cof_dot(p, v, v));
        COF_TRY(follow(self, order, v, x, slope));
        for (long i = 0; i < size; i++)
            if (j < rank)
                errors[i] += cof_square(slope[i]);
            else if (fabs(slope[i]) > (OPEN_SLOPE * sqrt(errors[i]) + 1e-7) * length)
                errors[i] = NAN;
    }
    for (long i = 0; i < size; i++) errors[i] = sqrt(errors[i]);
    return COF_OK;
}
