/* Standard error: notes, warnings and the progress of training. */
#ifndef COF_TRAINER_CONSOLE_H
#define COF_TRAINER_CONSOLE_H

#include "runtime/train/run.h"

typedef struct {
    const char *program;
    bool silent; /* but for errors: another rank speaks */
    bool quiet;
    bool has_bar;      /* standard error is a terminal */
    bool bar_is_shown; /* and the bar is its last line */
    double next_progress;
    cof_archive heard; /* "warnings" lists those printed, so that none is printed twice */
} cof_console;

/* Adds the text to the archive's "warnings" unless it is there, and tells whether it was new. */
bool cof_hear_warning(cof_archive *earlier, const char *text);

/* Makes the console the context's listener. */
void cof_console_open(cof_console *console, cof_context *context, const char *program);
void cof_console_close(cof_console *console);

/* Call it after every step: it draws a bar on a terminal, and otherwise prints an occasional
 * line. */
void cof_console_progress(cof_console *console, const cof_run *run);

/* The same for any work, of which the share `done` has taken `seconds`. */
void cof_console_share(cof_console *console, double seconds, double done, const char *activity);

/* On a terminal, shows what is happening in place of the bar. */
void cof_console_activity(cof_console *console, const char *activity);

void cof_console_error(cof_console *console, const char *text);

#endif
