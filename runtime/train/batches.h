/* Minibatches. An epoch takes every row once, in a fresh order of short runs of neighbours, which
 * are cheap to read from a file. */
#ifndef COF_TRAIN_BATCHES_H
#define COF_TRAIN_BATCHES_H

#include "runtime/data/subset.h"

#include <stdint.h>

typedef struct {
    const cof_data *data;
    long count;    /* in an epoch, the same on every rank */
    long run;      /* neighbours that stay together */
    long *order;   /* [N] of the rows; then scratch, for the order of the runs */
    long epoch;    /* that `order` is for */
    uint64_t seed; /* likewise */
} cof_batches;

/* For minibatches of about `rows` rows over all ranks; and the most that this rank then has in one.
 */
cof_status cof_batches_init(cof_batches *batches, cof_arena *arena, const cof_data *data,
                            long rows);
long cof_batch_rows(const cof_data *data, long rows);

/* The minibatch of a step, from 0, in `arena`. index [its rows] tells which they are. */
cof_status cof_batches_take(cof_batches *batches, cof_arena *arena, uint64_t seed, long step,
                            cof_data *rows, const long **index);

/* As cof_data_sample, with further rows wherever a view has few, or few in common with the others,
 * so that the sample shows what the view shares. Such rows are then more common than in the data.
 */
cof_status cof_batches_sample(cof_arena *arena, const cof_data *data, long most, cof_data *sample,
                              const long **index);

#endif
