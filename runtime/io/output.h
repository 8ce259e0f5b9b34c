/* Writing results. A file appears whole or not at all, and an earlier one survives a failure. */
#ifndef COF_IO_OUTPUT_H
#define COF_IO_OUTPUT_H

#include "runtime/io/table.h"

#include <stdio.h>

/* Writes the content to `out`; its caller checks the stream for errors. */
typedef cof_status cof_writer(const void *content, FILE *out);

/* A context's guard is asked before each named file is written, and told afterwards. */
typedef struct cof_guard {
    cof_status (*permit)(struct cof_guard *guard, const char *path);
    cof_status (*record)(struct cof_guard *guard, const char *path);
    bool rehearsing; /* it is asked, and nothing is written */
} cof_guard;

/* NULL, "-" or /dev/stdout. */
bool cof_is_standard_output(const char *path);

cof_status cof_write_file(cof_context *context, const char *path, cof_writer *write,
                          const void *content);

/* Creates a folder and its parents, unless they exist. */
cof_status cof_make_folder(cof_context *context, const char *path);

typedef enum {
    COF_OUTPUT_TABLE,
    COF_OUTPUT_CSV,
    COF_OUTPUT_FIT,
    COF_OUTPUT_PAGE,
    COF_OUTPUT_FOLDER
} cof_output_kind;

/* Refuses an extension that names a format in which such an output is not written. */
cof_status cof_check_extension(cof_context *context, const char *path, cof_output_kind kind);

/* As .tsv, .npy or .h5ad if `path` ends so, and otherwise as CSV; with gzip if .gz follows. */
cof_status cof_table_write(cof_context *context, const cof_table *table, const char *path);

/* Each table as FOLDER/NAME`suffix`.csv. Creates the folder. */
cof_status cof_tables_write(cof_context *context, const cof_tables *tables, const char *folder,
                            const char *suffix);

/* One CSV field, quoted if need be. Text that a spreadsheet would run as a formula gets a leading
 * apostrophe, which the reader takes off again. */
void cof_csv_text(FILE *out, const char *text);

/* A number that reads back exactly; nothing for NaN. */
void cof_csv_number(FILE *out, double value);

#endif
