/* Within the readers: one function for each format of file.
 *
 * A reader is given a table that has its name and source, and fills in the rest. It leaves
 * column_names NULL if the file has none. */
#ifndef COF_IO_FORMATS_H
#define COF_IO_FORMATS_H

#include "runtime/io/source.h"
#include "runtime/io/stream.h"

#include <stdio.h>

/* The ids stay among the columns, as column `*id_column`, which is -1 if there are none. */
cof_status cof_read_text(cof_arena *arena, const cof_source *source, cof_stream *stream,
                         cof_table *table, long *id_column);

/* Fails, with advice, if the first bytes are those of a format that is not read. */
cof_status cof_refuse_foreign(const cof_stream *stream);

/* Whether the source is for cof_read_binary, which chooses among the three readers below it. */
bool cof_is_binary(const cof_source *source, const cof_stream *stream);
cof_status cof_read_binary(cof_arena *arena, const cof_source *source, cof_stream *stream,
                           cof_table *table);
cof_status cof_read_market(cof_arena *arena, const cof_source *source, cof_stream *stream,
                           cof_table *table);
cof_status cof_read_npy(cof_arena *arena, cof_stream *stream, bool may_stay, cof_table *table);
cof_status cof_read_hdf5(cof_arena *arena, const cof_source *source, cof_table *table);

/* The tables of a MuData or 10x file, each at FILE:/mod/NAME. Any other file has none. */
cof_status cof_list_modalities(cof_arena *arena, const char *path, cof_levels *names);
cof_status cof_hdf5_modalities(cof_arena *arena, const char *path, cof_levels *names);
cof_status cof_market_modalities(cof_arena *arena, const char *path, cof_levels *names);

/* The matrix of a 10x folder; NULL for any other folder. */
const char *cof_market_in_folder(cof_arena *arena, const char *folder);

/* Takes the ids out, transposes, and keeps the columns that the source picks. */
cof_status cof_table_arrange(cof_arena *arena, const cof_source *source, long id_column,
                             cof_table *table);

/* Refuses a table that is empty, beyond the limits, or too large for `copies` of it to fit. */
cof_status cof_check_size(cof_context *context, const char *source, double rows, double columns,
                          double copies);

/* A cof_writer of a cof_table. */
cof_status cof_write_npy(const void *content, FILE *out);

/* Numbers go in X, and text and dates in obs as categories. */
cof_status cof_write_anndata(cof_context *context, const cof_table *table, const char *path);

/* Whether a spreadsheet would run the text, once any leading apostrophes are gone. */
bool cof_is_formula(const char *text);

/* "the tables are 'a', 'b'", for a message. */
const char *cof_sources_list(cof_arena *arena, const cof_sources *sources);

/* The items of "a,b,c". */
cof_status cof_split_list(cof_arena *arena, const char *list, cof_names *items);

#endif
