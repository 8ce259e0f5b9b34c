/* From tables to a complete fit in memory. */
#ifndef COF_TRAINER_FITTING_H
#define COF_TRAINER_FITTING_H

#include "runtime/model/fit.h"
#include "runtime/report/report.h"
#include "runtime/train/run.h"
#include "runtime/trainer/options.h"

enum { COF_DEFAULT_SEED = 1 };

/* Adds those options of the model's train(...) that the verb takes and that were not given. */
cof_status cof_arguments_from_model(cof_arena *arena, const cof_model *model,
                                    cof_arguments *arguments);

/* The settings that `arguments` give, then those of the model's train(...), then the defaults.
 * `arguments` may be NULL. */
cof_status cof_settings_read(cof_arena *arena, const cof_model *model,
                             const cof_arguments *arguments, cof_settings *settings);

/* Fills an empty archive with a calibrated fit and its summary. The tables are named after the
 * model's slots, and are left unchanged. */
cof_status cof_fit_tables(const cof_model *model, const cof_tables *tables,
                          const cof_settings *settings, cof_archive *fit);

/* Fills an empty archive from the best state of a run, ended or not. */
cof_status cof_fit_from_run(cof_run *run, cof_archive *fit);

/* Says which training rows the fit holds verbatim: whoever shares the file shares those. */
void cof_note_stored_rows(const cof_archive *fit, const char *path);

/* Fails unless the archive is a fit of this very model. `name` is the file's, for the message. */
cof_status cof_fit_check_model(const cof_model *model, cof_archive *fit, const char *name);

/* Reads a fit file of this model into an empty archive, and opens it. */
cof_status cof_fit_load(cof_arena *arena, const cof_model *model, const char *path,
                        cof_archive *archive, cof_fit *fit);

/* The slot of a view, or of the input of `factorise`. The failure lists those there are. */
cof_status cof_find_target(cof_context *context, const cof_model *model, const char *name,
                           long *slot);
/* Each setting is a field there, under its option's name. One left to the solver is absent. */
cof_folder cof_settings_folder(cof_archive *fit);

#endif
