/* Topic models among the queries. Their solver infers new documents; this gives them a map. */
#ifndef COF_INFER_TOPICS_H
#define COF_INFER_TOPICS_H

#include "runtime/infer/query.h"

/* The log rate of each word in a document of the training rows' mean length. It only predicts. */
extern const cof_map_kind cof_topic_rates;

bool cof_model_has_topics(const cof_model *model);

/* Of `target`, the input of `factorise`: a prediction, and the log probability of the given. */
cof_status cof_predict_class(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                             const cof_question *question, cof_prediction *prediction);
cof_status cof_score_class(const cof_fit *fit, const cof_data *data, long target, double *of_row);

#endif
