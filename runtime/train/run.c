#include "runtime/train/run.h"

#include "runtime/base/ranks.h"
#include "runtime/base/vector.h"
#include "runtime/model/resize.h"
#include "runtime/train/dominance.h"
#include "runtime/train/factors/factors.h"
#include "runtime/train/facts.h"

#include <malloc.h>
#include <math.h>

COF_FIELD(START_MEAN, "mean", {COF_BY_ITEM, COF_BY_DIMENSION}); /* in the history; all rows */

enum {
    TRACE_ROWS = 4096, /* a full trace keeps every other row */
    MOMENT_COPIES = 4  /* of [N,Q] arrays: the means and variances in a fit, and in its file */
};

/* A later start must win by this share of the objective, so that rounding does not choose. */
static const double WINNING_MARGIN = 1e-10;

double cof_run_reported(const cof_run *run, double objective)
{
    const double value = objective + cof_data_log_jacobian(run->data);
    return run->model->objective == COF_LOSS ? -value : value;
}

long cof_run_limit(const cof_run *run)
{
    return run->settings.iterations > 0 ? run->settings.iterations : run->progress.limit;
}

cof_status cof_run_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                          const cof_settings *settings, cof_run *run)
{
    cof_context *context = arena->context;
    *run = (cof_run){.context = context,
                     .model = model,
                     .data = data,
                     .kind = settings->batch > 0 && model->solver->for_batches
                                 ? model->solver->for_batches
                                 : model->solver,
                     .settings = *settings,
                     .origin = cof_clock(),
                     .best_start = COF_NONE,
                     .solver_memory.context = context,
                     .best.context = context,
                     .history.context = context,
                     .peak = -INFINITY,
                     .trace_stride = 1};
    const long restarts = run->settings.restarts = cof_max(settings->restarts, 1);
    if (restarts > COF_MOST_RESTARTS)
        return COF_FAIL_USAGE(context, "at most %d restarts are allowed", COF_MOST_RESTARTS);
    const double moments = (double)data->rows * (double)model->dimension_count * sizeof(double);
    COF_TRY(cof_memory_check(context, moments * (double)(MOMENT_COPIES + restarts - 1),
                             "fitting %ld latent dimensions to %ld rows", model->dimension_count,
                             data->rows));
    run->objectives = cof_doubles(arena, restarts);
    run->trace = cof_doubles(arena, TRACE_ROWS * 3);
    COF_TRY(cof_arena_status(arena));
    cof_fill(restarts, NAN, run->objectives);
    return run->kind->create(&run->solver_memory, model, data, &run->settings, &run->solver);
}

void cof_run_free(cof_run *run)
{
    cof_arena_free(&run->solver_memory);
    cof_archive_free(&run->best);
    cof_archive_free(&run->history);
}

static void trace_row(const cof_run *run, double objective, double *row)
{
    row[0] = cof_clock() - run->origin;
    row[1] = (double)(run->evaluations + run->progress.evaluations);
    row[2] = cof_run_reported(run, objective);
}

static void extend_trace(cof_run *run)
{
    run->peak = fmax(run->peak, run->progress.objective);
    if (run->progress.iterations % run->trace_stride != 0) return;
    if (run->trace_rows == TRACE_ROWS) {
        run->trace_rows /= 2;
        run->trace_stride *= 2;
        for (long t = 1; t < run->trace_rows; t++)
            cof_copy(3, run->trace + 6 * t, run->trace + 3 * t);
    }
    trace_row(run, run->peak, run->trace + 3 * run->trace_rows++);
}

/* Makes the start, or takes one step from it. */
static cof_status move(cof_run *run, bool is_start)
{
    const cof_solver *solver = run->kind;
    if (is_start) {
        cof_random random = cof_random_seeded(run->settings.seed, (uint64_t)run->start);
        COF_TRY(solver->start(run->solver, run->start, &random, &run->progress));
        malloc_trim(0); /* the start's scratch would otherwise stay with the process */
    } else {
        COF_TRY(solver->step(run->solver, &run->progress));
        run->progress.iterations++;
    }
    if (!isfinite(run->progress.objective))
        return COF_FAIL_NUMERIC(run->context, "the objective overflowed");
    extend_trace(run);
    return COF_OK;
}

