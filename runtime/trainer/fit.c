/* The verb `fit`. */
#include "runtime/store/store.h"
#include "runtime/train/facts.h"
#include "runtime/trainer/checkpoint.h"
#include "runtime/trainer/command.h"
#include "runtime/trainer/interrupt.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

/* By default checkpoints are this far apart, or further if they would take a twentieth of the
 * time. */
enum { CHECKPOINT_SECONDS = 30, CHECKPOINT_SPACING = 20 };

typedef struct {
    cof_command *command;
    const char *path; /* of the fit */
    const char *fingerprint;
    cof_coding coding;
    cof_data data;
    double next_checkpoint;
} training;

static void schedule_checkpoint(training *job, double cost)
{
    const double usual = fmax(CHECKPOINT_SECONDS, CHECKPOINT_SPACING * cost);
    job->next_checkpoint =
        cof_clock() + cof_argument_number(&job->command->arguments, "checkpoint", usual);
}

/* A state that cannot be made a fit is passed over, for training may yet succeed. A file that
 * cannot be written ends the run now rather than hours later. */
static cof_status save_checkpoint(training *job, cof_run *run)
{
    const double began = cof_clock();
    COF_ARCHIVE(fit, run->context);
    if (cof_checkpoint_make(run, job->fingerprint, &fit) == COF_OK)
        COF_TRY(cof_store_write(&fit, job->path));
    else
        cof_warn(run->context, "a checkpoint was skipped: %s", run->context->error);
    schedule_checkpoint(job, cof_clock() - began);
    return COF_OK;
}

static cof_status watch(void *closure, cof_run *run)
{
    training *job = closure;
    if (cof_interrupted()) return COF_INTERRUPTED;
    cof_console_progress(job->command->console, run);
    return cof_clock() < job->next_checkpoint ? COF_OK : save_checkpoint(job, run);
}

static cof_status announce(const training *job, cof_archive *fit)
{
    const cof_model *model = job->command->model;
    cof_facts facts;
    COF_TRY(cof_facts_get(model, fit, &facts));
    if (facts.finished) COF_TRY(cof_fit_repeat_warnings(fit));
    const char *outcome = !facts.finished   ? "interrupted"
                          : facts.converged ? "converged"
                                            : "stopped";
    cof_note(fit->context, "%s after %ld evaluation%s, %.2f s: %s %.10g; saved in %s", outcome,
             facts.evaluations, facts.evaluations == 1 ? "" : "s",
             cof_clock() - job->command->started, cof_objective_name(model->objective),
             facts.objective, job->path);
    if (!facts.finished)
        cof_note(fit->context, "the fit can be used as it is; add --resume to continue it");
    return COF_OK;
}

static cof_status train_and_save(training *job, cof_run *run)
{
    schedule_checkpoint(job, 0);
    const cof_status outcome = cof_run_continue(run, watch, job);
    if (outcome != COF_OK && outcome != COF_INTERRUPTED) return outcome;
    cof_console_activity(job->command->console,
                         outcome == COF_OK ? "measuring relevance and calibrating" : "saving");
    COF_ARCHIVE(fit, run->context);
    COF_TRY(cof_checkpoint_make(run, job->fingerprint, &fit));
    COF_TRY(cof_store_write(&fit, job->path));
    COF_TRY(announce(job, &fit));
    return outcome;
}

/* `earlier` is empty unless the run resumes from it. */
static cof_status train(training *job, const cof_settings *settings, cof_archive *earlier)
{
    cof_command *command = job->command;
    COF_RUN(run);
    COF_TRY(cof_run_create(command->arena, command->model, &job->data, settings, &run));
    run.origin = command->started;
    const cof_folder heard = cof_root(&command->console->heard), history = cof_root(&run.history);
    cof_copy_folder(&heard, &history); /* the fit keeps the warnings about its data */
    if (earlier->entries) {
        COF_TRY(cof_checkpoint_restore(earlier, job->path, &run));
        cof_archive_free(earlier);
        cof_note(command->context, "resuming at iteration %ld of start %ld",
                 run.progress.iterations, run.start + 1);
    }
    cof_interrupts interrupts;
    cof_interrupts_catch(&interrupts);
    const cof_status status = train_and_save(job, &run);
    cof_interrupts_release(&interrupts);
    return status;
}

static cof_status read_data(training *job)
{
    const cof_model *model = job->command->model;
    cof_arena *arena = job->command->arena;
    cof_sources sources;
    cof_tables tables;
    COF_TRY(cof_command_sources(job->command, true, &sources));
    COF_TRY(cof_tables_read(arena, &sources, &tables));
    job->fingerprint = cof_tables_fingerprint(arena, &tables);
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_coding_learn(arena, model->slot_count, model->slots, &tables, &job->coding));
    return cof_data_code(arena, &job->coding, &tables, true, &job->data);
}

/* A run that was killed before its first checkpoint left no file, and simply begins again. */
static cof_status read_earlier(const training *job, cof_archive *earlier)
{
    cof_command *command = job->command;
    if (!cof_argument(&command->arguments, "resume")) return COF_OK;
    if (access(job->path, F_OK) != 0) {
        cof_note(command->context, "there is no %s to resume, so training begins", job->path);
        return COF_OK;
    }
    COF_TRY(cof_store_read(job->path, earlier));
    return cof_checkpoint_adopt(command->arena, command->model, earlier, job->path,
                                &command->arguments);
}

cof_status cof_command_fit(cof_command *command)
{
    training job = {.command = command, .path = cof_argument(&command->arguments, "output")};
    if (strcmp(job.path, "-") == 0)
        return COF_FAIL_USAGE(command->context, "a fit cannot go to standard output; name a file");
    COF_TRY(cof_store_check_writable(command->context, job.path));
    COF_ARCHIVE(earlier, command->context);
    cof_settings settings;
    COF_TRY(read_earlier(&job, &earlier));
    COF_TRY(cof_arguments_from_model(command->arena, command->model, &command->arguments));
    cof_command_set_threads(command);
    COF_TRY(cof_settings_read(command->arena, command->model, &command->arguments, &settings));
    COF_TRY(read_data(&job));
    if (!earlier.entries) return train(&job, &settings, &earlier);

    cof_facts facts;
    COF_TRY(cof_checkpoint_check_data(&earlier, job.path, job.fingerprint));
    COF_TRY(cof_facts_get(command->model, &earlier, &facts));
    if (!facts.finished) return train(&job, &settings, &earlier);
    cof_note(command->context, "%s has finished already, and is left as it is", job.path);
    return COF_OK;
}
