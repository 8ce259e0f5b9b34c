/* A fit may come from anyone. Only what write.c can produce is accepted: a tree of groups and of
 * plain arrays, whose cells together take no more room than the file does. */
#include "runtime/io/h5file.h"
#include "runtime/io/store/store.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    cof_archive *fit;
    const char *file;
    cof_h5file *open;
    const char *only;  /* the one entry to read, or NULL for all */
    double bytes_left; /* of the file's size, which the arrays share */
    long objects;
    cof_status status;
} reader;

typedef struct {
    reader *from;
    const char *path; /* of the group: empty, or ending in a slash */
} group_walk;

static cof_status damaged(const reader *from, const char *path, const char *fault)
{
    return COF_FAIL(from->fit->context, "%s is damaged: /%s %s; fit the model again", from->file,
                    path, fault);
}

static cof_status foreign(const reader *from)
{
    return COF_FAIL(from->fit->context,
                    "%s is not a Cofactor fit; give the file that `fit` wrote with -o", from->file);
}

/* Looks at the superblock before HDF5 does. Versions before 2 have no checksums. */
static cof_status check_superblock(reader *from)
{
    enum { VERSION_AT = 8, ADDRESS_SIZE_AT = 9, SIZE = 48 };
    cof_context *context = from->fit->context;
    struct stat facts;
    const bool exists = stat(from->file, &facts) == 0;
    if (exists && !S_ISREG(facts.st_mode)) return foreign(from);
    FILE *in = exists ? fopen(from->file, "rb") : NULL;
    if (!in) return COF_FAIL(context, "cannot read %s: %s", from->file, strerror(errno));
    unsigned char head[SIZE] = {0};
    const size_t got = fread(head, 1, SIZE, in);
    fclose(in);

    if (memcmp(head, "\211HDF\r\n\032\n", got < VERSION_AT ? got : VERSION_AT) != 0)
        return foreign(from);
    if (got == SIZE && (head[VERSION_AT] < 2 || head[ADDRESS_SIZE_AT] != 8)) return foreign(from);
    from->bytes_left = (double)facts.st_size;
    if (got == SIZE && cof_h5_stated_length(head) <= from->bytes_left) return COF_OK;
    return COF_FAIL(context, "%s is truncated, after %.0f bytes; copy it again, or fit again",
                    from->file, from->bytes_left);
}

static bool is_fixed_text(hid_t type)
{
    return H5Tget_class(type) == H5T_STRING && H5Tis_variable_str(type) == 0;
}

static bool is_number(hid_t type)
{
    const H5T_class_t kind = H5Tget_class(type);
    return (kind == H5T_FLOAT || kind == H5T_INTEGER) && H5Tget_size(type) <= sizeof(double);
}

/* Reads one whole number, or one text of at most `room` bytes. */
static bool read_attribute(hid_t file, const char *name, bool is_text, size_t room, void *value)
{
    COF_HDF5(attribute, H5Aopen(file, name, H5P_DEFAULT));
    COF_HDF5(type, H5Aget_type(attribute));
    COF_HDF5(space, H5Aget_space(attribute));
    if (H5Sget_simple_extent_npoints(space) != 1) return false;
    if (!is_text) return is_number(type) && H5Aread(attribute, H5T_NATIVE_LONG, value) >= 0;
    return is_fixed_text(type) && H5Tget_size(type) <= room && H5Aread(attribute, type, value) >= 0;
}

static cof_status check_format(const reader *from, hid_t file)
{
    char format[32] = "";
    long version = 0;
    if (!read_attribute(file, "format", true, sizeof format - 1, format) ||
        strcmp(format, COF_FORMAT) != 0 ||
        !read_attribute(file, "format_version", false, 0, &version) || version < 1)
        return foreign(from);
    if (version <= COF_FORMAT_VERSION) return COF_OK;
    return COF_FAIL(from->fit->context,
                    "%s was written by a newer Cofactor, in format version %ld, and this one reads "
                    "version %d; upgrade Cofactor, or fit the model again",
                    from->file, version, COF_FORMAT_VERSION);
}

/* Finds the array's shape, and charges its cells against the file's size. */
static cof_status measure(reader *from, const char *path, hid_t array, size_t cell_size,
                          cof_shape *shape)
{
    COF_HDF5(creation, H5Dget_create_plist(array));
    const H5D_layout_t layout = H5Pget_layout(creation);
    if (layout != H5D_CONTIGUOUS && layout != H5D_COMPACT)
        return damaged(from, path, "is compressed");

    COF_HDF5(space, H5Dget_space(array));
    hsize_t sizes[H5S_MAX_RANK];
    shape->rank = H5Sget_simple_extent_dims(space, sizes, NULL);
    if (shape->rank < 0 || shape->rank > COF_MAX_RANK) return damaged(from, path, "has no shape");
    double bytes = (double)cell_size;
    for (int i = 0; i < shape->rank; i++) {
        if (sizes[i] > INT32_MAX) return damaged(from, path, "is larger than the file");
        shape->size[i] = (long)sizes[i];
        bytes *= (double)sizes[i];
    }
    from->bytes_left -= bytes;
    if (from->bytes_left < 0 || bytes != (double)H5Dget_storage_size(array))
        return damaged(from, path, "is larger than the file");
    return COF_OK;
}

