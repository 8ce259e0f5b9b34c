/* Compiles every entrant, runs every trial, and gathers the results. */
#include "compiler/driver/compare/jobs.h"
#include "compiler/driver/compare/trial.h"
#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

typedef struct {
    comparison *work;
    long count;
    trial_result *results; /* [count] by entrant, then fold */
    job *jobs;             /* [count] in the order of starting */
} tournament;

static cof_status find_module(cof_arena *arena, const comparison *work, entrant *row)
{
    double seconds = 0;
    return toolchain_build(arena, &work->call->home, row->code, MODEL_MODULE, &row->module,
                           &seconds);
}

static cof_status compile_job(cof_arena *arena, void *closure, long item)
{
    const comparison *work = closure;
    return find_module(arena, work, &work->entrants[item]);
}

static cof_status trial_job(cof_arena *arena, void *closure, long item)
{
    const tournament *games = closure;
    return run_trial(arena, games->work, &games->results[item]);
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
    COF_TRY(shared_memory(arena->context, work->entrant_count, sizeof *jobs, (void **)&jobs));
    for (long e = 0; e < work->entrant_count; e++)
        if (work->entrants[e].graph && !work->entrants[e].failure)
            jobs[count++] = (job){.item = e, .threads = 1};
    job_pool pool = pool_of(work, "compiling");
    pool.run = compile_job;
    pool.closure = work;
    COF_TRY(run_jobs(arena->context, &pool, count, jobs));
    for (long i = 0; i < count; i++) {
        entrant *row = &work->entrants[jobs[i].item];
        if (*jobs[i].error)
            row->failure = jobs[i].error;
        else
            COF_TRY(find_module(arena, work, row));
    }
    return COF_OK;
}

static cof_status list_trials(tournament *games)
{
    const comparison *work = games->work;
    cof_context *context = work->call->context;
    const long most = work->entrant_count * (work->split.fold_count + 1);
    const long terms = work->tables.rows * work->target_count;
    ratio *all_terms = NULL;
    COF_TRY(shared_memory(context, most, sizeof(trial_result), (void **)&games->results));
    COF_TRY(shared_memory(context, most, sizeof(job), (void **)&games->jobs));
    COF_TRY(
        shared_memory(context, work->entrant_count * terms, sizeof(ratio), (void **)&all_terms));
    for (long e = 0; e < work->entrant_count; e++) {
        const entrant *row = &work->entrants[e];
        const bool needs_whole_fit = row->kind == KIND_MODEL && !has_test_rows(work);
        for (long f = needs_whole_fit ? -1 : 0; !row->failure && f < work->split.fold_count; f++)
            games->results[games->count++] = (trial_result){
                .entrant = e, .fold = f < 0 ? NO_FOLD : f, .terms = all_terms + e * terms};
    }
    return COF_OK;
}

static bool is_slow(const entrant *row)
{
    return row->kind == KIND_MODEL && row->graph->engine == ENGINE_GRADIENT;
}

/* Slow trials go first. A job takes one core, but those of an incomplete round of slow ones share
 * all the cores, as do all jobs if they are few. Timing plays no part, so results repeat. */
static void plan_jobs(tournament *games)
{
    const comparison *work = games->work;
    long planned = 0, slow = 0;
    for (int fast = 0; fast < 2; fast++) {
        slow = planned;
        for (long i = 0; i < games->count; i++)
            if (is_slow(&work->entrants[games->results[i].entrant]) != fast)
                games->jobs[planned++] =
                    (job){.item = i, .threads = (int)cof_max(work->cores / games->count, 1)};
    }
    const long spare = slow % work->cores;
    for (long i = 0; i < spare; i++) games->jobs[i].threads = (int)(work->cores / spare);
}

static void gather_trial(const comparison *work, const trial_result *result, const job *ran)
{
    entrant *row = &work->entrants[result->entrant];
    row->seconds += ran->seconds;
    if (*ran->error && !row->failure)
        row->failure =
            result->fold == NO_FOLD || has_test_rows(work)
                ? ran->error
                : cof_format(work->call->arena, "in fold %ld: %s", result->fold + 1, ran->error);
    if (result->facts.known) {
        row->facts = result->facts;
        words_split(&row->warnings, ran->warnings, "\n");
    }
    if (result->fold == NO_FOLD) return;
    row->log_density += *result->density_kind ? result->log_density : NAN;
    row->density_rows += result->density_rows;
    if (!row->density_kind || strcmp(row->density_kind, "exact") == 0)
        row->density_kind = result->density_kind;
}

static cof_status score_entrant(const comparison *work, entrant *row, const ratio *terms)
{
    const held_out scores = {work->tables.rows, work->target_count, terms,
                             work->split.cluster_count, work->split.cluster};
    COF_TRY(metric_summarise(work->call->context, work->metric, &scores, row->target_error,
                             &row->error, &row->error_se));
    if (!isfinite(row->error))
        row->failure = cof_format(work->call->arena, "it has no finite %s on the held-out rows",
                                  work->metric.name);
    return COF_OK;
}

static cof_status gather(const tournament *games)
{
    const comparison *work = games->work;
    for (long i = 0; i < games->count; i++)
        gather_trial(work, &games->results[games->jobs[i].item], &games->jobs[i]);
    for (entrant *row = work->entrants; row < work->entrants + work->entrant_count; row++)
        row->target_error = cof_doubles(work->call->arena, work->target_count);
    COF_TRY(cof_arena_status(work->call->arena));
    for (const trial_result *result = games->results; result < games->results + games->count;
         result++)
        if (result->fold == 0 && !work->entrants[result->entrant].failure)
            COF_TRY(score_entrant(work, &work->entrants[result->entrant], result->terms));
    for (entrant *row = work->entrants; row < work->entrants + work->entrant_count; row++) {
        if (!row->failure) continue;
        row->error = row->error_se = row->log_density = NAN;
        cof_fill(work->target_count, NAN, row->target_error);
    }
    return COF_OK;
}

cof_status run_tournament(comparison *work)
{
    tournament games = {.work = work};
    COF_TRY(compile_modules(work));
    COF_TRY(list_trials(&games));
    plan_jobs(&games);
    job_pool pool = pool_of(work, "fitting and scoring");
    pool.run = trial_job;
    pool.closure = &games;
    COF_TRY(run_jobs(work->call->context, &pool, games.count, games.jobs));
    return gather(&games);
}