static cof_status check_latents(const cof_run *run, const cof_model *model, cof_archive *fit)
{
    for (long i = 0; i < model->latent_count; i++) {
        const cof_latent *latent = &model->latents[i];
        cof_folder folder = cof_latent_folder(latent, fit);
        folder.size[COF_BY_ROW] = run->data->rows;
        const double *values = NULL;
        if (cof_load(&folder, &COF_LATENT_MEAN, &values) != COF_OK ||
            cof_load(&folder, &COF_LATENT_VARIANCE, &values) != COF_OK)
            return COF_FAIL_NUMERIC(run->context, "the latent '%s' overflowed", latent->name);
    }
    return COF_OK;
}

static void put_ids(const cof_data *data, cof_archive *fit)
{
    cof_folder root = cof_root(fit);
    root.size[COF_BY_ROW] = data->rows;
    cof_save_texts(&root, &COF_ROW_IDS, data->ids);
}

/* Replaces `fit` by the solver's present state. `progress` receives the refined objective. */
static cof_status publish_state(cof_run *run, bool final, cof_progress *progress, cof_archive *fit)
{
    cof_archive_free(fit);
    put_ids(run->data, fit);
    *progress = run->progress;
    COF_TRY(run->kind->publish(run->solver, final, progress, fit));
    COF_TRY(cof_archive_status(fit));
    if (!isfinite(progress->objective))
        return COF_FAIL_NUMERIC(run->context, "the objective overflowed");
    COF_SCRATCH(scratch, run->context);
    const cof_model *model = NULL;
    COF_TRY(cof_model_as_fitted(&scratch, run->model, fit, &model));
    COF_TRY(cof_agree(run->context, check_latents(run, model, fit)));
    COF_TRY(cof_factors_arrange(model, run->data->coding, run->settings.rotation, fit));
    if (run->data->whole) put_ids(run->data->whole, fit);
    return cof_archive_gather(fit);
}

static bool beats_best(const cof_run *run, double objective)
{
    const double best = run->best_progress.objective;
    return run->best_start == COF_NONE || objective > best + WINNING_MARGIN * fabs(best);
}

static cof_folder history_of_start(cof_run *run, long start)
{
    const cof_folder history = cof_root(&run->history);
    return cof_subfolder(&history, "start_%ld", start + 1);
}

/* Keeps the start's latent means, to compare the starts by. */
static cof_status remember_means(cof_run *run, cof_archive *published)
{
    COF_SCRATCH(scratch, run->context);
    long N = 0;
    const double *mean = NULL, *variance = NULL;
    const cof_model *model = NULL;
    COF_TRY(cof_model_as_fitted(&scratch, run->model, published, &model));
    COF_TRY(cof_latents_get(model, &scratch, published, &N, &mean, &variance));
    cof_folder folder = history_of_start(run, run->start);
    folder.size[COF_BY_ITEM] = N;
    folder.size[COF_BY_DIMENSION] = model->dimension_count;
    cof_save(&folder, &START_MEAN, mean);
    return cof_archive_status(&run->history);
}

/* A start's latent means as [N,Q]. One that grew to another size is cut short, or padded with 0. */
static cof_status recall_means(cof_run *run, cof_arena *arena, long start, long Q,
                               const double **mean)
{
    const long N = run->data->total_rows;
    cof_folder folder = history_of_start(run, start);
    const cof_entry *held = cof_held(&folder, &START_MEAN);
    const long width = held ? held->shape.size[1] : 0;
    folder.size[COF_BY_ITEM] = N;
    folder.size[COF_BY_DIMENSION] = width;
    COF_TRY(cof_load(&folder, &START_MEAN, mean));
    if (width == Q) return COF_OK;
    double *resized = cof_doubles(arena, N * Q);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < N; n++) cof_copy(cof_min(Q, width), *mean + n * width, resized + n * Q);
    *mean = resized;
    return COF_OK;
}

static cof_status put_stability(cof_run *run, cof_archive *fit)
{
    COF_SCRATCH(scratch, run->context);
    const double **others = COF_NEW(&scratch, const double *, run->settings.restarts);
    COF_TRY(cof_arena_status(&scratch));
    const cof_model *model = NULL;
    COF_TRY(cof_model_as_fitted(&scratch, run->model, fit, &model));
    long count = 0;
    for (long start = 0; start < run->settings.restarts; start++) {
        if (start == run->best_start || isnan(run->objectives[start])) continue;
        COF_TRY(recall_means(run, &scratch, start, model->dimension_count, &others[count++]));
    }
    return count > 0 ? cof_factors_stability(model, count, others, fit) : COF_OK;
}

