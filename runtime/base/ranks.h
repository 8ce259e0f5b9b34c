/* Processes that each hold some of the rows. Every function here is called by all ranks together,
 * and does nothing in a single process. */
#ifndef COF_BASE_RANKS_H
#define COF_BASE_RANKS_H

#include "runtime/base/memory.h"

typedef struct cof_ranks {
    int rank, count;
    /* Replaces values [n] by their sum over ranks, the same on every rank. */
    void (*sum)(const struct cof_ranks *ranks, long n, double *values);

    /* Once the rows are dealt out. */
    long rows, total_rows;
    const long *row; /* [rows] where this rank's stand among all, rising */
} cof_ranks;

/* The first rank alone holds the whole fit, speaks and writes. */
bool cof_is_first_rank(const cof_context *context);

void cof_sum_ranks(const cof_context *context, long n, double *values);

/* Gives every rank the first one's values [n]. */
void cof_share_first_rank(const cof_context *context, long n, double *values);

/* Whether any rank has this set. */
bool cof_any_rank(const cof_context *context, bool flag);

long cof_most_of_ranks(const cof_context *context, long value);

/* The sum of `value` over the ranks before this one; and over all, in `total`. */
long cof_before_rank(const cof_context *context, long value, long *total);

/* Gives every rank the status and the message of the first that failed. */
cof_status cof_agree(cof_context *context, cof_status status);

/* Fills the first rank's whole [total_rows,width] from every rank's own [rows,width]. */
cof_status cof_gather_rows(cof_context *context, long width, const double *own, double *whole);

#endif
