/* Prediction under curved maps, where a row's posterior has several modes: a mixture over the
 * exemplars, weighted by their tempered likelihoods and then conditioned on its cells. */
#ifndef COF_INFER_EXEMPLARS_MIXTURE_H
#define COF_INFER_EXEMPLARS_MIXTURE_H

#include "runtime/infer/answer.h"

/* Fills in the rows marked in wanted [rows], of an answer whose arrays are allocated. */
cof_status cof_mixture_answer(cof_ensemble *ensemble, const cof_data *data, const bool *wanted,
                              cof_answer *answer);

#endif