/* Only a start that wins pays for the final statistics. */
static cof_status conclude_start(cof_run *run)
{
    COF_ARCHIVE(published, run->context);
    cof_progress progress;
    const bool is_first = run->best_start == COF_NONE;
    COF_TRY(publish_state(run, is_first, &progress, &published));
    if (run->settings.restarts > 1 && cof_is_first_rank(run->context))
        COF_TRY(remember_means(run, &published));
    if (beats_best(run, progress.objective)) {
        if (!is_first) COF_TRY(publish_state(run, true, &progress, &published));
        const cof_archive beaten = run->best;
        run->best = published;
        published = beaten;
        run->best_progress = progress;
        run->best_start = run->start;
    }
    run->objectives[run->start] = cof_run_reported(run, progress.objective);
    return COF_OK;
}

/* What the start reached before it failed is in no fit, so the trace forgets it. */
static void abandon_start(cof_run *run)
{
    if (run->best_start == COF_NONE) run->trace_rows = 0;
    run->peak = run->best_start == COF_NONE ? -INFINITY : run->best_progress.objective;
    const double best = cof_run_reported(run, run->peak);
    for (double *value = run->trace + 2; value < run->trace + 3 * run->trace_rows; value += 3)
        *value = run->model->objective == COF_LOSS ? fmax(*value, best) : fmin(*value, best);

    COF_FIT_WARN(&run->history, "start %ld of %ld failed and was left out: %s", run->start + 1,
                 run->settings.restarts, run->context->error);
}

/* One move. When a start ends, goes on until another is in progress or none is left. */
static cof_status advance(cof_run *run)
{
    bool is_start = !run->begun;
    run->begun = true;
    for (; !cof_run_ended(run); run->start++, is_start = true) {
        cof_status status = move(run, is_start);
        if (status == COF_OK) {
            if (!run->progress.converged && run->progress.iterations < cof_run_limit(run)) break;
            status = conclude_start(run);
        }
        if (status == COF_NUMERIC)
            abandon_start(run);
        else
            COF_TRY(status);
        run->evaluations += run->progress.evaluations;
        run->iterations += run->progress.iterations;
        run->progress = (cof_progress){0};
    }
    return cof_archive_status(&run->history);
}

cof_status cof_run_continue(cof_run *run, cof_watcher *watch, void *closure)
{
    while (!cof_run_ended(run)) {
        COF_TRY(advance(run));
        if (watch && !cof_run_ended(run)) COF_TRY(watch(closure, run));
    }
    if (run->best_start != COF_NONE) return COF_OK;
    if (run->settings.restarts == 1)
        return COF_FAIL(run->context, "training failed: %s; try --restarts 5, or a smaller model",
                        run->context->error);
    return COF_FAIL(run->context, "training failed from all %ld starts, the last because %s",
                    run->settings.restarts, run->context->error);
}

static void put_trace(const cof_run *run, double objective, cof_archive *fit)
{
    cof_folder root = cof_root(fit);
    root.size[COF_BY_ITEM] = run->trace_rows + 1;
    root.size[COF_BY_OUTPUT] = 3;
    double *trace = cof_save_zeros(&root, &COF_TRACE);
    if (!trace) return;
    cof_copy(3 * run->trace_rows, run->trace, trace);
    trace_row(run, fmax(run->peak, objective), trace + 3 * run->trace_rows);
}

static void put_warnings(cof_run *run, const cof_progress *progress, cof_archive *fit)
{
    const cof_folder history = cof_root(&run->history);
    const cof_entry *failures = cof_held(&history, &COF_WARNINGS);
    for (long i = 0; failures && failures->texts && i < cof_shape_count(failures->shape); i++)
        COF_FIT_WARN(fit, "%s", failures->texts[i]);
    if (!cof_run_ended(run))
        COF_FIT_WARN(fit, "training has not finished; fit again with --resume to continue it");
    else if (!progress->converged)
        COF_FIT_WARN(fit,
                     "training stopped at its limit of %ld iteration%s before it had converged; "
                     "raise --iterations",
                     progress->iterations, progress->iterations == 1 ? "" : "s");
}

