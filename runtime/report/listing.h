/* Lists of estimates with their errors, as a paper has them: in a panel, a file and JSON alike. */
#ifndef COF_REPORT_LISTING_H
#define COF_REPORT_LISTING_H

#include "runtime/report/findings.h"

enum { COF_MOST_LISTED = 5000 }; /* more estimates than this are left to `export` */

/* In the data's units. What is not known is NaN, and a value that the model fixes has the error 0.
 */
typedef struct {
    const char *name, *on; /* such as a column and its factor */
    const char *group;     /* or NULL */
    double estimate, se, standardised, standardised_se;
} cof_estimate;

typedef struct {
    cof_arena *arena;
    const char *name_heading, *on_heading;
    long count, room;
    cof_estimate *rows;
} cof_listing;

/* A failure marks the arena. */
void cof_listing_add(cof_listing *list, cof_estimate row);

/* Adds z, p and the 95% interval, and shows a list that is not empty: as a panel, as FILE.csv and
 * under `key` of the object `json`. */
cof_status cof_listing_show(cof_findings *findings, const cof_listing *list, cof_panel panel,
                            json_t *json, const char *key);

/* Shows a view's list of loadings, intercepts and noises; and that of residual covariances. */
cof_status cof_show_view_estimates(cof_findings *findings, long view, const cof_listing *list);
cof_status cof_show_covariances(cof_findings *findings, const cof_listing *list);

/* A column's name, after its view's if the model has several. */
const char *cof_column_title(const cof_findings *findings, const cof_node *node, long d);

#endif
