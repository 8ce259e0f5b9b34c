/* The verb `fit`. */
#include "runtime/base/machine.h"
#include "runtime/data/blocks.h"
#include "runtime/data/covariance.h"
#include "runtime/data/subset.h"
#include "runtime/infer/batch.h"
#include "runtime/io/formats.h"
#include "runtime/io/store/store.h"
#include "runtime/io/stored.h"
#include "runtime/train/facts.h"
#include "runtime/trainer/command.h"
#include "runtime/trainer/interrupt.h"
#include "runtime/trainer/mark.h"
#include "runtime/trainer/outputs.h"
#include "runtime/trainer/partition.h"
#include "runtime/trainer/resume.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* By default checkpoints are this far apart, or further if they would take a twentieth of the
 * time. */
enum { CHECKPOINT_SECONDS = 30, CHECKPOINT_SPACING = 20 };

/* Minibatches are suggested for this many rows, where a pass over them takes this long. */
enum { MANY_ROWS = 20000 };
static const double SLOW_PASS = 0.1;

typedef struct {
    cof_command *command;
    const char *path;       /* of the finished fit */
    const char *checkpoint; /* `path` itself, unless that has something to keep meanwhile */
    const char *fingerprint;
    cof_coding coding;
    cof_data whole, data; /* all rows, and this rank's */
    double next_checkpoint;
    bool watched;   /* since the run began or resumed */
    double started; /* cof_clock() before the first step */
} training;

static void schedule_checkpoint(training *job, double cost)
{
    const double usual = fmax(CHECKPOINT_SECONDS, CHECKPOINT_SPACING * cost);
    job->next_checkpoint =
        cof_clock() + cof_argument_number(&job->command->arguments, "checkpoint", usual);
}

/* The rows that stood for a matrix are nobody's, so their latents go back to the prior. */
static cof_status forget_rows(const cof_model *model, cof_archive *archive)
{
    COF_SCRATCH(scratch, archive->context);
    cof_fit fit;
    COF_TRY(cof_fit_open(&scratch, model, archive, &fit));
    const long Q = model->dimension_count;
    double *mean = cof_doubles(&scratch, Q), *variance = cof_doubles(&scratch, fit.rows * Q);
    COF_TRY(cof_arena_status(&scratch));
    cof_fit_latent_moments(&fit, mean, variance);
    for (long i = Q; i < fit.rows * Q; i++) variance[i] = variance[i - Q];
    cof_latents_put(model, archive, fit.rows, NULL, variance);
    const cof_folder root = cof_root(archive);
    cof_save_number(&root, &COF_FROM_COVARIANCE, 1);
    return cof_archive_status(archive);
}

static cof_status write_fit(const training *job, cof_archive *fit, const char *path)
{
    const bool writes = cof_is_first_rank(fit->context);
    cof_status status = COF_OK;
    if (writes && cof_argument(&job->command->arguments, "covariance"))
        status = forget_rows(job->command->model, fit);
    if (writes && status == COF_OK) status = cof_store_write(fit, path);
    return cof_agree(fit->context, status);
}

/* A state that cannot be made a fit is passed over, for training may yet succeed. A file that
 * cannot be written ends the run now rather than hours later. */
static cof_status save_checkpoint(training *job, cof_run *run)
{
    const double began = cof_clock();
    COF_ARCHIVE(fit, run->context);
    if (cof_checkpoint_make(run, job->fingerprint, &fit) == COF_OK)
        COF_TRY(write_fit(job, &fit, job->checkpoint));
    else
        cof_warn(run->context, "a checkpoint was skipped: %s", run->context->error);
    schedule_checkpoint(job, cof_clock() - began);
    return COF_OK;
}

/* Judges the pace from the start to the third step. */
static void suggest_batches(training *job, const cof_run *run)
{
    if (run->start > 0 || run->settings.batch > 0 || run->data->total_rows < MANY_ROWS) return;
    if (run->progress.iterations == 0) job->started = cof_clock();
    if (run->progress.iterations != 3 || job->started == 0) return;
    const double seconds = (cof_clock() - job->started) / (double)run->progress.evaluations;
    if (seconds > SLOW_PASS && run->model->solver->for_batches && !cof_timed_latent(run->model))
        cof_note(run->context,
                 "each pass over the %ld rows takes %.2g s; --batch 2000 would be quicker",
                 run->data->total_rows, seconds);
}

/* A fit takes more memory to make than to train. Where that could run out, one is made of the
 * start, so that the run is refused now and not when it has ended. */
static cof_status rehearse_ending(cof_run *run)
{
    if (!cof_any_rank(run->context, 4 * cof_resident_bytes() > cof_memory_limit())) return COF_OK;
    COF_SCRATCH(margin, run->context); /* the last state was seen to take a tenth more */
    COF_NEW(&margin, char, (long)(cof_resident_bytes() / 6));
    COF_TRY(cof_agree(run->context, cof_arena_status(&margin)));
    COF_ARCHIVE(fit, run->context);
    const cof_status status = cof_fit_from_run(run, &fit);
    if (status == COF_OK || !strstr(run->context->error, "of memory")) return COF_OK;
    return COF_FAIL(run->context, "the fit could be trained but not saved: %s",
                    run->context->error);
}

