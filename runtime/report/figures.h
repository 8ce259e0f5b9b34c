/* The figures of a fit's report. Each writes a section, or nothing if the fit has none to show. */
#ifndef COF_REPORT_FIGURES_H
#define COF_REPORT_FIGURES_H

#include "runtime/report/labels.h"

#include <stdio.h>

typedef struct {
    FILE *out;
    const cof_findings *findings;
    const cof_labelling *labels; /* or NULL */
} cof_page;

typedef cof_status cof_figure(const cof_page *page);

cof_figure cof_draw_paths, cof_draw_structure, cof_draw_relevance, cof_draw_split, cof_draw_latents,
    cof_draw_columns, cof_draw_curves, cof_draw_pairs, cof_draw_trace;

/* Lists the dimensions that are on in a view, or in any if it is COF_NONE, the most relevant first.
 * NULL if memory runs out. */
long *cof_rank_dimensions(cof_arena *arena, const cof_findings *findings, long view, long *count);

#endif
