/* Builds a table from the cells of a sparse matrix, which may come in any order. Cells that do not
 * come are zeros, not gaps, and a cell that comes twice is summed. */
#ifndef COF_IO_BINARY_SPARSE_H
#define COF_IO_BINARY_SPARSE_H

#include "runtime/io/table.h"

typedef struct {
    long rows, columns;    /* of the matrix */
    const long *column_of; /* [columns] each one's place in the table, or -1; NULL keeps all */
    bool may_stay;         /* the cells go to a spool, and the table is never dense as a whole */

    cof_arena *arena;
    cof_table *table;
    struct cof_spooled_cells *spooled;
} cof_sparse;

/* The caller has set the first four members. */
cof_status cof_sparse_start(cof_sparse *cells, cof_arena *arena, cof_table *table);

/* The caller has checked that the cell is within the matrix. */
cof_status cof_sparse_add(cof_sparse *cells, long row, long column, double value);

cof_status cof_sparse_finish(cof_sparse *cells);

#endif
