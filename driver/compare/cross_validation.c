/* Compiles every candidate, runs every trial, and gathers the results. */
#include "driver/compare/jobs.h"
#include "driver/compare/trial.h"
#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

typedef struct {
    comparison *work;
    long count;
    trial_result *results; /* [count] by candidate, then fold */
    job *jobs;             /* [count] in the order of starting */
} schedule;

static cof_status find_module(cof_arena *arena, const comparison *work, candidate *row)
{
    double seconds = 0;
    return toolchain_build(arena, &work->call->home, row->code, MODEL_MODULE, &row->module,
                           &seconds);
}

static cof_status compile_job(cof_arena *arena, void *closure, long item)
{
    const comparison *work = closure;
    return find_module(arena, work, &work->candidates[item]);
}

static cof_status trial_job(cof_arena *arena, void *closure, long item)
{
    const schedule *trials = closure;
    return run_trial(arena, trials->work, &trials->results[item]);
}

static job_pool pool_of(const comparison *work, const char *activity)
{
    return (job_pool){.activity = activity,
                      .cores = work->cores,
                      .quiet = cof_argument(&work->call->arguments, "quiet") != NULL};
}

/* The jobs fill the cache, in which this process then finds each module at once. */
static cof_status compile_modules(comparison *work)
{
    cof_arena *arena = work->call->arena;
    job *jobs = NULL;
    long count = 0;
    COF_TRY(shared_memory(arena->context, work->candidate_count, sizeof *jobs, (void **)&jobs));
    for (long e = 0; e < work->candidate_count; e++)
        if (work->candidates[e].graph && !work->candidates[e].failure)
            jobs[count++] = (job){.item = e, .threads = 1};
    job_pool pool = pool_of(work, "compiling");
    pool.run = compile_job;
    pool.closure = work;
    COF_TRY(run_jobs(arena->context, &pool, count, jobs));
    for (long i = 0; i < count; i++) {
        candidate *row = &work->candidates[jobs[i].item];
        if (*jobs[i].error)
            row->failure = jobs[i].error;
        else
            COF_TRY(find_module(arena, work, row));
    }
    return COF_OK;
}

/* Shared memory for what each possible member of the stack predicts for held-out rows. */
static cof_status share_forecasts(comparison *work)
{
    const long N = work->tables.rows, W = cof_indicator_width(&work->targets[0].truth);
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++) {
        double *cells = NULL;
        if (row->failure || row->method >= BY_NEIGHBOUR) continue;
        COF_TRY(shared_memory(work->call->context, 2 * N * W, sizeof *cells, (void **)&cells));
        row->held_out = (forecast){N, W, cells, cells + N * W};
    }
    return COF_OK;
}

static cof_status list_trials(schedule *trials)
{
    const comparison *work = trials->work;
    cof_context *context = work->call->context;
    const long most = work->candidate_count * (work->split.fold_count + work->inner.fold_count + 1);
    const long terms = work->tables.rows * work->target_count;
    ratio *all_terms = NULL;
    COF_TRY(shared_memory(context, most, sizeof(trial_result), (void **)&trials->results));
    COF_TRY(shared_memory(context, most, sizeof(job), (void **)&trials->jobs));
    COF_TRY(shared_memory(context, 2 * work->candidate_count * terms, sizeof(ratio),
                          (void **)&all_terms));
    for (long e = 0; e < work->candidate_count; e++) {
        const candidate *row = &work->candidates[e];
        if (row->failure) continue;
        const bool is_member = row->held_out.mean != NULL;
        const bool needs_whole_fit =
            (row->kind == KIND_MODEL || (is_member && work->folder)) && !has_test_rows(work);
        for (long f = needs_whole_fit ? -1 : 0; f < work->split.fold_count; f++)
            trials->results[trials->count++] =
                (trial_result){.candidate = e,
                               .fold = f < 0 ? NO_FOLD : f,
                               .terms = all_terms + 2 * e * terms,
                               .criterion_terms = all_terms + (2 * e + 1) * terms};
        for (long f = 0; is_member && f < work->inner.fold_count; f++)
            trials->results[trials->count++] = (trial_result){e, f, .inner = true};
    }
    return COF_OK;
}

static bool is_slow(const candidate *row)
{
    return row->kind == KIND_MODEL && row->graph->solver == SOLVER_GRADIENT;
}

/* Slow trials go first. A job takes one core, but those of an incomplete round of slow ones share
 * all the cores, as do all jobs if they are few. Timing plays no part, so results repeat. */
static void plan_jobs(schedule *trials)
{
    const comparison *work = trials->work;
    long planned = 0, slow = 0;
    for (int fast = 0; fast < 2; fast++) {
        slow = planned;
        for (long i = 0; i < trials->count; i++)
            if (is_slow(&work->candidates[trials->results[i].candidate]) != fast)
                trials->jobs[planned++] =
                    (job){.item = i, .threads = (int)cof_max(work->cores / trials->count, 1)};
    }
    const long spare = slow % work->cores;
    for (long i = 0; i < spare; i++) trials->jobs[i].threads = (int)(work->cores / spare);
}

static void gather_trial(const comparison *work, const trial_result *result, const job *ran)
{
    candidate *row = &work->candidates[result->candidate];
    row->seconds += ran->seconds;
    if (result->inner) {
        if (*ran->error) row->held_out = (forecast){0}; /* it keeps its score, but is no member */
        return;
    }
    if (!row->failure) row->declined = result->declined;
    if (*ran->error && !row->failure)
        row->failure =
            result->fold == NO_FOLD || result->declined || has_test_rows(work)
                ? ran->error
                : cof_format(work->call->arena, "in fold %ld: %s", result->fold + 1, ran->error);
    if (result->facts.known) {
        row->facts = result->facts;
        words_split(&row->warnings, ran->warnings, "\n");
    }
    if (result->fold == NO_FOLD) return;
    gather_density(row, result);
}

static cof_status gather(const schedule *trials)
{
    const comparison *work = trials->work;
    for (long i = 0; i < trials->count; i++)
        gather_trial(work, &trials->results[trials->jobs[i].item], &trials->jobs[i]);
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++)
        row->target_error = cof_doubles(work->call->arena, work->target_count);
    COF_TRY(cof_arena_status(work->call->arena));
    for (const trial_result *result = trials->results; result < trials->results + trials->count;
         result++)
        if (result->fold == 0 && !result->inner && !work->candidates[result->candidate].failure)
            COF_TRY(summarise_scores(work, &work->candidates[result->candidate], result));
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++) {
        if (!row->failure) continue;
        row->error = row->error_se = row->criterion = row->criterion_se = row->log_density = NAN;
        cof_fill(work->target_count, NAN, row->target_error);
    }
    return COF_OK;
}

cof_status cross_validate(comparison *work)
{
    schedule trials = {.work = work};
    COF_TRY(compile_modules(work));
    if (work->stacks) COF_TRY(share_forecasts(work));
    COF_TRY(list_trials(&trials));
    plan_jobs(&trials);
    job_pool pool = pool_of(work, "fitting and scoring");
    pool.run = trial_job;
    pool.closure = &trials;
    COF_TRY(run_jobs(work->call->context, &pool, trials.count, trials.jobs));
    return gather(&trials);
}
