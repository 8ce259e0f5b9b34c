#include "driver/compare/jobs.h"

#include "runtime/base/machine.h"
#include "runtime/base/vector.h"

#include <errno.h>
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LINE_SECONDS = 10 }; /* between lines of progress, away from a terminal */

typedef struct {
    const job_pool *pool;
    job *jobs;
    long count, started, ended;
    pid_t *process; /* [count]; 0 unless it is running */
    int busy;       /* cores */
    sigset_t awaited, before;
    double next_line;
} schedule;

cof_status shared_memory(cof_context *context, long count, size_t size, void **memory)
{
    COF_TRY(cof_memory_check(context, (double)count * (double)size, "the comparison's results"));
    *memory = mmap(NULL, (size_t)cof_max(count, 1) * size, PROT_READ | PROT_WRITE,
                   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (*memory != MAP_FAILED) return COF_OK;
    return COF_FAIL(context, "no memory for the comparison's results: %s", strerror(errno));
}

static void keep_warning(void *listener, cof_severity severity, const char *text)
{
    char *warnings = ((job *)listener)->warnings;
    const size_t used = strlen(warnings);
    if (severity == COF_WARNING && !strstr(warnings, text) &&
        used + strlen(text) + 1 < COF_MESSAGE_SIZE)
        sprintf(warnings + used, "%s\n", text);
}

static _Noreturn void become_job(const schedule *plan, job *own, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != parent) _exit(1);
    sigprocmask(SIG_SETMASK, &plan->before, NULL);
    omp_set_num_threads(own->threads);
    cof_context context = {.listen = keep_warning, .listener = own};
    cof_arena arena = {.context = &context};
    const double began = cof_clock();
    if (plan->pool->run(&arena, plan->pool->closure, own->item) != COF_OK)
        snprintf(own->error, sizeof own->error, "%s", *context.error ? context.error : "it failed");
    own->seconds = cof_clock() - began;
    _exit(0);
}

static cof_status start_jobs(cof_context *context, schedule *plan)
{
    const pid_t parent = getpid();
    for (; plan->started < plan->count; plan->started++) {
        job *next = &plan->jobs[plan->started];
        if (plan->busy > 0 && plan->busy + next->threads > plan->pool->cores) break;
        const pid_t child = fork();
        if (child == 0) become_job(plan, next, parent);
        if (child < 0)
            return plan->busy > 0 ? COF_OK
                                  : COF_FAIL(context, "cannot start a job: %s", strerror(errno));
        plan->process[plan->started] = child;
        plan->busy += next->threads;
    }
    return COF_OK;
}

static void collect_jobs(schedule *plan, int options)
{
    for (long i = 0; i < plan->started; i++) {
        int outcome = 0;
        if (!plan->process[i] || waitpid(plan->process[i], &outcome, options) == 0) continue;
        job *ended = &plan->jobs[i];
        if (WIFSIGNALED(outcome))
            snprintf(ended->error, sizeof ended->error, "its process was ended (%s)%s",
                     strsignal(WTERMSIG(outcome)),
                     WTERMSIG(outcome) == SIGKILL ? "; if memory ran out, try fewer --threads"
                                                  : "");
        else if (outcome != 0)
            snprintf(ended->error, sizeof ended->error, "its process exited with status %d",
                     WEXITSTATUS(outcome));
        plan->process[i] = 0;
        plan->busy -= ended->threads;
        plan->ended++;
    }
}

static void show_progress(schedule *plan, bool last)
{
    if (plan->pool->quiet) return;
    if (isatty(STDERR_FILENO)) {
        fputs("\r\033[K", stderr);
        if (!last)
            fprintf(stderr, "%s: %ld of %ld done", plan->pool->activity, plan->ended, plan->count);
    } else if (!last && cof_clock() >= plan->next_line) {
        fprintf(stderr, "%s: %ld of %ld done\n", plan->pool->activity, plan->ended, plan->count);
        plan->next_line = cof_clock() + LINE_SECONDS;
    }
}

static cof_status supervise(cof_context *context, schedule *plan)
{
    /* A BLAS with threads of its own may swallow SIGCHLD, so no wait is for long. */
    const struct timespec patience = {.tv_nsec = 200000000};
    while (plan->ended < plan->count) {
        COF_TRY(start_jobs(context, plan));
        show_progress(plan, false);
        const int heard = sigtimedwait(&plan->awaited, NULL, &patience);
        if (heard == SIGINT || heard == SIGTERM) {
            cof_set_error(context, "interrupted");
            return COF_INTERRUPTED;
        }
        collect_jobs(plan, WNOHANG);
    }
    return COF_OK;
}

cof_status run_jobs(cof_context *context, const job_pool *pool, long count, job *jobs)
{
    COF_SCRATCH(scratch, context);
    schedule plan = {.pool = pool,
                     .jobs = jobs,
                     .count = count,
                     .process = COF_NEW(&scratch, pid_t, count),
                     .next_line = cof_clock() + LINE_SECONDS};
    COF_TRY(cof_arena_status(&scratch));
    signal(SIGCHLD, SIG_DFL);
    sigemptyset(&plan.awaited);
    sigaddset(&plan.awaited, SIGCHLD);
    sigaddset(&plan.awaited, SIGINT);
    sigaddset(&plan.awaited, SIGTERM);
    sigprocmask(SIG_BLOCK, &plan.awaited, &plan.before);
    const cof_status status = supervise(context, &plan);
    for (long i = 0; i < plan.started; i++)
        if (plan.process[i]) kill(plan.process[i], SIGKILL);
    collect_jobs(&plan, 0);
    show_progress(&plan, true);
    if (status != COF_INTERRUPTED) sigprocmask(SIG_SETMASK, &plan.before, NULL);
    return status;
}
