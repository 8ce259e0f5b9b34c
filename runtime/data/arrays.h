/* Within the HDF5 reader: its arrays, which AnnData's matrices and frames are made of. */
#ifndef COF_DATA_ARRAYS_H
#define COF_DATA_ARRAYS_H

#include "runtime/data/table.h"

#include <hdf5.h>

static inline void cof_release_hdf5(const hid_t *handle)
{
    if (*handle >= 0) H5Idec_ref(*handle);
}

/* A handle that is closed when its scope is left. A failure shows in the next call that uses it. */
#define COF_HDF5(name, value) __attribute__((cleanup(cof_release_hdf5))) const hid_t name = (value)

/* An open file. Results go in `arena`. */
typedef struct {
    cof_arena *arena;
    const char *path;
    hid_t file;
    bool may_stay; /* a table of numbers need not be read yet */
} cof_hdf5;

typedef struct {
    long rows, columns; /* a vector is one column, and axes after the first are flattened */
    double *numbers;    /* one of these two is set */
    const char **texts;
} cof_array;

/* Reads the dataset at `path`, or its attribute if that is not NULL. */
cof_status cof_hdf5_array(const cof_hdf5 *file, const char *path, const char *attribute,
                          cof_array *array);

/* Reads a dataset as a table without names. */
cof_status cof_hdf5_table(const cof_hdf5 *file, const char *path, cof_table *table);

bool cof_hdf5_has_attribute(const cof_hdf5 *file, const char *path, const char *attribute);
bool cof_hdf5_is_group(const cof_hdf5 *file, const char *path);

/* Reads a matrix, a frame or one of its columns, with the names of the cells and the features. */
cof_status cof_read_anndata(const cof_hdf5 *file, const char *path, cof_table *table);

#endif