static cof_status watch(void *closure, cof_run *run)
{
    training *job = closure;
    if (!job->watched) COF_TRY(rehearse_ending(run));
    job->watched = true;
    double wishes[] = {cof_interrupted(), cof_clock() >= job->next_checkpoint};
    cof_sum_ranks(run->context, 2, wishes);
    if (wishes[0] > 0) return COF_INTERRUPTED;
    cof_console_progress(job->command->console, run);
    suggest_batches(job, run);
    return wishes[1] > 0 ? save_checkpoint(job, run) : COF_OK;
}

static cof_status announce(const training *job, cof_archive *fit)
{
    const cof_model *model = job->command->model;
    cof_facts facts;
    COF_TRY(cof_facts_get(model, fit, &facts));
    if (facts.finished) COF_TRY(cof_fit_repeat_warnings(fit));
    const char *path = facts.finished ? job->path : job->checkpoint;
    cof_note_stored_rows(fit, path);
    const char *outcome = !facts.finished   ? "interrupted"
                          : facts.converged ? "converged"
                                            : "stopped";
    cof_note(fit->context, "%s after %ld evaluation%s, %.2f s: %s %.10g; saved in %s", outcome,
             facts.evaluations, facts.evaluations == 1 ? "" : "s",
             cof_clock() - job->command->started, cof_objective_name(model->objective),
             facts.objective, path);
    if (path != job->path && access(job->path, F_OK) == 0)
        cof_note(fit->context, "%s is kept until this fit has finished", job->path);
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
    COF_TRY(write_fit(job, &fit, outcome == COF_OK ? job->path : job->checkpoint));
    if (!cof_is_first_rank(run->context)) return outcome;
    if (outcome == COF_OK && job->checkpoint != job->path) cof_unlink_marked(job->checkpoint);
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
        COF_TRY(cof_checkpoint_restore(earlier, job->checkpoint, &run));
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

/* Counts that were left stored stay so, under minibatches, if they are large; otherwise they are
 * read. */
static cof_status choose_batches(cof_arena *arena, cof_tables *tables, cof_settings *settings)
{
    enum { MOST_CELLS = 1 << 25, BATCH = 1000, FEWEST_BATCHES = 10 }; /* 256 MiB */
    double cells = 0;
    for (const cof_table *table = tables->tables; table < tables->tables + tables->count; table++)
        if (table->stored) cells += (double)table->rows * (double)table->columns;
    if (cells > MOST_CELLS && tables->rows >= FEWEST_BATCHES * BATCH) {
        settings->batch = BATCH;
        cof_note(arena->context, "the counts are many, so they are read in minibatches of %d rows",
                 BATCH);
        return COF_OK;
    }
    for (cof_table *table = tables->tables; table < tables->tables + tables->count; table++) {
        if (!table->stored) continue;
        COF_TRY(cof_check_size(arena->context, table->source, (double)table->rows,
                               (double)table->columns, 1));
        const long *rows = cof_row_range(arena, 0, table->rows);
        double *values = cof_doubles(arena, table->rows * table->columns);
        COF_TRY(cof_arena_status(arena));
        COF_TRY(cof_stored_rows(arena->context, table, table->rows, rows, values));
        table->values = values;
        table->stored = NULL;
        table->picked = NULL;
    }
    return COF_OK;
}

/* `given` is the NAME=N of --covariance. */
static cof_status read_covariance(const cof_command *command, cof_sources *sources,
                                  const char *given, cof_tables *tables)
{
    const cof_model *model = command->model;
    cof_arena *arena = command->arena;
    bool by_moments = model->objective == COF_LOGLIK && model->slot_count == 1;
    for (long i = 0; i < model->node_count; i++)
        by_moments &= model->nodes[i].family->is_gaussian && model->nodes[i].map->turns;
    if (!by_moments)
        return COF_FAIL_USAGE(
            arena->context, "--covariance is for a maximum-likelihood model of one view and no "
                            "input, such as fa; divide a matrix among factors with VIEW[COLUMNS]");
    const char *name = model->slots->name, *count = strrchr(given, '=');
    char *end = NULL;
    const long N = count ? strtol(count + 1, &end, 10) : 0;
    if (N < 2 || N > COF_MAX_ROWS || *end || strlen(name) != (size_t)(count - given) ||
        strncmp(name, given, strlen(name)) != 0)
        return COF_FAIL_USAGE(
            arena->context,
            "--covariance takes the view's name and the number of rows behind its "
            "matrix, as in %s=145, not '%.60s'",
            name, given);
    cof_table *table = COF_NEW(arena, cof_table, 1);
    COF_TRY(cof_arena_status(arena));
    sources->of->may_stay = false;
    COF_TRY(cof_table_read(arena, sources->of, table));
    COF_TRY(cof_rows_of_covariance(arena, N, table));
    return cof_tables_join(arena, 1, table, tables);
}

static cof_status read_data(training *job, cof_settings *settings)
{
    const cof_model *model = job->command->model;
    cof_arena *arena = job->command->arena;
    cof_ranks *ranks = job->command->ranks;
    const bool streams = settings->batch > 0 && model->solver->for_batches;
    const bool may_stream = !streams && !ranks && model->solver->for_batches;
    cof_sources sources;
    cof_tables tables;
    COF_TRY(cof_command_sources(job->command, true, &sources));
    for (long s = 0; s < sources.count; s++) {
        sources.of[s].may_stay =
            (streams || ranks || (may_stream && cof_slot_holds_counts(&model->slots[s]))) &&
            !sources.of[s].missing && cof_slot_may_stay(&model->slots[s]);
        if (ranks && strcmp(sources.of[s].path, "-") == 0)
            return COF_FAIL_USAGE(arena->context, "every rank reads the tables itself, so none can "
                                                  "come from standard input; name a file");
    }
    const char *matrix = cof_argument(&job->command->arguments, "covariance");
    COF_TRY(cof_agree(arena->context, matrix
                                          ? read_covariance(job->command, &sources, matrix, &tables)
                                          : cof_tables_read(arena, &sources, &tables)));
    if (may_stream) COF_TRY(choose_batches(arena, &tables, settings));
    COF_TRY(cof_tables_fingerprint(arena, &tables, &job->fingerprint));
    COF_TRY(cof_coding_learn(arena, model->slot_count, model->slots, &tables, &job->coding));
    COF_TRY(cof_data_code(arena, &job->coding, &tables, true, &job->whole));
    job->data = job->whole;
    if (!ranks) return COF_OK;
    COF_TRY(cof_partition_rows(arena, model, &job->whole, ranks));
    COF_TRY(cof_data_share(arena, &job->whole, ranks->rows, ranks->row, streams, &job->data));
    job->data.whole = ranks->rank == 0 ? &job->whole : NULL;
    return COF_OK;
}

static bool may_take_checkpoints(const char *path)
{
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size == 0) return true;
    cof_context silent = {0};
    COF_ARCHIVE(fit, &silent);
    return cof_store_read(path, &fit) == COF_OK && cof_is_checkpoint(&fit);
}

