/* Matrices in HDF5 files: dense or sparse, as NumPy or MATLAB lays them out, whole or streamed. */
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/io/binary/arrays.h"
#include "runtime/io/binary/spool.h"
#include "runtime/io/cells.h"
#include "runtime/io/formats.h"
#include "runtime/io/stored.h"

#include <math.h>
#include <string.h>

enum { BLOCK_CELLS = 1 << 16, MOST_UNPACKED_CELLS = 1 << 22 };

/* Reads rows of a matrix, or elements of a vector. */
static bool read_rows(hid_t dataset, long first, long count, long columns, double *values)
{
    const hsize_t start[] = {(hsize_t)first, 0}, sizes[] = {(hsize_t)count, (hsize_t)columns};
    COF_HDF5(space, H5Dget_space(dataset));
    const int rank = H5Sget_simple_extent_ndims(space);
    if (rank != 2 && (rank != 1 || columns != 1)) return false;
    COF_HDF5(target, H5Screate_simple(rank, sizes, NULL));
    COF_HDF5(transfer, H5Pcreate(H5P_DATASET_XFER)); /* by default each call clears a megabyte */
    H5Pset_buffer(transfer, (size_t)cof_min(count * columns + 1, BLOCK_CELLS) * sizeof *values,
                  NULL, NULL);
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL) >= 0 &&
           H5Dread(dataset, H5T_NATIVE_DOUBLE, target, space, transfer, values) >= 0;
}

/* Rows to read at once: whole chunks, so that each is inflated once, as far as memory allows. */
static long block_rows(hid_t dataset, long columns)
{
    COF_HDF5(creation, H5Dget_create_plist(dataset));
    hsize_t chunk[H5S_MAX_RANK];
    const long height =
        H5Pget_chunk(creation, H5S_MAX_RANK, chunk) > 0 ? cof_max((long)chunk[0], 1) : 1;
    return cof_min((BLOCK_CELLS / columns / height + 1) * height,
                   MOST_UNPACKED_CELLS / columns + 1);
}

typedef struct {
    cof_stored base;
    const char *source;
    hid_t dataset;
    cof_spool *spool; /* of rows, in place of a dataset that is in chunks */
} stored_matrix;

static cof_status read_spans(const cof_stored *stored, cof_context *context, long count,
                             const cof_row_span *spans)
{
    const stored_matrix *self = (const stored_matrix *)stored;
    bool read = true;
    for (const cof_row_span *span = spans; read && span < spans + count; span++) {
        if (self->spool) {
            COF_TRY(cof_spool_read(context, self->spool, span->first, span->count, span->values));
            continue;
        }
        H5E_BEGIN_TRY
        {
            read =
                read_rows(self->dataset, span->first, span->count, stored->columns, span->values);
        }
        H5E_END_TRY;
    }
    return read ? COF_OK
                : COF_FAIL(context, "cannot read %s: it has changed, or is damaged", self->source);
}

static void release(void *object) { cof_release_hdf5(&((stored_matrix *)object)->dataset); }

/* A run of rows touches many chunks, each of which is read and inflated whole; so do that once. */
static cof_status unpack(const cof_hdf5 *from, const char *path, hid_t dataset, long N,
                         stored_matrix *self)
{
    COF_SCRATCH(scratch, from->arena->context);
    const long D = self->base.columns, step = cof_min(block_rows(dataset, D), N);
    double *block = cof_doubles(&scratch, step * D);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_spool_new(from->arena, self->source, (size_t)D * sizeof *block, &self->spool));
    for (long first = 0; first < N; first += step) {
        const long count = cof_min(step, N - first);
        if (!read_rows(dataset, first, count, D, block)) return cof_hdf5_unreadable(from, path);
        COF_TRY(cof_spool_write(scratch.context, self->spool, first, count, block));
    }
    return COF_OK;
}

