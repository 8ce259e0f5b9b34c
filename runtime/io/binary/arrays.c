/* Reading arrays from HDF5 files. */
#include "runtime/io/binary/arrays.h"

#include "runtime/io/cells.h"
#include "runtime/io/formats.h"

#include <math.h>
#include <string.h>

enum { MOST_TEXT_BYTES = 1 << 16, MOST_LISTED = 1000 };

const char *cof_hdf5_path(const cof_hdf5 *from, const char *group, const char *name)
{
    const char *path = cof_format(from->arena, "%s/%s", group, name);
    return path ? path : "";
}

const char *cof_hdf5_parent(const cof_hdf5 *from, const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *parent = slash ? cof_copy_text(from->arena, path, (size_t)(slash - path)) : NULL;
    return parent ? parent : "";
}

bool cof_hdf5_has(const cof_hdf5 *from, const char *group, const char *name)
{
    COF_HDF5(object, cof_h5_open(from->file, cof_hdf5_path(from, group, name)));
    return object >= 0;
}

bool cof_hdf5_has_attribute(const cof_hdf5 *from, const char *path, const char *attribute)
{
    COF_HDF5(object, cof_h5_open(from->file, path));
    return H5Aexists(object, attribute) > 0;
}

bool cof_hdf5_is_group(const cof_hdf5 *from, const char *path)
{
    COF_HDF5(object, cof_h5_open(from->file, path));
    return H5Iget_type(object) == H5I_GROUP;
}

cof_status cof_hdf5_unreadable(const cof_hdf5 *from, const char *path)
{
    return COF_FAIL(from->arena->context,
                    "cannot read %s:%s: it is damaged, or compressed by a filter that this program "
                    "lacks; save it with gzip compression or none",
                    from->file->path, path);
}

cof_status cof_hdf5_damaged(const cof_hdf5 *from, const char *path)
{
    return COF_FAIL(from->arena->context,
                    "%s:%s is damaged: its parts do not fit together; save it again",
                    from->file->path, path);
}

/* A dataset, one field of it, or an attribute. */
typedef struct {
    const cof_hdf5 *from;
    const char *path, *label, *field;
    hid_t handle;
    bool is_attribute;
} holder;

static cof_status read_as(const holder *self, hid_t type, void *values)
{
    COF_HDF5(record, H5Tcreate(H5T_COMPOUND, H5Tget_size(type)));
    if (self->field) H5Tinsert(record, self->field, 0, type);
    const herr_t outcome = self->is_attribute ? H5Aread(self->handle, type, values)
                                              : H5Dread(self->handle, self->field ? record : type,
                                                        H5S_ALL, H5S_ALL, H5P_DEFAULT, values);
    return outcome >= 0 ? COF_OK : cof_hdf5_unreadable(self->from, self->path);
}

