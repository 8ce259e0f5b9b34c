/* Whole files, read and written. Writing is atomic. */
#ifndef DRIVER_FILES_H
#define DRIVER_FILES_H

#include "runtime/base/memory.h"

/* Whether the file exists and holds exactly this text. */
bool file_holds(const char *path, const char *text);

/* Finds out before long work what would make a write fail after it. */
cof_status file_check_writable(cof_context *context, const char *path);

/* A `path` of NULL or "-" is standard output. */
cof_status file_write_text(cof_context *context, const char *path, const char *text);
cof_status file_copy(cof_context *context, const char *from, const char *to);

#endif
