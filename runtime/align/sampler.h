/* Markov chain Monte Carlo over matchings. Sinkhorn's marginals are too flat where a match is
 * clear (they halve its log odds), but they make good proposals. */
#ifndef COF_ALIGN_SAMPLER_H
#define COF_ALIGN_SAMPLER_H

#include "runtime/align/matching.h"
#include "runtime/base/random.h"

/* After cof_matching_solve: replaces P and `alone` by their frequencies in so many sweeps, and sets
 * partner [A] to the last matching. The share of rows with a partner is estimated on the way. */
cof_status cof_matching_sample(cof_context *context, const cof_matching *matching, long sweeps,
                               cof_random *random, long *partner);

#endif
