#include "runtime/io/binary/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct cof_spool {
    const char *source, *folder;
    long item_size;
    int file;
};

static cof_status refuse(cof_context *context, const cof_spool *self)
{
    return COF_FAIL(context,
                    "cannot unpack %s into %s: %s; set TMPDIR to a folder that has room for it",
                    self->source, self->folder, strerror(errno));
}

static void close_spool(void *object)
{
    const cof_spool *self = object;
    if (self->file >= 0) close(self->file);
}

cof_status cof_spool_new(cof_arena *arena, const char *source, size_t item_size, cof_spool **spool)
{
    const char *folder = getenv("TMPDIR");
    if (!folder || !*folder) folder = "/tmp";
    char *name = cof_format(arena, "%s/cofactor-XXXXXX", folder);
    cof_spool *self = name ? cof_allocate_owner(arena, sizeof *self, close_spool) : NULL;
    if (!self) return COF_FAULT;
    *self = (cof_spool){source, folder, (long)item_size, mkostemp(name, O_CLOEXEC)};
    if (self->file < 0) return refuse(arena->context, self);
    unlink(name);
    *spool = self;
    return COF_OK;
}

cof_status cof_spool_write(cof_context *context, const cof_spool *spool, long first, long count,
                           const void *items)
{
    const long size = count * spool->item_size, offset = first * spool->item_size;
    for (long done = 0, moved = 0; done < size; done += moved) {
        moved =
            pwrite(spool->file, (const char *)items + done, (size_t)(size - done), offset + done);
        if (moved <= 0) return refuse(context, spool);
    }
    return COF_OK;
}

cof_status cof_spool_read(cof_context *context, const cof_spool *spool, long first, long count,
                          void *items)
{
    const long size = count * spool->item_size, offset = first * spool->item_size;
    for (long done = 0, moved = 0; done < size; done += moved) {
        moved = pread(spool->file, (char *)items + done, (size_t)(size - done), offset + done);
        if (moved <= 0) return refuse(context, spool);
    }
    return COF_OK;
}