static cof_status publish_start(cof_run *run, long start, const cof_progress *progress,
                                cof_archive *published, cof_archive *fit)
{
    const cof_folder root = cof_root(fit), from = cof_root(published);
    cof_coding_save(run->data->coding, fit);
    cof_copy_folder(&from, &root);
    put_trace(run, progress->objective, fit);
    if (cof_run_ended(run)) COF_TRY(cof_warn_of_dominance(run->model, run->data, fit));
    put_warnings(run, progress, fit);

    COF_SCRATCH(scratch, run->context);
    cof_facts facts = {.objective = cof_run_reported(run, progress->objective),
                       .evaluations = run->evaluations + run->progress.evaluations,
                       .iterations = run->iterations + run->progress.iterations,
                       .seconds = cof_clock() - run->origin,
                       .converged = progress->converged,
                       .finished = cof_run_ended(run),
                       .restarts = run->settings.restarts,
                       .best_start = start + 1,
                       .objectives = run->objectives};
    COF_TRY(cof_facts_count_rows(&scratch, run->data, &facts));
    cof_facts_put(run->model, &facts, fit);
    if (cof_run_ended(run) && cof_is_first_rank(run->context)) COF_TRY(put_stability(run, fit));
    return cof_archive_status(fit);
}

cof_status cof_run_publish(cof_run *run, cof_archive *fit)
{
    if (!cof_run_ended(run) && beats_best(run, run->progress.objective)) {
        COF_ARCHIVE(published, run->context);
        cof_progress progress;
        const cof_status status = publish_state(run, false, &progress, &published);
        if (status == COF_OK) return publish_start(run, run->start, &progress, &published, fit);
        if (status != COF_NUMERIC || run->best_start == COF_NONE) return status;
    }
    return publish_start(run, run->best_start, &run->best_progress, &run->best, fit);
}

static void keep_progress(const cof_checkpoint *parent, long index, cof_progress *progress)
{
    const cof_checkpoint checkpoint = cof_checkpoint_within(parent, "progress", index);
    cof_keep(&checkpoint, "objective", 1, &progress->objective);
    cof_keep_count(&checkpoint, "evaluations", COF_NO_LIMIT, &progress->evaluations);
    cof_keep_count(&checkpoint, "iterations", COF_NO_LIMIT, &progress->iterations);
    cof_keep_count(&checkpoint, "limit", COF_NO_LIMIT, &progress->limit);
    cof_keep_flag(&checkpoint, "converged", &progress->converged);
}

static void keep_archive(const cof_checkpoint *checkpoint, const char *name, cof_archive *archive)
{
    if (*checkpoint->status != COF_OK) return;
    const cof_folder saved = cof_subfolder(&checkpoint->folder, "%s", name),
                     live = cof_root(archive);
    const cof_folder *to = checkpoint->restoring ? &live : &saved;
    cof_copy_folder(checkpoint->restoring ? &saved : &live, to);
    *checkpoint->status = cof_archive_status(to->archive);
}

void cof_run_keep(cof_run *run, const cof_checkpoint *checkpoint)
{
    double seconds = cof_clock() - run->origin;
    long best_number = run->best_start + 1, stride_gap = run->trace_stride - 1;
    cof_keep(checkpoint, "seconds", 1, &seconds);
    cof_keep_count(checkpoint, "start", run->settings.restarts - 1, &run->start);
    cof_keep_count(checkpoint, "best_start", run->start, &best_number);
    cof_keep_count(checkpoint, "evaluations", COF_NO_LIMIT, &run->evaluations);
    cof_keep_count(checkpoint, "iterations", COF_NO_LIMIT, &run->iterations);
    cof_keep(checkpoint, "objectives", run->settings.restarts, run->objectives);
    keep_progress(checkpoint, 0, &run->progress);
    keep_progress(checkpoint, 1, &run->best_progress);
    if (cof_is_first_rank(run->context)) keep_archive(checkpoint, "best", &run->best);
    keep_archive(checkpoint, "history", &run->history);
    cof_keep(checkpoint, "peak", 1, &run->peak);
    cof_keep_count(checkpoint, "trace_gap", COF_NO_LIMIT, &stride_gap);
    cof_keep_count(checkpoint, "trace_rows", TRACE_ROWS, &run->trace_rows);
    cof_keep(checkpoint, "trace", 3 * run->trace_rows, run->trace);
    if (*checkpoint->status != COF_OK) return;

    const cof_checkpoint solver = cof_checkpoint_within(checkpoint, "engine", 0);
    run->kind->keep(run->solver, &solver);
    if (!checkpoint->restoring) return;
    run->origin = cof_clock() - seconds;
    run->best_start = best_number - 1;
    run->trace_stride = stride_gap + 1;
    run->begun = true;
}

cof_status cof_train(const cof_model *model, const cof_data *data, const cof_settings *settings,
                     cof_archive *fit)
{
    COF_SCRATCH(arena, fit->context);
    COF_RUN(run);
    COF_TRY(cof_run_create(&arena, model, data, settings, &run));
    COF_TRY(cof_run_continue(&run, NULL, NULL));
    return cof_run_publish(&run, fit);
}
