#include "runtime/data/exposure.h"

#include <math.h>

/* A row's total is held against the means of the columns that it has, so gaps do not shrink it.
 * Half a count on both sides gives a row of zeros a small exposure, and an empty row the mean. */
cof_status cof_block_expose(cof_arena *arena, const cof_slot_coding *coding, const cof_cut *cut,
                            const cof_layout *layout, long N, cof_block *block)
{
    if (cut->exposure != COF_EXPOSURE_TOTAL) return COF_OK;
    const long D = layout->width;
    double *offsets = cof_doubles(arena, N);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) {
        const double *y = block->values + n * D;
        double total = 0.5, usual = 0.5;
        for (long d = 0; d < D; d++)
            if (!isnan(y[d])) total += y[d], usual += coding->mean[layout->column[d]];
        offsets[n] = log(total / usual);
    }
    block->offsets = offsets;
    return COF_OK;
}
