/* HDF5 files, for tables and fits alike. What is read comes from the one file that was named. */
#ifndef COF_IO_H5FILE_H
#define COF_IO_H5FILE_H

#include "runtime/base/memory.h"

#include <hdf5.h>

static inline void cof_release_hdf5(const hid_t *handle)
{
    if (*handle >= 0) H5Idec_ref(*handle);
}

/* A handle that is closed when its scope is left. A failure shows in the next call that uses it. */
#define COF_HDF5(name, value) __attribute__((cleanup(cof_release_hdf5))) const hid_t name = (value)

typedef struct {
    const char *path;
    hid_t id;          /* negative if the file could not be opened */
    char outside[256]; /* the first path that led to another file, or empty */
} cof_h5file;

/* Opens the file for `read`, with HDF5's own messages silenced. It fails, whatever `read` returns,
 * if that tried to open something outside the file. `locked` keeps writers off while it is open. */
typedef cof_status cof_h5_reader(cof_h5file *file, void *closure);
cof_status cof_h5_read(cof_context *context, const char *path, bool locked, cof_h5_reader *read,
                       void *closure);

/* The only way to a group or a dataset. Negative if there is none, or if it is an external link, a
 * virtual dataset, or stored externally. */
hid_t cof_h5_open(cof_h5file *file, const char *path);

/* Builds a file of about `size` bytes in memory and then writes it whole, so that HDF5 never meets
 * a full disk. */
typedef cof_status cof_h5_writer(hid_t file, const void *content);
cof_status cof_h5_write(cof_context *context, const char *path, double size, cof_h5_writer *write,
                        const void *content);

/* Adds a dataset, and the groups above it; or, unless `attribute` is NULL, an attribute. */
bool cof_h5_put(hid_t file, const char *path, const char *attribute, hid_t type, int rank,
                const hsize_t *sizes, const void *cells);

/* The file's length according to its superblock, of version 2 or later with 8-byte addresses. */
double cof_h5_stated_length(const unsigned char *superblock);

#endif
