/* Tables of numbers that are left in their files, and read a few rows at a time. */
#ifndef COF_IO_STORED_H
#define COF_IO_STORED_H

#include "runtime/io/table.h"

enum { COF_PIECE_CELLS = 1 << 17 }; /* read at a time: 1 MiB, which stays in a core's cache */

/* Consecutive rows of the file, and where their values [count, file columns] go. */
typedef struct {
    long first, count;
    double *values;
} cof_row_span;

/* The first member of each format's own description. */
typedef struct cof_stored {
    long columns; /* in the file */
    cof_status (*read)(const struct cof_stored *stored, cof_context *context, long count,
                       const cof_row_span *spans);
} cof_stored;

/* Fills values [count, table columns] with the listed rows, where -1 gives a row of gaps. */
cof_status cof_stored_rows(cof_context *context, const cof_table *table, long count,
                           const long *rows, double *values);

/* Gives a stored table the listed rows, where -1 is a row of gaps, and leaves it stored. */
cof_status cof_stored_reorder(cof_arena *arena, cof_table *table, long count, const long *rows);

/* Shows a table in pieces that are in memory, each with the position of its first row. A stored
 * table is divided among the ranks, so what is learned of it must then be summed over them. */
typedef cof_status cof_table_visitor(void *closure, long first, const cof_table *piece);
cof_status cof_table_scan(cof_context *context, const cof_table *table, cof_table_visitor *visit,
                          void *closure);

/* Rows first .. first + count - 1, as a list; NULL if memory runs out. */
long *cof_row_range(cof_arena *arena, long first, long count);

#endif
