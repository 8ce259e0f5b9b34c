/* What a fit expects of the cells that new rows lack, in modelled units. */
#ifndef COF_INFER_ANSWER_H
#define COF_INFER_ANSWER_H

#include "runtime/infer/posterior.h"

typedef struct {
    long view; /* the one that is wanted, or COF_EVERY_VIEW */
    bool with_variance;
    long modes; /* the most candidates wanted for a row, or 0 */

    /* Results. A node that is not wanted, or has no map, has a NULL mean. */
    cof_outcome *of;         /* [node_count] */
    cof_outcome *candidates; /* [node_count] with `modes` rows for each row of the data */
    double *probability;     /* [rows,modes] 0 where a row has fewer candidates */
} cof_answer;

/* Fills in the results for the rows that have gaps, and may lower `modes`. With COF_EVERY_VIEW, a
 * view that is absent altogether does not count as a gap. */
cof_status cof_answer_rows(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                           cof_answer *answer);

#endif
