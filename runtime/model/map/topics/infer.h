/* What a fitted topic model says of new documents. Each node's folder of the fit also holds
 * `topics` [D,K], whose columns are word probabilities, and `document_length`, the mean count. */
#ifndef COF_MODEL_MAP_TOPICS_INFER_H
#define COF_MODEL_MAP_TOPICS_INFER_H

#include "runtime/model/map/topics/corpus.h"

/* Any member may be NULL. */
typedef struct {
    double *mean, *variance;   /* [N,K] of the topic proportions */
    double *log_density;       /* [N] a lower bound on log p(counts | their total) */
    double *class_probability; /* [N,C] over the training levels of the input of `factorise` */
} cof_topic_answers;

/* A row's class is conditioned on where `rows` give it, and inferred elsewhere. */
cof_status cof_topics_infer(cof_context *context, const cof_model *model, cof_archive *fit,
                            const cof_data *rows, const cof_topic_answers *out);

/* The same for a corpus, whose rows' classes are group [N], or unknown if that is NULL. */
cof_status cof_topics_infer_corpus(cof_context *context, const cof_corpus *corpus,
                                   const long *group, cof_archive *fit,
                                   const cof_topic_answers *out);

/* probability [C] of a document's class, by logistic regression on the roots of its shares [K]. */
void cof_classes_tell(long K, long C, const double *weights, const double *shares,
                      double *probability);

#endif
