/* From a model's log ratios s to ones that hold for rows it has not seen. Three things are fitted
 * to pairs that the model was not trained on.
 *
 * What the model misses: s gains a multiple of the scores of canonical correlation, if that helps.
 * A model that prunes weak factors on few rows loses much that tells one row from another.
 * Which is the partner: column j, with probability (1 - floor) softmax(slope s)_j + floor / B.
 * Whether there is one: the odds are logistic in m = log mean exp(slope s), fitted to tell each row
 * from the same row without its partner. A model that is right has slope 1, floor 0 and odds exp m.
 */
#ifndef COF_ALIGN_CALIBRATION_H
#define COF_ALIGN_CALIBRATION_H

#include "runtime/align/search.h"

/* Converts matching->P in place. */
cof_status cof_calibrate_ratios(cof_context *context, const cof_view_features features[2],
                                const long *partner, const cof_matching *matching);

#endif
