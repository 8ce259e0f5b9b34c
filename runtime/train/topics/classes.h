/* Telling a document's class: logistic regression on the square roots of its shares, inferred with
 * the class withheld. Comparing the classes' bounds does worse, as words are seldom independent. */
#ifndef COF_TRAIN_TOPICS_CLASSES_H
#define COF_TRAIN_TOPICS_CLASSES_H

#include "runtime/base/memory.h"

/* Fits weights [C, K + 1], the intercept last, to shares [N,K]. */
cof_status cof_classes_learn(cof_context *context, long N, long K, long C, const double *shares,
                             const long *group, double *weights);

#endif
