/* What reading and writing share of HDF5. */
#ifndef COF_STORE_HANDLE_H
#define COF_STORE_HANDLE_H

#include <hdf5.h>

/* More groups and arrays than any model within the compiler's limits needs. */
enum { COF_MOST_OBJECTS = 50000 };

/* The file's length according to its superblock, of version 2 or later with 8-byte addresses. */
static inline double cof_stated_length(const unsigned char *superblock)
{
    enum { LENGTH_AT = 28 };
    double length = 0;
    for (int i = 7; i >= 0; i--) length = 256 * length + superblock[LENGTH_AT + i];
    return length;
}

static inline void cof_handle_close(const hid_t *handle)
{
    if (*handle >= 0) H5Idec_ref(*handle);
}

/* A handle of any kind, closed when its scope is left. HDF5 refuses a negative one, so a failure
 * shows in the next call that uses it. */
#define COF_HANDLE(name, value)                                                                    \
    __attribute__((cleanup(cof_handle_close))) const hid_t name = (value)

#endif