/* Sets table->stored if the dataset is a matrix of numbers. */
static cof_status leave_stored(const cof_hdf5 *from, const char *path, cof_table *table)
{
    COF_HDF5(dataset, cof_h5_open(from->file, path));
    COF_HDF5(space, H5Dget_space(dataset));
    COF_HDF5(type, H5Dget_type(dataset));
    hsize_t sizes[H5S_MAX_RANK];
    if (H5Sget_simple_extent_dims(space, sizes, NULL) != 2 ||
        (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT))
        return COF_OK;
    cof_arena *arena = from->arena;
    COF_TRY(cof_check_size(arena->context, table->source, (double)sizes[0], (double)sizes[1], 0));
    stored_matrix *self = cof_allocate_owner(arena, sizeof *self, release);
    if (!self) return COF_FAULT;
    *self = (stored_matrix){{(long)sizes[1], read_spans}, table->source, H5I_INVALID_HID, NULL};
    table->rows = (long)sizes[0];
    table->columns = (long)sizes[1];
    table->stored = &self->base;
    COF_HDF5(creation, H5Dget_create_plist(dataset));
    if (H5Pget_layout(creation) == H5D_CHUNKED)
        return unpack(from, path, dataset, table->rows, self);
    H5Iinc_ref(dataset);
    self->dataset = dataset;
    return COF_OK;
}

static bool is_below(double value, long bound)
{
    return value >= 0 && value < (double)bound && value == (double)(long)value;
}

/* A vector's length; -1 for anything else. */
static long length_of(hid_t dataset)
{
    COF_HDF5(space, H5Dget_space(dataset));
    return H5Sget_simple_extent_ndims(space) == 1 ? (long)H5Sget_simple_extent_npoints(space) : -1;
}

static cof_status read_compressed(const cof_hdf5 *from, const char *group, const char *indices_name,
                                  const char *starts_name, bool by_rows, cof_sparse *cells)
{
    COF_SCRATCH(scratch, from->arena->context);
    const cof_hdf5 passing = {.arena = &scratch, .file = from->file};
    const long major = by_rows ? cells->rows : cells->columns,
               minor = by_rows ? cells->columns : cells->rows;
    COF_HDF5(data, cof_h5_open(from->file, cof_hdf5_path(&passing, group, "data")));
    COF_HDF5(indices, cof_h5_open(from->file, cof_hdf5_path(&passing, group, indices_name)));
    cof_array starts;
    COF_TRY(cof_hdf5_array(&passing, cof_hdf5_path(&passing, group, starts_name), NULL, &starts));
    const long count = length_of(data), step = block_rows(data, 1);
    bool sound = starts.numbers && starts.columns == 1 && starts.rows == major + 1 && count >= 0 &&
                 count == length_of(indices) && starts.numbers[0] == 0;
    for (long i = 0; sound && i < major; i++)
        sound = is_below(starts.numbers[i + 1], count + 1) &&
                starts.numbers[i] <= starts.numbers[i + 1];
    if (!sound) return cof_hdf5_damaged(from, group);

    double *value = cof_doubles(&scratch, step), *index = cof_doubles(&scratch, step);
    COF_TRY(cof_arena_status(&scratch));
    const long used = (long)starts.numbers[major];
    for (long first = 0, i = 0; first < used; first += step) {
        const long size = cof_min(step, used - first);
        if (!read_rows(data, first, size, 1, value) || !read_rows(indices, first, size, 1, index))
            return cof_hdf5_unreadable(from, group);
        for (long at = 0; at < size; at++) {
            while (starts.numbers[i + 1] <= (double)(first + at)) i++;
            if (!is_below(index[at], minor)) return cof_hdf5_damaged(from, group);
            const long j = (long)index[at];
            COF_TRY(cof_sparse_add(cells, by_rows ? i : j, by_rows ? j : i, value[at]));
        }
    }
    return cof_sparse_finish(cells);
}

cof_status cof_hdf5_compressed(const cof_hdf5 *from, const char *group, bool by_rows,
                               cof_sparse *cells)
{
    return read_compressed(from, group, "indices", "indptr", by_rows, cells);
}

static cof_status start_sparse(const cof_hdf5 *from, double rows, double columns, cof_table *table,
                               cof_sparse *cells)
{
    COF_TRY(
        cof_check_size(from->arena->context, table->source, fmax(rows, 0), fmax(columns, 0), 0));
    *cells = (cof_sparse){.rows = (long)rows, .columns = (long)columns, .may_stay = from->may_stay};
    return cof_sparse_start(cells, from->arena, table);
}

