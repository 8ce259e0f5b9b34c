/* Reading arrays from HDF5 files. */
#include "runtime/data/arrays.h"

#include "runtime/data/cells.h"
#include "runtime/data/formats.h"
#include "runtime/data/stored.h"

#include <math.h>
#include <string.h>

enum { MOST_TEXT_BYTES = 1 << 16, MOST_LISTED = 1000 };

/* A dataset or an attribute. */
typedef struct {
    const cof_hdf5 *file;
    const char *label;
    hid_t handle;
    bool is_attribute;
} holder;

static cof_status read_as(const holder *self, hid_t type, void *values)
{
    if ((self->is_attribute
             ? H5Aread(self->handle, type, values)
             : H5Dread(self->handle, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values)) >= 0)
        return COF_OK;
    return COF_FAIL(self->file->arena->context,
                    "cannot read %s: it is damaged, or compressed by a filter other than gzip",
                    self->label);
}

static cof_status read_texts(const holder *self, hid_t type, long count, const char **texts)
{
    cof_arena *arena = self->file->arena;
    COF_SCRATCH(scratch, arena->context);
    const bool variable = H5Tis_variable_str(type) > 0;
    const size_t size = variable ? sizeof(char *) : H5Tget_size(type) + 1;
    if (size > MOST_TEXT_BYTES)
        return COF_FAIL(arena->context, "%s holds texts that are too long", self->label);
    COF_HDF5(wanted, H5Tcopy(H5T_C_S1));
    H5Tset_size(wanted, variable ? H5T_VARIABLE : size);
    H5Tset_cset(wanted, H5Tget_cset(type));
    void *raw = cof_allocate(&scratch, count, size);
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(read_as(self, wanted, raw));
    cof_status status = COF_OK;
    for (long i = 0; i < count; i++) {
        char *text = variable ? ((char **)raw)[i] : (char *)raw + (size_t)i * size;
        if (status == COF_OK)
            status = cof_keep_text(arena, self->label, 0, text ? text : "", &texts[i]);
        if (variable) H5free_memory(text);
    }
    return status;
}

static cof_status read_holder(const holder *self, cof_array *array)
{
    cof_arena *arena = self->file->arena;
    COF_HDF5(space, (self->is_attribute ? H5Aget_space : H5Dget_space)(self->handle));
    COF_HDF5(type, (self->is_attribute ? H5Aget_type : H5Dget_type)(self->handle));
    hsize_t sizes[H5S_MAX_RANK] = {1};
    const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    const H5T_class_t class = H5Tget_class(type);
    if (rank < 0 ||
        (class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_ENUM && class != H5T_STRING))
        return COF_FAIL(arena->context, "%s is not an array of numbers or of text", self->label);
    double columns = 1;
    for (int axis = 1; axis < rank; axis++) columns = fmin(columns * (double)sizes[axis], 1e30);
    const double rows = H5Sget_simple_extent_type(space) == H5S_NULL ? 0 : (double)sizes[0];
    if (rows > 0)
        COF_TRY(cof_check_size(arena->context, self->label, rows, columns,
                               class == H5T_STRING ? 8 : 1));
    *array = (cof_array){.rows = (long)rows, .columns = rows > 0 ? (long)columns : 1};
    const long count = array->rows * array->columns;
    if (class == H5T_STRING)
        array->texts = COF_NEW(arena, const char *, count);
    else
        array->numbers = cof_doubles(arena, count);
    COF_TRY(cof_arena_status(arena));
    if (count == 0) return COF_OK;
    return array->texts ? read_texts(self, type, count, array->texts)
                        : read_as(self, H5T_NATIVE_DOUBLE, array->numbers);
}

typedef struct {
    cof_arena *arena;
    long count;
    const char *paths[MOST_LISTED];
} listing;

static herr_t list_dataset(hid_t root, const char *name, const H5L_info_t *link, void *closure)
{
    listing *list = closure;
    if (link->type != H5L_TYPE_HARD) return 0;
    COF_HDF5(dataset, H5Dopen2(root, name, H5P_DEFAULT));
    if (dataset >= 0) list->paths[list->count++] = cof_format(list->arena, "/%s", name);
    return list->count == MOST_LISTED;
}

static cof_status list_datasets(const cof_hdf5 *file, listing *list)
{
    *list = (listing){.arena = file->arena};
    H5Lvisit(file->file, H5_INDEX_NAME, H5_ITER_INC, list_dataset, list);
    return cof_arena_status(file->arena);
}

cof_status cof_hdf5_array(const cof_hdf5 *file, const char *path, const char *attribute,
                          cof_array *array)
{
    cof_arena *arena = file->arena;
    COF_HDF5(handle, attribute
                         ? H5Aopen_by_name(file->file, path, attribute, H5P_DEFAULT, H5P_DEFAULT)
                         : H5Dopen2(file->file, path, H5P_DEFAULT));
    const holder self = {file, cof_format(arena, "%s:%s", file->path, path), handle,
                         attribute != NULL};
    COF_TRY(cof_arena_status(arena));
    if (handle >= 0) return read_holder(&self, array);
    if (attribute)
        return COF_FAIL(arena->context, "%s lacks its attribute '%s'", self.label, attribute);
    listing list;
    COF_TRY(list_datasets(file, &list));
    return COF_FAIL(arena->context, "%s has no array %s; it has %s", file->path, path,
                    list.count ? cof_list_names(arena, list.count, list.paths) : "none");
}

