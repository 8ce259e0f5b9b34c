/* An archive as HDF5. */
#include "runtime/io/h5file.h"
#include "runtime/io/output.h"
#include "runtime/io/store/store.h"

#include <string.h>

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
    return cof_h5_put(file, entry->path, NULL, type, entry->shape.rank, sizes, cells);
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
    COF_HDF5(type, text_type(width));
    return write_array(file, entry, type, cells);
}

static cof_status write_fit(hid_t file, const void *content)
{
    const cof_archive *fit = content;
    const int version = COF_FORMAT_VERSION;
    COF_HDF5(type, text_type(strlen(COF_FORMAT)));
    if (!cof_h5_put(file, "/", "format", type, 0, NULL, COF_FORMAT) ||
        !cof_h5_put(file, "/", "format_version", H5T_NATIVE_INT, 0, NULL, &version))
        return COF_FAIL(fit->context, "HDF5 could not store the format's name");
    for (const cof_entry *entry = fit->entries; entry; entry = entry->next)
        if (!write_entry(fit->context, file, entry))
            return COF_FAIL(fit->context, "HDF5 could not store /%s", entry->path);
    return COF_OK;
}

cof_status cof_store_write(const cof_archive *fit, const char *path)
{
    enum { OVERHEAD = 512 }; /* for each array's header, and its share of a group */
    COF_TRY(cof_archive_status(fit));
    double bytes = 4096;
    long count = 0;
    for (const cof_entry *entry = fit->entries; entry; entry = entry->next, count++)
        bytes += OVERHEAD + (double)cof_shape_count(entry->shape) * (double)cell_size(entry);
    if (count > COF_MOST_OBJECTS / 2)
        return COF_FAIL(fit->context,
                        "cannot write %s: the fit has %ld arrays, and the limit is %d", path, count,
                        COF_MOST_OBJECTS / 2);
    return cof_h5_write(fit->context, path, bytes, write_fit, fit);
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