/* Before version 0.7, AnnData used the attributes of h5sparse. */
static cof_status read_sparse(const cof_hdf5 *from, const char *path, cof_table *table)
{
    const bool old = cof_hdf5_has_attribute(from, path, "h5sparse_format");
    const char *layout = cof_hdf5_label(from, path, old ? "h5sparse_format" : "encoding-type");
    const bool by_rows = strncmp(layout, "csr", 3) == 0;
    if (!by_rows && strncmp(layout, "csc", 3) != 0) {
        cof_levels names;
        COF_TRY(cof_hdf5_members(from, path, &names));
        return COF_FAIL(from->arena->context,
                        "%s is a group; name one of its members, as in %s/NAME. It has %s",
                        table->source, table->source,
                        names.count ? cof_list_names(from->arena, names.count, names.names)
                                    : "none");
    }
    cof_array shape;
    cof_sparse cells;
    COF_TRY(cof_hdf5_array(from, path, old ? "h5sparse_shape" : "shape", &shape));
    if (!shape.numbers || shape.rows != 2) return cof_hdf5_damaged(from, path);
    COF_TRY(start_sparse(from, shape.numbers[0], shape.numbers[1], table, &cells));
    return cof_hdf5_compressed(from, path, by_rows, &cells);
}

static cof_status read_matlab_sparse(const cof_hdf5 *from, const char *path, cof_table *table)
{
    cof_array rows;
    cof_sparse cells;
    COF_TRY(cof_hdf5_array(from, path, "MATLAB_sparse", &rows));
    if (!rows.numbers || rows.rows != 1) return cof_hdf5_damaged(from, path);
    COF_HDF5(starts, cof_h5_open(from->file, cof_hdf5_path(from, path, "jc")));
    COF_TRY(start_sparse(from, rows.numbers[0], (double)length_of(starts) - 1, table, &cells));
    return read_compressed(from, path, "ir", "jc", false, &cells);
}

/* MATLAB's first axis is HDF5's last. The others are flattened as by reshape(A, size(A, 1), []). */
static cof_status read_matlab(const cof_hdf5 *from, const char *path, const char *class,
                              cof_table *table)
{
    COF_SCRATCH(scratch, from->arena->context);
    if (strcmp(class, "double") != 0 && strcmp(class, "single") != 0 &&
        strcmp(class, "logical") != 0 && strncmp(class + (*class == 'u'), "int", 3) != 0)
        return COF_FAIL(
            scratch.context,
            "%s is a MATLAB %.40s, and only numeric and logical arrays are read; write it "
            "as CSV, with writetable or writecell",
            table->source, class);
    if (cof_hdf5_has_attribute(from, path, "MATLAB_empty"))
        return COF_FAIL(scratch.context, "%s has no rows", table->source);
    COF_HDF5(dataset, cof_h5_open(from->file, path));
    COF_HDF5(space, H5Dget_space(dataset));
    COF_HDF5(type, H5Dget_type(dataset));
    hsize_t sizes[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    if (rank < 1 || H5Tget_class(type) == H5T_COMPOUND)
        return COF_FAIL(scratch.context, "%s is not an array of real numbers", table->source);
    double columns = 1;
    for (int axis = 0; axis < rank - 1; axis++) columns = fmin(columns * (double)sizes[axis], 1e30);
    COF_TRY(cof_check_size(scratch.context, table->source, (double)sizes[rank - 1], columns, 2));
    const long N = table->rows = (long)sizes[rank - 1], D = table->columns = (long)columns;
    double *by_columns = cof_doubles(&scratch, N * D);
    table->values = cof_doubles(from->arena, N * D);
    if (!by_columns || !table->values) return COF_FAULT;
    if (H5Dread(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, by_columns) < 0)
        return cof_hdf5_unreadable(from, path);
    cof_transpose(D, N, by_columns, table->values);
    return COF_OK;
}

cof_status cof_hdf5_matrix(const cof_hdf5 *from, const char *path, cof_table *table)
{
    if (cof_hdf5_has_attribute(from, path, "MATLAB_sparse"))
        return read_matlab_sparse(from, path, table);
    if (cof_hdf5_is_group(from, path)) return read_sparse(from, path, table);
    const char *class = cof_hdf5_label(from, path, "MATLAB_class");
    if (*class) return read_matlab(from, path, class, table);
    if (from->may_stay) COF_TRY(leave_stored(from, path, table));
    if (table->stored) return COF_OK;
    cof_array array;
    COF_TRY(cof_hdf5_array(from, path, NULL, &array));
    if (array.rows == 0) return COF_FAIL(from->arena->context, "%s has no rows", table->source);
    if (array.texts)
        return cof_cells_of_texts(from->arena, array.rows, array.columns, array.texts, table);
    table->rows = array.rows;
    table->columns = array.columns;
    table->values = array.numbers;
    return COF_OK;
}
