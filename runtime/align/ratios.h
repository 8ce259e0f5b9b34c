/* A fitted model's log p(b | a) / p(b), for every pair of rows.
 *
 * With q_a and q_b the posteriors given each row alone, the ratio is the integral over the latents
 * of q_a q_b / prior. That is exact for linear maps of normal views. */
#ifndef COF_ALIGN_RATIOS_H
#define COF_ALIGN_RATIOS_H

#include "runtime/align/matching.h"
#include "runtime/model/fit.h"

/* Sets the rows of matching->P whose fold [A] is `chosen`. rows[0] holds just those, in order, and
 * rows[1] all B of the other view. */
cof_status cof_log_ratios(const cof_fit *fit, const cof_data rows[2], const long *fold, long chosen,
                          const cof_matching *matching);

#endif
