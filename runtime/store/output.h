/* Output files that appear whole or not at all. */
#ifndef COF_STORE_OUTPUT_H
#define COF_STORE_OUTPUT_H

#include "runtime/base/status.h"

#include <stdio.h>

typedef struct {
    cof_context *context;
    FILE *stream;
    const char *path;
    char *target, *draft; /* NULL when writing in place: to standard output, a pipe or a device */
} cof_output;

/* A `path` of NULL or "-" is standard output. After success, cof_output_close must follow. */
cof_status cof_output_open(cof_context *context, const char *path, cof_output *output);

/* If `status`, that of the writing, is COF_OK, puts the file in place; otherwise discards it.
 * Returns the first failure, a write error on the stream included. */
cof_status cof_output_close(cof_output *output, cof_status status);

/* Fails if `path` could not be written. Leaves nothing behind. */
cof_status cof_output_check(cof_context *context, const char *path);

/* Makes the folder and its parents, where they are missing. */
cof_status cof_output_folder(cof_context *context, const char *path);

#endif
