/* Within the readers: one function for each format of file.
 *
 * A reader is given a table that has its name and source, and fills in the rest. It leaves
 * column_names NULL if the file has none. */
#ifndef COF_DATA_FORMATS_H
#define COF_DATA_FORMATS_H

#include "runtime/data/source.h"
#include "runtime/data/stream.h"

#include <stdio.h>

/* The ids stay among the columns, as column `*id_column`, which is -1 if there are none. */
cof_status cof_read_text(cof_arena *arena, const cof_source *source, cof_stream *stream,
                         cof_table *table, long *id_column);
cof_status cof_read_npy(cof_arena *arena, cof_stream *stream, bool may_stay, cof_table *table);
cof_status cof_read_hdf5(cof_arena *arena, const cof_source *source, cof_table *table);

/* Takes the ids out, transposes, and keeps the columns that the source picks. */
cof_status cof_table_arrange(cof_arena *arena, const cof_source *source, long id_column,
                             cof_table *table);

/* Refuses a table that is empty, beyond the limits, or too large for `copies` of it to fit. */
cof_status cof_check_size(cof_context *context, const char *source, double rows, double columns,
                          double copies);

/* A cof_writer of a cof_table. */
cof_status cof_write_npy(const void *content, FILE *out);

/* Whether a spreadsheet would run the text, once any leading apostrophes are gone. */
bool cof_is_formula(const char *text);

/* "the tables are 'a', 'b'", for a message. */
const char *cof_sources_list(cof_arena *arena, const cof_sources *sources);

/* The items of "a,b,c". */
cof_status cof_split_list(cof_arena *arena, const char *list, cof_names *items);

#endif
