/* The guard of a command's outputs, which are the options that say what they write.
 *
 * An input is never replaced. Without --force, nor is any other file but an unchanged output of the
 * same kind (mark.h). That is checked before the work, and again as each file is written. */
#ifndef COF_TRAINER_OUTPUTS_H
#define COF_TRAINER_OUTPUTS_H

#include "runtime/model/model.h"
#include "runtime/trainer/options.h"

/* Checks every output that can be foreseen, and sets the guard of the arena's context. The operands
 * are the inputs. `model` names the tables of a folder, and may be NULL if the verb writes none. */
cof_status cof_outputs_guard(cof_arena *arena, const cof_arguments *arguments,
                             const cof_model *model);

/* Checks and guards one more output. */
cof_status cof_outputs_add(cof_context *context, const char *path, const char *kind);

/* For a folder whose files are known only to `write`. That is rehearsed, so that all are checked
 * before any is written. Unchanged files of the same kind that it does not write are removed. */
cof_status cof_outputs_renew(cof_context *context, const char *folder,
                             cof_status (*write)(const void *closure), const void *closure);

#endif
