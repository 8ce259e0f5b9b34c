/* A panel's table as texts, for the terminal and for HTML alike. */
#ifndef COF_REPORT_GRID_H
#define COF_REPORT_GRID_H

#include "runtime/report/findings.h"
#include "runtime/report/html.h"

/* `cut` receives a sentence on what a large table has lost, or NULL. */
cof_status cof_panel_grid(cof_arena *arena, const cof_panel *panel, cof_grid *grid,
                          const char **cut);

/* For a terminal. A line is not printed if its text is NULL. */
void cof_print_grid(FILE *out, long indent, const cof_grid *grid);
void cof_print_line(FILE *out, const char *lead, const char *text);

#endif
