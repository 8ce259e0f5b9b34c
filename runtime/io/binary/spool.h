/* A temporary file without a name, for a table whose own file cannot be read a few rows at a time.
 * It lies in $TMPDIR, or else /tmp, and is gone when its arena is freed or the process ends. */
#ifndef COF_IO_BINARY_SPOOL_H
#define COF_IO_BINARY_SPOOL_H

#include "runtime/base/memory.h"

typedef struct cof_spool cof_spool;

/* `source` is for messages. */
cof_status cof_spool_new(cof_arena *arena, const char *source, size_t item_size, cof_spool **spool);

/* Each moves items first .. first + count - 1. */
cof_status cof_spool_write(cof_context *context, const cof_spool *spool, long first, long count,
                           const void *items);
cof_status cof_spool_read(cof_context *context, const cof_spool *spool, long first, long count,
                          void *items);

#endif
