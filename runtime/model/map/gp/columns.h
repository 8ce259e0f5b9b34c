/* The columns that a GP term works on. They stand in groups that share their observed rows, and a
 * wide view's are replaced by a square root of YY', which gives the same objective. */
#ifndef COF_MODEL_MAP_GP_COLUMNS_H
#define COF_MODEL_MAP_GP_COLUMNS_H

#include "runtime/model/term.h"

typedef struct {
    long first, width; /* among the working columns */
    long D;            /* how many of the view's columns these stand for */
} cof_column_group;

typedef struct {
    long D, width; /* of the view; working */
    long group_count;
    cof_column_group *groups;
    long *order;        /* [D] the view's columns, group by group */
    bool complete;      /* no gaps: the order is then the view's own */
    const double *root; /* [N,width] the square root, or NULL */
} cof_columns;

cof_status cof_columns_init(cof_columns *columns, const cof_setup *setup);

/* The same groups with the view's own columns, even if there is a square root. */
cof_status cof_columns_unreduced(const cof_columns *columns, cof_arena *arena, cof_columns *plain);

/* Whether row n of `rows` has a group's cells. */
bool cof_columns_observed(const cof_columns *columns, const cof_rows *rows, long n, long group);

/* Lists the rows that have any cell, and returns how many. */
long cof_columns_present(const cof_columns *columns, const cof_rows *rows, long *present);

/* The working columns [count,width] of the listed rows, with zeros for gaps. They are copied to
 * `buffer` unless the view is complete, when the list must be of all rows. */
const double *cof_columns_values(const cof_columns *columns, const cof_rows *rows, long count,
                                 const long *listed, double *buffer);

#endif
