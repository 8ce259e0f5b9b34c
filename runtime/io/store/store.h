/* The fit file: an archive as HDF5. Every message names the file. */
#ifndef COF_IO_STORE_STORE_H
#define COF_IO_STORE_STORE_H

#include "runtime/base/field.h"

#define COF_FORMAT "cofactor-fit"
enum { COF_FORMAT_VERSION = 1 };

COF_FIELD(COF_MODEL_SOURCE, "model/source");

/* More groups and arrays than any model within the compiler's limits needs. */
enum { COF_MOST_OBJECTS = 50000 };

/* Replaces the file atomically: after a failure or a kill, an earlier file is still whole. */
cof_status cof_store_write(const cof_archive *fit, const char *path);

/* Fails as a write to `path` would, by beginning one and abandoning it. */
cof_status cof_store_check_writable(cof_context *context, const char *path);

/* Adds the file's entries to an empty archive. It trusts nothing: a file that is truncated,
 * foreign or newer, that refers to other files, or that claims more than it holds is refused. */
cof_status cof_store_read(const char *path, cof_archive *fit);

/* Adds one field to an empty archive, if the file has it. */
cof_status cof_store_read_field(const char *path, const cof_field *field, cof_archive *fit);

/* Reads /model/source alone, with the same checks. */
cof_status cof_store_read_source(cof_arena *arena, const char *path, const char **source);

#endif
