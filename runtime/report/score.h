/* What `score` prints and writes. */
#ifndef COF_REPORT_SCORE_H
#define COF_REPORT_SCORE_H

#include "runtime/infer/query.h"

typedef struct {
    long rows;
    const char **ids;
    const char *target; /* or NULL */
    const char *path;   /* for each row's log density, or NULL; "-" takes the total's place */
    bool json;
} cof_score_output;

cof_status cof_score_write(cof_context *context, const cof_score *scored,
                           const cof_score_output *output);

#endif
