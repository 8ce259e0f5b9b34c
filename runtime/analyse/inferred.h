/* What a fit holds of an alignment. Rows that were matched to fit agree whether or not the views
 * are related, so they are no evidence that they are. */
#ifndef COF_ANALYSE_INFERRED_H
#define COF_ANALYSE_INFERRED_H

#include "runtime/model/fit.h"

#define COF_SURE 0.9 /* the probability above which a match is called sure */

/* By the fit's N rows. */
typedef struct {
    const char *const *match;  /* the id of the second view's row; "" if either view is absent */
    const double *probability; /* of an inferred pair; NaN in every other row */
    const double *own;         /* of a known pair that was broken up; NaN in every other row */
    const double *places;      /* [N,4] two principal components of each view; NaN where absent */
} cof_inferred_pairs;

void cof_inferred_save(cof_archive *fit, long N, const cof_inferred_pairs *pairs);

/* All are NULL if the fit's rows came paired. */
cof_status cof_inferred_load(const cof_fit *fit, cof_inferred_pairs *pairs);

/* The training rows, without the second view in any inferred pair. */
cof_status cof_without_inferred(cof_arena *arena, const cof_fit *fit, const cof_data *training,
                                cof_data *evidence);

#endif