bool cof_hdf5_has_attribute(const cof_hdf5 *file, const char *path, const char *attribute)
{
    return H5Aexists_by_name(file->file, path, attribute, H5P_DEFAULT) > 0;
}

bool cof_hdf5_is_group(const cof_hdf5 *file, const char *path)
{
    COF_HDF5(group, H5Gopen2(file->file, path, H5P_DEFAULT));
    return group >= 0;
}

typedef struct {
    cof_stored base;
    const char *path, *dataset;
} stored_matrix;

static bool read_span(hid_t dataset, hid_t space, long columns, const cof_row_span *span)
{
    const hsize_t start[] = {(hsize_t)span->first, 0};
    const hsize_t sizes[] = {(hsize_t)span->count, (hsize_t)columns};
    COF_HDF5(target, H5Screate_simple(2, sizes, NULL));
    return H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, sizes, NULL) >= 0 &&
           H5Dread(dataset, H5T_NATIVE_DOUBLE, target, space, H5P_DEFAULT, span->values) >= 0;
}

static bool read_each_span(const stored_matrix *self, long count, const cof_row_span *spans)
{
    COF_HDF5(file, H5Fopen(self->path, H5F_ACC_RDONLY, H5P_DEFAULT));
    COF_HDF5(dataset, H5Dopen2(file, self->dataset, H5P_DEFAULT));
    COF_HDF5(space, H5Dget_space(dataset));
    bool read = H5Sget_simple_extent_ndims(space) == 2;
    for (long i = 0; read && i < count; i++)
        read = read_span(dataset, space, self->base.columns, &spans[i]);
    return read;
}

static cof_status read_spans(const cof_stored *stored, cof_context *context, long count,
                             const cof_row_span *spans)
{
    const stored_matrix *self = (const stored_matrix *)stored;
    bool read = false;
    H5E_BEGIN_TRY { read = read_each_span(self, count, spans); }
    H5E_END_TRY;
    if (read) return COF_OK;
    return COF_FAIL(context,
                    "cannot read %s:%s: it has changed, is damaged, or is compressed by a filter "
                    "other than gzip",
                    self->path, self->dataset);
}

/* Sets table->stored if the dataset is a matrix of numbers. */
static cof_status leave_stored(const cof_hdf5 *file, const char *path, cof_table *table)
{
    COF_HDF5(dataset, H5Dopen2(file->file, path, H5P_DEFAULT));
    COF_HDF5(space, H5Dget_space(dataset));
    COF_HDF5(type, H5Dget_type(dataset));
    hsize_t sizes[H5S_MAX_RANK];
    if (H5Sget_simple_extent_dims(space, sizes, NULL) != 2 ||
        (H5Tget_class(type) != H5T_INTEGER && H5Tget_class(type) != H5T_FLOAT))
        return COF_OK;
    cof_arena *arena = file->arena;
    COF_TRY(cof_check_size(arena->context, table->source, (double)sizes[0], (double)sizes[1], 0));
    stored_matrix *stored = COF_NEW(arena, stored_matrix, 1);
    COF_TRY(cof_arena_status(arena));
    *stored = (stored_matrix){{(long)sizes[1], read_spans}, file->path, path};
    table->rows = (long)sizes[0];
    table->columns = (long)sizes[1];
    table->stored = &stored->base;
    return COF_OK;
}

cof_status cof_hdf5_table(const cof_hdf5 *file, const char *path, cof_table *table)
{
    if (file->may_stay) COF_TRY(leave_stored(file, path, table));
    if (table->stored) return COF_OK;
    cof_array array;
    COF_TRY(cof_hdf5_array(file, path, NULL, &array));
    if (array.rows == 0) return COF_FAIL(file->arena->context, "%s has no rows", table->source);
    if (array.texts)
        return cof_cells_of_texts(file->arena, array.rows, array.columns, array.texts, table);
    table->rows = array.rows;
    table->columns = array.columns;
    table->values = array.numbers;
    return COF_OK;
}

static cof_status read_file(cof_arena *arena, const cof_source *source, cof_table *table)
{
    COF_HDF5(handle, H5Fopen(source->path, H5F_ACC_RDONLY, H5P_DEFAULT));
    const cof_hdf5 file = {arena, source->path, handle, source->may_stay && !source->transposed};
    if (handle < 0)
        return COF_FAIL(arena->context,
                        "cannot read %s as HDF5: it is of another format, cut short, compressed, a "
                        "pipe, or open for writing",
                        table->source);
    if (source->dataset) table->source = cof_format(arena, "%s:%s", source->path, source->dataset);
    COF_TRY(cof_arena_status(arena));
    if (cof_hdf5_has_attribute(&file, "/obs", "_index"))
        return cof_read_anndata(&file, source->dataset ? source->dataset : "/X", table);
    if (source->dataset) return cof_hdf5_table(&file, source->dataset, table);
    listing list;
    COF_TRY(list_datasets(&file, &list));
    if (list.count == 1) return cof_hdf5_table(&file, list.paths[0], table);
    return COF_FAIL(arena->context,
                    "%s is an HDF5 file; name one of its arrays, as in %s:/PATH. It has %s",
                    source->path, source->path,
                    list.count ? cof_list_names(arena, list.count, list.paths) : "none");
}

cof_status cof_read_hdf5(cof_arena *arena, const cof_source *source, cof_table *table)
{
    cof_status status = COF_FAULT;
    H5E_BEGIN_TRY { status = read_file(arena, source, table); }
    H5E_END_TRY;
    return status;
}
