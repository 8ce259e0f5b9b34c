/* What people look at: a fit's summary, its tables and its HTML report. */
#ifndef COF_REPORT_REPORT_H
#define COF_REPORT_REPORT_H

#include "runtime/analyse/structure.h"

/* Puts the summary at the default threshold in the archive, as JSON text. */
cof_status cof_summary_store(const cof_fit *fit);

/* Passes each warning of the fit's summary to cof_warn. */
cof_status cof_fit_repeat_warnings(cof_archive *fit);

/* Prints the summary on standard output, for people or as JSON. */
cof_status cof_summary_print(const cof_fit *fit, double threshold, bool json);

/* Writes latents, loadings, relevance and the model's other tables as CSV. Creates the folder.
 * `labels` is as for a report. */
cof_status cof_export(const cof_fit *fit, double threshold, const cof_table *labels,
                      const char *folder);

/* One self-contained HTML file. `labels`, as read and in any row order, may be NULL. */
cof_status cof_report_write(const cof_fit *fit, double threshold, const cof_table *labels,
                            const char *path);

#endif
