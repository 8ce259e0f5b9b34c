/* Which tables an HDF5 file holds: plain arrays, AnnData, MuData's modalities or 10x's counts. */
#include "runtime/io/binary/arrays.h"
#include "runtime/io/binary/tenx.h"
#include "runtime/io/formats.h"

#include <string.h>

typedef struct {
    cof_arena *arena;
    const cof_source *source;
    cof_table *table;
    cof_levels *modalities;
} request;

/* The group of 10x's counts: /matrix or, up to Cell Ranger 2, the one genome. NULL if none. */
static const char *find_tenx(const cof_hdf5 *from)
{
    cof_levels top;
    if (cof_hdf5_has(from, "/matrix", "barcodes")) return "/matrix";
    if (cof_hdf5_members(from, "/", &top) != COF_OK || top.count != 1) return NULL;
    const char *genome = cof_hdf5_path(from, "", top.names[0]);
    return cof_hdf5_has(from, genome, "gene_names") ? genome : NULL;
}

static cof_status read_names(const cof_hdf5 *from, const char *group, const char *name,
                             cof_array *names)
{
    COF_TRY(cof_hdf5_array(from, cof_hdf5_path(from, group, name), NULL, names));
    return names->texts && names->columns == 1 ? COF_OK : cof_hdf5_damaged(from, group);
}

static cof_status read_features(const cof_hdf5 *from, const char *group, cof_features *features)
{
    const bool typed = cof_hdf5_has(from, group, "features");
    cof_array names, types = {0};
    COF_TRY(read_names(from, group, typed ? "features/name" : "gene_names", &names));
    if (typed) COF_TRY(read_names(from, group, "features/feature_type", &types));
    *features = (cof_features){names.rows, names.texts, types.texts};
    return !typed || types.rows == names.rows ? COF_OK : cof_hdf5_damaged(from, group);
}

static cof_status read_tenx(const cof_hdf5 *from, const char *group, const char *dataset,
                            cof_table *table)
{
    cof_features features;
    cof_array barcodes;
    COF_TRY(read_features(from, group, &features));
    COF_TRY(read_names(from, group, "barcodes", &barcodes));
    table->ids = barcodes.texts;
    cof_sparse cells = {.rows = barcodes.rows, .may_stay = from->may_stay};
    COF_TRY(cof_tenx_start(from->arena, &features, from->file->path, dataset, &cells, table));
    return cof_hdf5_compressed(from, group, true, &cells);
}

static cof_status list_mudata(const cof_hdf5 *from, cof_levels *names)
{
    COF_TRY(cof_hdf5_members(from, "/mod", names));
    if (names->count > 0 && !cof_is_anndata(from, cof_hdf5_path(from, "/mod", names->names[0])))
        names->count = 0;
    return COF_OK;
}

static cof_status list_modalities(cof_h5file *file, void *closure)
{
    const request *self = closure;
    const cof_hdf5 from = {.arena = self->arena, .file = file};
    const char *tenx = find_tenx(&from);
    if (!tenx) return list_mudata(&from, self->modalities);
    cof_features features;
    COF_TRY(read_features(&from, tenx, &features));
    return cof_tenx_modalities(self->arena, &features, self->modalities);
}

cof_status cof_hdf5_modalities(cof_arena *arena, const char *path, cof_levels *names)
{
    return cof_h5_read(arena->context, path, true, list_modalities,
                       &(request){.arena = arena, .modalities = names});
}

/* The path of the file's one table. */
static cof_status find_default(const cof_hdf5 *from, const char **path)
{
    const char *file = from->file->path;
    cof_levels names;
    long chosen = 0;
    COF_TRY(list_mudata(from, &names));
    if (names.count > 0) {
        COF_TRY(cof_choose_modality(from->arena, file, NULL, names, &chosen));
        *path = cof_hdf5_path(from, "/mod", names.names[chosen]);
        return COF_OK;
    }
    *path = "/X";
    if (cof_is_anndata(from, "")) return COF_OK;
    COF_TRY(cof_hdf5_datasets(from, &names));
    if (names.count != 1)
        return COF_FAIL(
            from->arena->context,
            "%s is an HDF5 file; name one of its arrays, as in %s:/PATH. It has %s", file, file,
            names.count ? cof_list_names(from->arena, names.count, names.names) : "none");
    *path = names.names[0];
    return COF_OK;
}

/* Without doubled or final slashes, which HDF5 allows, so that a path tells what it lies in. */
static const char *tidied(cof_arena *arena, const char *path)
{
    char *tidy = COF_NEW(arena, char, (long)strlen(path) + 1);
    for (char *to = tidy; to && *path; path++)
        if (*path != '/' || (path[1] && path[1] != '/')) *to++ = *path;
    return tidy && *tidy ? tidy : NULL;
}

static cof_status read_table(cof_h5file *file, void *closure)
{
    const request *self = closure;
    const cof_source *source = self->source;
    cof_table *table = self->table;
    const cof_hdf5 from = {self->arena, file, source->may_stay && !source->transposed, source->id};
    if (file->id < 0)
        return COF_FAIL(self->arena->context,
                        "cannot read %s as HDF5: it is of another format, cut short, compressed, a "
                        "pipe, or open for writing",
                        table->source);
    const char *path = source->dataset ? tidied(self->arena, source->dataset) : NULL;
    if (path) table->source = cof_format(self->arena, "%s:%s", source->path, path);
    COF_TRY(cof_arena_status(self->arena));
    const char *tenx = !path || strncmp(path, "/mod/", 5) == 0 ? find_tenx(&from) : NULL;
    if (tenx) return read_tenx(&from, tenx, path, table);
    if (!path) COF_TRY(find_default(&from, &path));
    return cof_read_annotated(&from, path, table);
}

cof_status cof_read_hdf5(cof_arena *arena, const cof_source *source, cof_table *table)
{
    return cof_h5_read(arena->context, source->path, true, read_table,
                       &(request){.arena = arena, .source = source, .table = table});
}
