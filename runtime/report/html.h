/* Pieces of a self-contained HTML page. Every text argument is escaped here. */
#ifndef COF_REPORT_HTML_H
#define COF_REPORT_HTML_H

#include "runtime/io/table.h"

#include <stdio.h>

/* From the doctype to the page's heading; `subtitle` may be NULL. */
void cof_html_open(FILE *out, const char *title, const char *subtitle);
void cof_html_close(FILE *out);

/* A titled section, with a sentence on how to read it, or NULL. */
void cof_html_section(FILE *out, const char *title, const char *note);
void cof_html_section_close(FILE *out);

void cof_html_text(FILE *out, const char *text);

/* <tag class="style">text</tag>. `style` may be NULL; the page knows "note" and "warning". */
void cof_html_element(FILE *out, const char *tag, const char *style, const char *text);

/* A grid of ready-made texts, whose first row is the heading. */
typedef struct {
    long rows, columns;       /* the heading included */
    const char *const *cells; /* [rows, columns]; NULL is blank */
    const bool *left;         /* [columns] which are aligned as text, not as numbers; or NULL */
    const char *const *style; /* [rows] "best", "near", "muted" or NULL; or NULL */
    const double *shade;      /* [rows, columns] from -1 to 1; or NULL */
} cof_grid;

void cof_html_grid(FILE *out, const cof_grid *grid);

/* One row of an error plot: a point with a bar of one `error` (or NaN) either side. */
typedef struct {
    const char *name;
    double value, error;
    const char *style; /* "best", "near", "muted" or NULL */
} cof_interval;

/* Rows whose value is not finite are left out. */
void cof_html_intervals(FILE *out, const char *axis_title, long count, const cof_interval *rows);

#endif
