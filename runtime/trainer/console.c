#include "runtime/trainer/console.h"

#include "runtime/base/ranks.h"
#include "runtime/train/facts.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_WIDTH = 20, LINE_SIZE = 200 };

#define CLEAR_LINE "\r\033[K"

static void clear_bar(cof_console *console)
{
    if (console->bar_is_shown) fputs(CLEAR_LINE, stderr);
    console->bar_is_shown = false;
}

/* Messages quote names from files, which must not reach the terminal as control codes. */
static void print_line(cof_console *console, const char *severity, const char *text)
{
    char safe[COF_MESSAGE_SIZE];
    snprintf(safe, sizeof safe, "%s", text);
    for (char *at = safe; *at; at++)
        if ((unsigned char)*at < ' ' && *at != '\n' && *at != '\t') *at = '?';
    clear_bar(console);
    if (severity)
        fprintf(stderr, "%s: %s: %s\n", console->program, severity, safe);
    else
        fprintf(stderr, "%s\n", safe);
}

bool cof_hear_warning(cof_archive *earlier, const char *text)
{
    const cof_folder root = cof_root(earlier);
    const cof_entry *heard = cof_held(&root, &COF_WARNINGS);
    for (long i = 0; heard && i < heard->shape.size[0]; i++)
        if (strcmp(heard->texts[i], text) == 0) return false;
    COF_FIT_WARN(earlier, "%s", text);
    return true;
}

static void listen(void *listener, cof_severity severity, const char *text)
{
    cof_console *console = listener;
    if (console->silent) return;
#pragma omp critical(cof_console)
    if (severity == COF_WARNING ? cof_hear_warning(&console->heard, text) : !console->quiet)
        print_line(console, severity == COF_WARNING ? "warning" : NULL, text);
}

void cof_console_open(cof_console *console, cof_context *context, const char *program)
{
    const char *terminal = getenv("TERM"), *bar = getenv("COFACTOR_BAR");
    const bool on_terminal = isatty(STDERR_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
    *console = (cof_console){.program = program,
                             .has_bar = bar && *bar ? strcmp(bar, "0") != 0 : on_terminal,
                             .silent = !cof_is_first_rank(context),
                             .heard.context = context};
    console->next_progress = console->has_bar ? 0.1 : 1;
    context->listen = listen;
    context->listener = console;
}

void cof_console_close(cof_console *console)
{
    clear_bar(console);
    cof_archive_free(&console->heard);
}

void cof_console_error(cof_console *console, const char *text)
{
    print_line(console, "error", text);
}

/* A line that wrapped could not be overwritten, so it is cut to the terminal's width. */
void cof_console_activity(cof_console *console, const char *activity)
{
    if (!console->has_bar || console->quiet || console->silent) return;
    struct winsize size = {0};
    const bool known = ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0;
    fprintf(stderr, CLEAR_LINE "%.*s", known ? size.ws_col - 1 : 79, activity);
    console->bar_is_shown = true;
}

static bool is_due(const cof_console *console, double seconds)
{
    return !console->quiet && !console->silent && seconds >= console->next_progress;
}

void cof_console_share(cof_console *console, double seconds, double done, const char *activity)
{
    if (!is_due(console, seconds)) return;
    char bar[BAR_WIDTH + 1] = "", line[LINE_SIZE];
    for (int i = 0; i < BAR_WIDTH; i++) bar[i] = i < done * BAR_WIDTH ? '#' : '.';
    snprintf(line, sizeof line, "[%s] %s, %.0f s", bar, activity, seconds);
    if (console->has_bar)
        cof_console_activity(console, line);
    else
        print_line(console, NULL, line + BAR_WIDTH + 3);
    console->next_progress = seconds + (console->has_bar ? 0.1 : fmin(seconds, 60));
}

void cof_console_progress(cof_console *console, const cof_run *run)
{
    const double seconds = cof_clock() - run->origin;
    if (!is_due(console, seconds)) return;
    char start[64] = "", activity[LINE_SIZE];
    if (run->settings.restarts > 1)
        snprintf(start, sizeof start, "start %ld/%ld, ", run->start + 1, run->settings.restarts);
    snprintf(activity, sizeof activity, "%siteration %ld, %s %.8g", start, run->progress.iterations,
             cof_objective_name(run->model->objective),
             cof_run_reported(run, run->progress.objective));
    const double of_start = (double)run->progress.iterations / (double)cof_run_limit(run);
    const double done = ((double)run->start + of_start) / (double)run->settings.restarts;
    cof_console_share(console, seconds, done, activity);
}
