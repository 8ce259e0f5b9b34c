/* Builds a table from rows of text: numbers, gaps, and columns of levels. */
#ifndef COF_IO_CELLS_H
#define COF_IO_CELLS_H

#include "runtime/io/index.h"
#include "runtime/io/table.h"

typedef struct {
    cof_arena *arena; /* for the finished table */
    const char *source;
    long columns;
    char decimal_mark;    /* '.', ',' or NUL if it is not known */
    const bool *verbatim; /* [columns] which stay text, as ids must; or NULL */
    cof_index missing;    /* further spellings of a gap */

    cof_arena scratch;
    long rows, block_rows;
    struct cof_row_block *first, *last;
    cof_index *texts; /* [columns] */
} cof_cells;

/* Cells that are freed when their scope is left. */
#define COF_CELLS(name) __attribute__((cleanup(cof_cells_free))) cof_cells name = {0}

cof_status cof_cells_start(cof_arena *arena, const char *source, long columns, cof_cells *cells);
void cof_cells_free(cof_cells *cells);

/* Adds fields [columns], of which NULL is a gap. `line` is 0 if the source has none. */
cof_status cof_cells_add(cof_cells *cells, const char *const *fields, long line);

/* Sets the table's shape, values, levels and lines. */
cof_status cof_cells_finish(cof_cells *cells, cof_table *table);

/* The same for texts [rows, columns] that are all at hand. */
cof_status cof_cells_of_texts(cof_arena *arena, long rows, long columns, const char *const *texts,
                              cof_table *table);

/* Fails unless the names, ids and levels are UTF-8. Columns that were not picked may be anything.
 */
cof_status cof_table_check_text(cof_arena *arena, const cof_table *table);

/* A copy of a name or a cell, without the guard of cof_csv_text. NULL if memory runs out. */
const char *cof_unguarded_copy(cof_arena *arena, const char *text);

/* The same, for text that must be UTF-8. */
cof_status cof_keep_text(cof_arena *arena, const char *source, long line, const char *text,
                         const char **kept);

#endif
