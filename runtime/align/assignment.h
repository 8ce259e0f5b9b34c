/* The linear assignment problem, by shortest augmenting paths (Jonker and Volgenant). */
#ifndef COF_ALIGN_ASSIGNMENT_H
#define COF_ALIGN_ASSIGNMENT_H

#include "runtime/model/model.h"

/* Gives each row marked in wanted [A] a column of its own, at the least total of cost [A,B], which
 * is finite. B >= A. column [A] is COF_NONE for the other rows. */
cof_status cof_assign(cof_context *context, long A, long B, const double *cost, const bool *wanted,
                      long *column);

#endif
