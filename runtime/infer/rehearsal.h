/* A model's errors persist along a sequence. So the rows near a gap rehearse it: they hide the same
 * columns, and the errors in predicting those correct what is imputed in the gap. */
#ifndef COF_INFER_REHEARSAL_H
#define COF_INFER_REHEARSAL_H

#include "runtime/infer/answer.h"

/* Corrects the normal cells of an answer, with variances, for COF_EVERY_VIEW. It does nothing
 * unless the fit is curved and its rows are ordered in time. */
cof_status cof_correct_by_rehearsal(const cof_fit *fit, const cof_data *data, cof_answer *answer);

#endif