static cof_status read_texts(const holder *self, hid_t type, long count, const char **texts)
{
    cof_arena *arena = self->from->arena;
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

/* A cell of `type` may itself be an array of numbers. */
static cof_status read_cells(const holder *self, hid_t type, cof_array *array)
{
    cof_arena *arena = self->from->arena;
    COF_HDF5(space, (self->is_attribute ? H5Aget_space : H5Dget_space)(self->handle));
    hsize_t sizes[H5S_MAX_RANK] = {1}, inner[H5S_MAX_RANK];
    const int rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    const H5T_class_t class = H5Tget_class(type);
    const int inner_rank = class == H5T_ARRAY ? H5Tget_array_dims2(type, inner) : 0;
    if (rank < 0 || (class != H5T_INTEGER && class != H5T_FLOAT && class != H5T_ENUM &&
                     class != H5T_STRING && inner_rank < 1))
        return COF_FAIL(arena->context, "%s is not an array of numbers or of text", self->label);
    double columns = 1;
    for (int axis = 1; axis < rank; axis++) columns = fmin(columns * (double)sizes[axis], 1e30);
    for (int axis = 0; axis < inner_rank; axis++)
        columns = fmin(columns * (double)inner[axis], 1e30);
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
    if (array->texts) return read_texts(self, type, count, array->texts);
    COF_HDF5(numbers, inner_rank ? H5Tarray_create2(H5T_NATIVE_DOUBLE, (unsigned)inner_rank, inner)
                                 : H5Tcopy(H5T_NATIVE_DOUBLE));
    return read_as(self, numbers, array->numbers);
}

static cof_status refuse_absent(const cof_hdf5 *from, const char *path)
{
    cof_levels paths;
    COF_TRY(cof_hdf5_datasets(from, &paths));
    return COF_FAIL(from->arena->context, "%s has no array %s; it has %s", from->file->path, path,
                    paths.count ? cof_list_names(from->arena, paths.count, paths.names) : "none");
}

static cof_status read_field(holder *self, cof_array *array)
{
    const char *parent = cof_hdf5_parent(self->from, self->path);
    COF_HDF5(records, cof_h5_open(self->from->file, parent));
    COF_HDF5(whole, H5Dget_type(records));
    self->handle = records;
    self->field = self->path + strlen(parent) + (*parent != '\0');
    const int at =
        H5Tget_class(whole) == H5T_COMPOUND ? H5Tget_member_index(whole, self->field) : -1;
    if (at < 0) return refuse_absent(self->from, self->path);
    COF_HDF5(type, H5Tget_member_type(whole, (unsigned)at));
    return read_cells(self, type, array);
}

cof_status cof_hdf5_array(const cof_hdf5 *from, const char *path, const char *attribute,
                          cof_array *array)
{
    cof_arena *arena = from->arena;
    COF_HDF5(object, cof_h5_open(from->file, path));
    COF_HDF5(attached, attribute ? H5Aopen(object, attribute, H5P_DEFAULT) : H5I_INVALID_HID);
    holder self = {.from = from,
                   .path = path,
                   .label = cof_format(arena, "%s:%s", from->file->path, path),
                   .handle = attribute ? attached : object,
                   .is_attribute = attribute != NULL};
    COF_TRY(cof_arena_status(arena));
    if (attribute && attached < 0)
        return COF_FAIL(arena->context, "%s lacks its attribute '%s'", self.label, attribute);
    if (object < 0) return read_field(&self, array);
    COF_HDF5(type, (attribute ? H5Aget_type : H5Dget_type)(self.handle));
    return read_cells(&self, type, array);
}

const char *cof_hdf5_label(const cof_hdf5 *from, const char *path, const char *attribute)
{
    cof_array array = {0};
    const bool found = cof_hdf5_has_attribute(from, path, attribute) &&
                       cof_hdf5_array(from, path, attribute, &array) == COF_OK;
    return found && array.texts && array.rows == 1 ? array.texts[0] : "";
}

typedef struct {
    const cof_hdf5 *from;
    cof_levels *list; /* with room for MOST_LISTED */
} listing;

static herr_t list_member(hid_t group, const char *name, const H5L_info_t *link, void *closure)
{
    (void)group, (void)link;
    const listing *self = closure;
    self->list->names[self->list->count++] = cof_format(self->from->arena, "%s", name);
    return self->list->count == MOST_LISTED;
}

cof_status cof_hdf5_members(const cof_hdf5 *from, const char *path, cof_levels *names)
{
    COF_HDF5(object, cof_h5_open(from->file, path));
    COF_HDF5(type, H5Dget_type(object));
    const int fields = H5Tget_class(type) == H5T_COMPOUND ? H5Tget_nmembers(type) : 0;
    *names = (cof_levels){0, COF_NEW(from->arena, const char *, fields ? fields : MOST_LISTED)};
    COF_TRY(cof_arena_status(from->arena));
    if (H5Iget_type(object) == H5I_GROUP)
        H5Literate(object, H5_INDEX_NAME, H5_ITER_INC, NULL, list_member, &(listing){from, names});
    for (int i = 0; i < fields; i++) {
        char *name = H5Tget_member_name(type, (unsigned)i);
        names->names[names->count++] = cof_format(from->arena, "%s", name ? name : "");
        H5free_memory(name);
    }
    return cof_arena_status(from->arena);
}

/* Looking at a dataset is not reading it, so one that lies outside is listed like any other.
 * MATLAB keeps its own business in #refs# and #subsystem#. */
static herr_t list_dataset(hid_t root, const char *name, const H5L_info_t *link, void *closure)
{
    (void)root;
    const listing *self = closure;
    if (link->type == H5L_TYPE_SOFT || *name == '#') return 0;
    cof_h5file looking = {.path = self->from->file->path, .id = self->from->file->id};
    COF_HDF5(object, cof_h5_open(&looking, name));
    if (*looking.outside || H5Iget_type(object) == H5I_DATASET)
        self->list->names[self->list->count++] = cof_hdf5_path(self->from, "", name);
    return self->list->count == MOST_LISTED;
}

cof_status cof_hdf5_datasets(const cof_hdf5 *from, cof_levels *paths)
{
    *paths = (cof_levels){0, COF_NEW(from->arena, const char *, MOST_LISTED)};
    COF_TRY(cof_arena_status(from->arena));
    H5Lvisit(from->file->id, H5_INDEX_NAME, H5_ITER_INC, list_dataset, &(listing){from, paths});
    return cof_arena_status(from->arena);
}
