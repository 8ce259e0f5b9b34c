/* The file is built in memory and then written in one piece, so HDF5 never meets a full disk. */
#include "runtime/data/output.h"
#include "runtime/store/handle.h"
#include "runtime/store/store.h"

#include <stdlib.h>
#include <string.h>

typedef struct {
    unsigned char *bytes;
    size_t size;
} file_image;

/* Texts are UTF-8 of one width, padded with zeros: unlike HDF5's heap of strings, their size can be
 * checked before they are read. */
static hid_t text_type(size_t width)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, width);
    H5Tset_cset(type, H5T_CSET_UTF8);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    return type;
}

static size_t cell_size(const cof_entry *entry)
{
    if (!entry->texts) return sizeof(double);
    size_t width = 1;
    for (long i = 0, count = cof_shape_count(entry->shape); i < count; i++)
        if (strlen(entry->texts[i]) > width) width = strlen(entry->texts[i]);
    return width;
}

static bool write_array(hid_t file, const cof_entry *entry, hid_t type, const void *cells)
{
    hsize_t sizes[COF_MAX_RANK];
    for (int i = 0; i < entry->shape.rank; i++) sizes[i] = (hsize_t)entry->shape.size[i];
    COF_HANDLE(space, H5Screate_simple(entry->shape.rank, sizes, NULL));
    COF_HANDLE(linking, H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(linking, 1);
    COF_HANDLE(array,
               H5Dcreate2(file, entry->path, type, space, linking, H5P_DEFAULT, H5P_DEFAULT));
    return H5Dwrite(array, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) >= 0;
}

static bool write_entry(cof_context *context, hid_t file, const cof_entry *entry)
{
    if (!entry->texts) return write_array(file, entry, H5T_NATIVE_DOUBLE, entry->numbers);
    const long count = cof_shape_count(entry->shape);
    const size_t width = cell_size(entry);
    COF_SCRATCH(scratch, context);
    char *cells = cof_allocate(&scratch, count, width);
    if (!cells) return false;
    for (long i = 0; i < count; i++)
        memcpy(cells + (size_t)i * width, entry->texts[i], strlen(entry->texts[i]));
    COF_HANDLE(type, text_type(width));
    return write_array(file, entry, type, cells);
}

static bool write_attribute(hid_t file, const char *name, hid_t type, const void *value)
{
    COF_HANDLE(space, H5Screate(H5S_SCALAR));
    COF_HANDLE(attribute, H5Acreate2(file, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    return H5Awrite(attribute, type, value) >= 0;
}

static bool write_format(hid_t file)
{
    const int version = COF_FORMAT_VERSION;
    COF_HANDLE(type, text_type(strlen(COF_FORMAT)));
    return write_attribute(file, "format", type, COF_FORMAT) &&
           write_attribute(file, "format_version", H5T_NATIVE_INT, &version);
}

static cof_status estimate_size(const cof_archive *fit, size_t *size)
{
    enum { OVERHEAD = 512 }; /* for each array's header, and its share of a group */
    double bytes = 4096;
    long count = 0;
    for (const cof_entry *entry = fit->entries; entry; entry = entry->next, count++)
        bytes += OVERHEAD + (double)cof_shape_count(entry->shape) * (double)cell_size(entry);
    if (count > COF_MOST_OBJECTS / 2)
        return COF_FAIL(fit->context, "the fit has %ld arrays, and the limit is %d", count,
                        COF_MOST_OBJECTS / 2);
    *size = (size_t)bytes;
    return cof_memory_check(fit->context, 2 * bytes, "saving the fit");
}

/* HDF5 grows the image through these, and so leaves it to us when the file is closed. A copy taken
 * earlier by H5Fget_file_image would have a wrong checksum. */
static void *grow_image(void *bytes, size_t size, H5FD_file_image_op_t reason, void *closure)
{
    (void)reason;
    unsigned char *grown = realloc(bytes, size);
    if (grown) *(file_image *)closure = (file_image){grown, size};
    return grown;
}

static herr_t leave_image(void *bytes, H5FD_file_image_op_t reason, void *closure)
{
    (void)bytes, (void)reason, (void)closure;
    return 0;
}

static void *share_closure(void *closure) { return closure; }
static herr_t leave_closure(void *closure) { return closure ? 0 : -1; }

static cof_status build_image(const cof_archive *fit, file_image *image)
{
    size_t size = 0;
    COF_TRY(estimate_size(fit, &size));
    COF_HANDLE(access, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(access, size, false);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); /* checksummed, widely read */
    H5Pset_file_image_callbacks(access, &(H5FD_file_image_callbacks_t){.image_realloc = grow_image,
                                                                       .image_free = leave_image,
                                                                       .udata_copy = share_closure,
                                                                       .udata_free = leave_closure,
                                                                       .udata = image});

    char name[64]; /* HDF5 tells open files apart by name; this one cannot exist on a disk */
    snprintf(name, sizeof name, "/dev/null/%p", (const void *)image);
    const hid_t file = H5Fcreate(name, H5F_ACC_EXCL, H5P_DEFAULT, access);
    const bool begun = write_format(file);
    const cof_entry *entry = fit->entries;
    while (begun && entry && write_entry(fit->context, file, entry)) entry = entry->next;
    const bool closed = H5Fclose(file) >= 0;
    if (begun && entry) return COF_FAIL(fit->context, "HDF5 could not store /%s", entry->path);
    if (!begun || !closed || cof_stated_length(image->bytes) > (double)image->size)
        return COF_FAIL(fit->context, "HDF5 could not build the file in memory");
    image->size = (size_t)cof_stated_length(image->bytes);
    return COF_OK;
}

static cof_status write_image(const void *content, FILE *out)
{
    const file_image *image = content;
    fwrite(image->bytes, 1, image->size, out);
    return COF_OK;
}

cof_status cof_store_write(const cof_archive *fit, const char *path)
{
    COF_TRY(cof_archive_status(fit));
    file_image image = {0};
    cof_status status = COF_OK;
    H5E_BEGIN_TRY { status = build_image(fit, &image); }
    H5E_END_TRY;
    if (status == COF_OK)
        status = cof_write_file(fit->context, path, write_image, &image);
    else
        cof_set_error(fit->context, "cannot write %s: %s", path, fit->context->error);
    free(image.bytes);
    return status;
}

static cof_status write_nothing(const void *content, FILE *out)
{
    (void)content;
    (void)out;
    return COF_INTERRUPTED;
}

cof_status cof_store_check_writable(cof_context *context, const char *path)
{
    const cof_status status = cof_write_file(context, path, write_nothing, NULL);
    return status == COF_INTERRUPTED ? COF_OK : status;
}
