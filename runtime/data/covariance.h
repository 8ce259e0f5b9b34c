/* Data that were published only as a covariance or correlation matrix. */
#ifndef COF_DATA_COVARIANCE_H
#define COF_DATA_COVARIANCE_H

#include "runtime/io/table.h"

/* Replaces the matrix, or one triangle of it, by N rows whose means are 0 and whose covariance,
 * with the divisor N - 1, is that matrix. A normal likelihood cannot tell them from the real rows.
 */
cof_status cof_rows_of_covariance(cof_arena *arena, long N, cof_table *table);

#endif
