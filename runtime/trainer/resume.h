/* A checkpoint is an ordinary fit of the best state so far, with the run's state in /checkpoint. */
#ifndef COF_TRAINER_RESUME_H
#define COF_TRAINER_RESUME_H

#include "runtime/train/facts.h"
#include "runtime/trainer/fitting.h"

/* Tells apart training tables that differ in any id, name or cell. */
cof_status cof_tables_fingerprint(cof_arena *arena, const cof_tables *tables, const char **text);

/* Fills an empty archive with the run's fit and, unless the run has ended, its state. */
cof_status cof_checkpoint_make(cof_run *run, const char *fingerprint, cof_archive *fit);

/* Adds the settings of an earlier fit, read from `path`, to the arguments. Fails if they, or the
 * model, contradict it. */
cof_status cof_checkpoint_adopt(cof_arena *arena, const cof_model *model, cof_archive *earlier,
                                const char *path, cof_arguments *arguments);

cof_status cof_checkpoint_check_data(cof_archive *earlier, const char *path,
                                     const char *fingerprint);

cof_status cof_checkpoint_restore(cof_archive *earlier, const char *path, cof_run *run);

#endif
