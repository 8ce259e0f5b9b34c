#include "runtime/io/h5file.h"

#include "runtime/io/output.h"

#include <errno.h>
#include <lzf.h>
#include <stdlib.h>

#pragma weak lzf_decompress /* a static trainer has none */

/* h5py's LZF filter, whose third setting is usually the size of a chunk. Returns 0 on failure. */
static size_t unpack_lzf(unsigned flags, size_t setting_count, const unsigned settings[],
                         size_t size, size_t *room, void **chunk)
{
    if (!(flags & H5Z_FLAG_REVERSE)) return 0;
    size_t guess = setting_count > 2 && settings[2] > size ? settings[2] : size + 1;
    for (; guess <= UINT32_MAX; guess *= 2) {
        void *plain = H5allocate_memory(guess, true);
        if (!plain) return 0;
        errno = 0;
        const size_t got = lzf_decompress(*chunk, (unsigned)size, plain, (unsigned)guess);
        const bool too_small = errno == E2BIG;
        H5free_memory(got > 0 ? *chunk : plain);
        if (got > 0) {
            *chunk = plain;
            *room = guess;
        }
        if (got > 0 || !too_small) return got;
    }
    return 0;
}

static cof_status read_open(cof_h5file *file, bool locked, cof_h5_reader *read, void *closure)
{
    static const H5Z_class2_t lzf = {.version = H5Z_CLASS_T_VERS,
                                     .id = 32000,
                                     .decoder_present = true,
                                     .name = "lzf",
                                     .filter = unpack_lzf};
    if (lzf_decompress) H5Zregister(&lzf);
    COF_HDF5(access, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_sec2(access);
    H5Pset_file_locking(access, locked, true);
    COF_HDF5(id, H5Fopen(file->path, H5F_ACC_RDONLY, access));
    file->id = id;
    return read(file, closure);
}

cof_status cof_h5_read(cof_context *context, const char *path, bool locked, cof_h5_reader *read,
                       void *closure)
{
    cof_h5file file = {.path = path};
    cof_status status = COF_FAULT;
    H5E_BEGIN_TRY { status = read_open(&file, locked, read, closure); }
    H5E_END_TRY;
    /* HDF5 loses a block on meeting a wrong checksum, and at exit would print lines about that. */
    if (status != COF_OK) H5Eset_auto2(H5E_DEFAULT, NULL, NULL);
    if (!*file.outside) return status;
    return COF_FAIL(context,
                    "%s:%s is an external link, a virtual dataset or stored in another file, and "
                    "those are not followed; give a file that holds the values itself",
                    path, file.outside);
}

/* NOLINTBEGIN(readability-non-const-parameter): HDF5 fixes the signature */
static herr_t refuse_link(const char *parent, const char *group, const char *target,
                          const char *object, unsigned *flags, hid_t access, void *leads_outside)
{
    (void)parent, (void)group, (void)target, (void)object, (void)flags, (void)access;
    *(bool *)leads_outside = true;
    return -1;
}
/* NOLINTEND(readability-non-const-parameter) */

hid_t cof_h5_open(cof_h5file *file, const char *path)
{
    bool leads_outside = false;
    COF_HDF5(links, H5Pcreate(H5P_LINK_ACCESS));
    if (H5Pset_elink_cb(links, refuse_link, &leads_outside) < 0) return H5I_INVALID_HID;
    const hid_t object = H5Oopen(file->id, path, links);
    if (H5Iget_type(object) == H5I_DATASET) {
        COF_HDF5(creation, H5Dget_create_plist(object));
        leads_outside =
            H5Pget_layout(creation) == H5D_VIRTUAL || H5Pget_external_count(creation) > 0;
    }
    if (!leads_outside) return object;
    cof_release_hdf5(&object);
    if (!*file->outside) snprintf(file->outside, sizeof file->outside, "%s", path);
    return H5I_INVALID_HID;
}

bool cof_h5_put(hid_t file, const char *path, const char *attribute, hid_t type, int rank,
                const hsize_t *sizes, const void *cells)
{
    COF_HDF5(space, H5Screate_simple(rank, sizes, NULL));
    if (attribute) {
        COF_HDF5(made, H5Acreate_by_name(file, path, attribute, type, space, H5P_DEFAULT,
                                         H5P_DEFAULT, H5P_DEFAULT));
        return H5Awrite(made, type, cells) >= 0;
    }
    COF_HDF5(linking, H5Pcreate(H5P_LINK_CREATE));
    H5Pset_create_intermediate_group(linking, 1);
    COF_HDF5(made, H5Dcreate2(file, path, type, space, linking, H5P_DEFAULT, H5P_DEFAULT));
    return H5Dwrite(made, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, cells) >= 0;
}

double cof_h5_stated_length(const unsigned char *superblock)
{
    enum { LENGTH_AT = 28 };
    double length = 0;
    for (int i = 7; i >= 0; i--) length = 256 * length + superblock[LENGTH_AT + i];
    return length;
}

typedef struct {
    unsigned char *bytes;
    size_t size;
} file_image;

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

static cof_status build_image(cof_context *context, double size, cof_h5_writer *write,
                              const void *content, file_image *image)
{
    COF_TRY(cof_memory_check(context, 2 * size, "saving it"));
    COF_HDF5(access, H5Pcreate(H5P_FILE_ACCESS));
    H5Pset_fapl_core(access, (size_t)size, false);
    H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18); /* checksummed, widely read */
    H5Pset_file_image_callbacks(access, &(H5FD_file_image_callbacks_t){.image_realloc = grow_image,
                                                                       .image_free = leave_image,
                                                                       .udata_copy = share_closure,
                                                                       .udata_free = leave_closure,
                                                                       .udata = image});

    char name[64]; /* HDF5 tells open files apart by name; this one cannot exist on a disk */
    snprintf(name, sizeof name, "/dev/null/%p", (const void *)image);
    const hid_t file = H5Fcreate(name, H5F_ACC_EXCL, H5P_DEFAULT, access);
    const cof_status status = file < 0 ? COF_OK : write(file, content);
    const bool closed = H5Fclose(file) >= 0;
    COF_TRY(status);
    if (!closed || !image->bytes || cof_h5_stated_length(image->bytes) > (double)image->size)
        return COF_FAIL(context, "HDF5 could not build the file in memory");
    image->size = (size_t)cof_h5_stated_length(image->bytes);
    return COF_OK;
}

static cof_status write_image(const void *content, FILE *out)
{
    const file_image *image = content;
    fwrite(image->bytes, 1, image->size, out);
    return COF_OK;
}

cof_status cof_h5_write(cof_context *context, const char *path, double size, cof_h5_writer *write,
                        const void *content)
{
    file_image image = {0};
    cof_status status = COF_OK;
    H5E_BEGIN_TRY { status = build_image(context, size, write, content, &image); }
    H5E_END_TRY;
    if (status == COF_OK)
        status = cof_write_file(context, path, write_image, &image);
    else
        cof_set_error(context, "cannot write %s: %s", path, context->error);
    free(image.bytes);
    return status;
}
