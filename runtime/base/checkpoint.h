/* Checkpoints. One function lists an object's state, and a checkpoint either saves or restores it,
 * so the two directions cannot disagree. */
#ifndef COF_BASE_CHECKPOINT_H
#define COF_BASE_CHECKPOINT_H

#include "runtime/base/archive.h"
#include "runtime/base/random.h"

typedef struct {
    cof_folder folder;
    bool restoring;
    cof_status *status; /* receives the first failure; later calls then do nothing */
} cof_checkpoint;

cof_checkpoint cof_checkpoint_within(const cof_checkpoint *parent, const char *name, long index);

void cof_keep(const cof_checkpoint *checkpoint, const char *name, long count, double *values);
/* The same for values [rows,width] of this rank's training rows. The first rank saves every
 * rank's, so any number of ranks can restore them. Without ranks, the values are lent to the
 * archive, which must be written or read before training goes on. */
void cof_keep_rows(const cof_checkpoint *checkpoint, const char *name, long rows, long width,
                   double *values);

void cof_keep_flag(const cof_checkpoint *checkpoint, const char *name, bool *flag);
void cof_keep_random(const cof_checkpoint *checkpoint, const char *name, cof_random *random);

/* A restored value outside 0 .. most is a fault, so it is safe to index with. */
void cof_keep_count(const cof_checkpoint *checkpoint, const char *name, long most, long *count);

#define COF_NO_LIMIT (1L << 52)

#endif
