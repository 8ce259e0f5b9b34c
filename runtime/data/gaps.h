/* Gap patterns: which cells of a row are observed. A gap is a NaN. */
#ifndef COF_DATA_GAPS_H
#define COF_DATA_GAPS_H

#include "runtime/base/memory.h"

/* Whether the rows a and b [D] have the same pattern. */
bool cof_same_gaps(long D, const double *a, const double *b);

/* Lists the columns in which y [D] has gaps, or those in which it has none. Returns how many. */
long cof_list_cells(long D, const double *y, bool gaps, long *columns);

/* Rows, or columns, in groups of one pattern. Within a group they keep their order. */
typedef struct {
    long count;
    long *order;           /* group g is order[first[g]] up to order[first[g + 1]] */
    long *first;           /* [count + 1] */
    const bool **observed; /* [count] each [D]; of rows only */
    bool complete;         /* there is no gap */
} cof_patterns;

/* Some columns of all N rows. */
typedef struct {
    long D;
    const double *values; /* [N,D]; NULL says that it has no gap */
} cof_gapped;

/* Groups the rows of `count` matrices that stand side by side. Complete rows come first. */
cof_status cof_row_patterns(cof_arena *arena, long N, long count, const cof_gapped *matrices,
                            cof_patterns *patterns);

/* Groups the columns by the rows that they have, over all ranks. Complete columns come first. */
cof_status cof_column_patterns(cof_arena *arena, long N, cof_gapped matrix, cof_patterns *patterns);

#endif