/* A finished fit stays until its successor has finished, whose checkpoints go beside it. */
static cof_status place_checkpoints(training *job)
{
    cof_context *context = job->command->context;
    const char *beside = cof_format(job->command->arena, "%s.unfinished", job->path);
    COF_TRY(cof_arena_status(job->command->arena));
    job->checkpoint = job->path;
    if (access(beside, F_OK) != 0 && may_take_checkpoints(job->path)) return COF_OK;
    job->checkpoint = beside;
    return cof_outputs_add(context, beside, "fit");
}

/* A run that was killed before its first checkpoint left no file, and simply begins again.
 * `path` receives the file that was read. */
static cof_status read_earlier(const training *job, cof_archive *earlier, const char **path)
{
    cof_command *command = job->command;
    if (!cof_argument(&command->arguments, "resume")) return COF_OK;
    *path = access(job->checkpoint, F_OK) == 0 ? job->checkpoint : job->path;
    if (access(*path, F_OK) != 0) {
        cof_note(command->context, "there is no %s to resume, so training begins", *path);
        return COF_OK;
    }
    COF_TRY(cof_store_read(*path, earlier));
    return cof_checkpoint_adopt(command->arena, command->model, earlier, *path,
                                &command->arguments);
}

cof_status cof_command_fit(cof_command *command)
{
    training job = {.command = command, .path = cof_argument(&command->arguments, "output")};
    if (strcmp(job.path, "-") == 0)
        return COF_FAIL_USAGE(command->context, "a fit cannot go to standard output; name a file");
    const bool writes = cof_is_first_rank(command->context);
    COF_TRY(cof_agree(command->context,
                      writes ? cof_store_check_writable(command->context, job.path) : COF_OK));
    COF_TRY(place_checkpoints(&job));
    COF_ARCHIVE(earlier, command->context);
    const char *resumed = NULL;
    cof_settings settings;
    COF_TRY(read_earlier(&job, &earlier, &resumed));
    COF_TRY(cof_arguments_from_model(command->arena, command->model, &command->arguments));
    cof_command_set_threads(command);
    COF_TRY(cof_settings_read(command->arena, command->model, &command->arguments, &settings));
    COF_TRY(read_data(&job, &settings));
    if (!earlier.entries) return train(&job, &settings, &earlier);

    cof_facts facts;
    COF_TRY(cof_checkpoint_check_data(&earlier, resumed, job.fingerprint));
    COF_TRY(cof_facts_get(command->model, &earlier, &facts));
    if (!facts.finished) return train(&job, &settings, &earlier);
    cof_note(command->context, "%s has finished already, and is left as it is", resumed);
    return COF_OK;
}