static cof_status read_texts(reader *from, const char *path, hid_t array, hid_t type,
                             cof_shape shape)
{
    const long count = cof_shape_count(shape);
    const size_t width = H5Tget_size(type);
    COF_SCRATCH(scratch, from->fit->context);
    char *cells = cof_allocate(&scratch, count, width);
    const char **texts = COF_NEW(&scratch, const char *, count);
    COF_TRY(cof_arena_status(&scratch));
    if (H5Dread(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) < 0)
        return damaged(from, path, "cannot be read");
    for (long i = 0; i < count; i++, cells += width)
        texts[i] = cof_copy_text(&scratch, cells, strnlen(cells, width));
    COF_TRY(cof_arena_status(&scratch));
    const cof_folder root = cof_root(from->fit);
    cof_put_texts(&root, path, shape, texts);
    return cof_archive_status(from->fit);
}

static cof_status read_array(reader *from, const char *path, hid_t array)
{
    COF_HDF5(type, H5Dget_type(array));
    if (!is_number(type) && !is_fixed_text(type))
        return damaged(from, path, "holds neither numbers nor text of a fixed width");
    cof_shape shape = {0};
    COF_TRY(measure(from, path, array, H5Tget_size(type), &shape));
    if (!is_number(type)) return read_texts(from, path, array, type, shape);

    const cof_folder root = cof_root(from->fit);
    double *numbers = cof_put_zeros(&root, path, shape);
    COF_TRY(cof_archive_status(from->fit));
    if (H5Dread(array, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) < 0)
        return damaged(from, path, "cannot be read");
    return COF_OK;
}

static cof_status read_group(reader *from, const char *path, hid_t group);

/* The limits on a path's length and on the number of objects also end any cycle of groups. */
static cof_status read_member(const group_walk *walk, const char *name, bool is_hard)
{
    reader *from = walk->from;
    char path[COF_PATH_SIZE];
    const int length = snprintf(path, sizeof path, "%s%s", walk->path, name);
    if (length > COF_PATH_SIZE - 2 || strchr(name, '/'))
        return damaged(from, path, "is too long a name");
    if (++from->objects > COF_MOST_OBJECTS) return damaged(from, path, "is one entry too many");
    if (from->only && strncmp(from->only, path, (size_t)length) != 0) return COF_OK;

    char absolute[COF_PATH_SIZE + 1];
    snprintf(absolute, sizeof absolute, "/%s", path);
    COF_HDF5(member, cof_h5_open(from->open, absolute));
    if (!is_hard) return damaged(from, path, "is a link");
    if (H5Iget_type(member) == H5I_DATASET) return read_array(from, path, member);
    if (H5Iget_type(member) != H5I_GROUP) return damaged(from, path, "cannot be read");
    memcpy(path + length, "/", 2);
    return read_group(from, path, member);
}

static herr_t visit_member(hid_t group, const char *name, const H5L_info_t *link, void *closure)
{
    (void)group;
    const group_walk *walk = closure;
    walk->from->status = read_member(walk, name, link->type == H5L_TYPE_HARD);
    return walk->from->status != COF_OK;
}

static cof_status read_group(reader *from, const char *path, hid_t group)
{
    group_walk walk = {from, path};
    if (H5Literate(group, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, visit_member, &walk) < 0)
        return damaged(from, path, "cannot be listed");
    return from->status;
}

static cof_status read_checked(cof_h5file *file, void *closure)
{
    reader *from = closure;
    from->open = file;
    if (file->id < 0) return damaged(from, "", "cannot be opened");
    COF_TRY(check_format(from, file->id));
    return read_group(from, "", file->id);
}

/* A fit is replaced whole, never changed, so it needs no lock. */
static cof_status read_file(reader *from)
{
    COF_TRY(check_superblock(from));
    return cof_h5_read(from->fit->context, from->file, false, read_checked, from);
}

cof_status cof_store_read(const char *path, cof_archive *fit)
{
    return read_file(&(reader){.fit = fit, .file = path});
}

cof_status cof_store_read_field(const char *path, const cof_field *field, cof_archive *fit)
{
    return read_file(&(reader){.fit = fit, .file = path, .only = field->path});
}

cof_status cof_store_read_source(cof_arena *arena, const char *path, const char **source)
{
    COF_ARCHIVE(fit, arena->context);
    reader from = {.fit = &fit, .file = path, .only = COF_MODEL_SOURCE.path};
    COF_TRY(read_file(&from));
    const cof_folder root = cof_root(&fit);
    const char *text = NULL;
    if (cof_load_text(&root, &COF_MODEL_SOURCE, &text) != COF_OK)
        return damaged(&from, from.only, "is missing");
    *source = cof_copy_text(arena, text, strlen(text));
    return cof_arena_status(arena);
}
