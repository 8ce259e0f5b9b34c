/* Questions about a row's class, for a map that can classify. */
#ifndef COF_INFER_CLASSES_H
#define COF_INFER_CLASSES_H

#include "runtime/infer/query.h"

/* Of `target`, the input of `factorise`: a prediction, and the log probability of the given. */
cof_status cof_predict_class(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                             const cof_question *question, cof_prediction *prediction);
cof_status cof_score_class(const cof_fit *fit, const cof_data *data, long target, double *of_row);

#endif
