/* Within the HDF5 reader: its arrays, and the matrices and frames that are made of them. */
#ifndef COF_IO_BINARY_ARRAYS_H
#define COF_IO_BINARY_ARRAYS_H

#include "runtime/io/binary/sparse.h"
#include "runtime/io/h5file.h"

/* An open file. Results go in `arena`. */
typedef struct {
    cof_arena *arena;
    cof_h5file *file;
    bool may_stay;  /* a table of numbers need not be read yet */
    const char *id; /* the names of --id, or NULL */
} cof_hdf5;

typedef struct {
    long rows, columns; /* a vector is one column, and axes after the first are flattened */
    double *numbers;    /* one of these two is set */
    const char **texts;
} cof_array;

/* arrays.c */

/* GROUP/NAME; or, if memory runs out, a path at which there is nothing. */
const char *cof_hdf5_path(const cof_hdf5 *from, const char *group, const char *name);

/* The path without its last part; empty for the root. */
const char *cof_hdf5_parent(const cof_hdf5 *from, const char *path);

bool cof_hdf5_has(const cof_hdf5 *from, const char *group, const char *name);
bool cof_hdf5_has_attribute(const cof_hdf5 *from, const char *path, const char *attribute);
bool cof_hdf5_is_group(const cof_hdf5 *from, const char *path);

/* Reads the dataset at `path`, or its attribute if that is not NULL. One field of a dataset of
 * records is at DATASET/FIELD. */
cof_status cof_hdf5_array(const cof_hdf5 *from, const char *path, const char *attribute,
                          cof_array *array);

/* An attribute that is one text; empty if there is none. */
const char *cof_hdf5_label(const cof_hdf5 *from, const char *path, const char *attribute);

/* The names of a group's members or of a dataset's fields; none for anything else. */
cof_status cof_hdf5_members(const cof_hdf5 *from, const char *path, cof_levels *names);

/* The paths of the file's first thousand datasets. */
cof_status cof_hdf5_datasets(const cof_hdf5 *from, cof_levels *paths);

/* Each sets a message about the object, and returns COF_FAULT. */
cof_status cof_hdf5_unreadable(const cof_hdf5 *from, const char *path);
cof_status cof_hdf5_damaged(const cof_hdf5 *from, const char *path);

/* matrix.c */

/* Reads a dataset, or a group that holds a sparse matrix, as a table without names. */
cof_status cof_hdf5_matrix(const cof_hdf5 *from, const char *path, cof_table *table);

/* Adds the compressed rows or columns in a group's data, indices and indptr. */
cof_status cof_hdf5_compressed(const cof_hdf5 *from, const char *group, bool by_rows,
                               cof_sparse *cells);

/* frame.c: AnnData's data frames, and datasets of records. */

/* The member of a frame that names its rows; NULL if `path` is no frame, or has none. */
const char *cof_frame_index(const cof_hdf5 *from, const char *path);

/* The `count` texts of that member. */
cof_status cof_frame_names(const cof_hdf5 *from, const char *path, long count, const char ***names);

/* Gives the table's rows their ids: the frame's column that --id names, or else its index. */
cof_status cof_frame_ids(const cof_hdf5 *from, const char *path, cof_table *table);

/* Reads a frame with its ids: the one column `only`, or all if that is NULL. */
cof_status cof_frame_read(const cof_hdf5 *from, const char *path, const char *only,
                          cof_table *table);

/* anndata.c */

/* Reads whatever is at `path`, with the names that any AnnData around it gives. */
cof_status cof_read_annotated(const cof_hdf5 *from, const char *path, cof_table *table);
bool cof_is_anndata(const cof_hdf5 *from, const char *group);

#endif
