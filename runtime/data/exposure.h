/* A row's exposure multiplies the rates of its counts. It is held as an offset: the logarithm of
 * its ratio to the mean exposure in training. */
#ifndef COF_DATA_EXPOSURE_H
#define COF_DATA_EXPOSURE_H

#include "runtime/data/data.h"

/* Sets the offsets of a cut's block of N rows, if its exposure is the total. */
cof_status cof_block_expose(cof_arena *arena, const cof_slot_coding *coding, const cof_cut *cut,
                            const cof_layout *layout, long N, cof_block *block);

#endif
