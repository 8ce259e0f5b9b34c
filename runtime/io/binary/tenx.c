#include "runtime/io/binary/tenx.h"

#include "runtime/base/vector.h"
#include "runtime/io/index.h"

#include <string.h>

/* "CRISPR Guide Capture" becomes crispr_guide_capture. NULL if memory runs out. */
static const char *modality_of(cof_arena *arena, const char *type)
{
    static const char *const usual[][2] = {{"Gene Expression", "rna"},
                                           {"Antibody Capture", "protein"},
                                           {"Peaks", "atac"},
                                           {"", "rna"}};
    for (long i = 0; i < COF_COUNT(usual); i++)
        if (strcmp(type, usual[i][0]) == 0) return usual[i][1];
    char *name = cof_format(arena, "%s", type);
    for (char *at = name; at && *at; at++) {
        if (*at >= 'A' && *at <= 'Z') *at += 'a' - 'A';
        if ((*at < 'a' || *at > 'z') && (*at < '0' || *at > '9')) *at = '_';
    }
    return name;
}

/* modality [features], which may be NULL, receives each one's place among the names. */
static cof_status sort_features(cof_arena *arena, const cof_features *features, cof_levels *names,
                                long *modality)
{
    cof_index index = {.arena = arena};
    for (long f = 0; f < features->count; f++) {
        const char *name = modality_of(arena, features->types ? features->types[f] : "");
        const long at = name ? cof_index_add(&index, name) : -1;
        if (at < 0) return COF_FAULT;
        if (modality) modality[f] = at;
    }
    *names = (cof_levels){index.count, index.texts};
    return COF_OK;
}

cof_status cof_tenx_modalities(cof_arena *arena, const cof_features *features, cof_levels *names)
{
    return sort_features(arena, features, names, NULL);
}

cof_status cof_choose_modality(cof_arena *arena, const char *path, const char *dataset,
                               cof_levels names, long *chosen)
{
    if (names.count == 0) return COF_FAIL(arena->context, "%s has no features", path);
    for (*chosen = 0; *chosen < names.count; ++*chosen)
        if (dataset ? strncmp(dataset, "/mod/", 5) == 0 &&
                          strcmp(dataset + 5, names.names[*chosen]) == 0
                    : names.count == 1)
            return COF_OK;
    return COF_FAIL(arena->context, "%s holds a table for each of %s; name one, as in %s:/mod/%s",
                    path, cof_list_names(arena, names.count, names.names), path, names.names[0]);
}

cof_status cof_tenx_start(cof_arena *arena, const cof_features *features, const char *path,
                          const char *dataset, cof_sparse *cells, cof_table *table)
{
    long *column_of = COF_NEW(arena, long, features->count), chosen = 0, kept = 0;
    table->column_names = COF_NEW(arena, const char *, features->count);
    COF_TRY(cof_arena_status(arena));
    cof_levels names;
    COF_TRY(sort_features(arena, features, &names, column_of));
    COF_TRY(cof_choose_modality(arena, path, dataset, names, &chosen));
    for (long f = 0; f < features->count; f++) {
        column_of[f] = column_of[f] == chosen ? kept++ : -1;
        if (column_of[f] >= 0) table->column_names[column_of[f]] = features->names[f];
    }
    cells->columns = features->count;
    cells->column_of = column_of;
    return cof_sparse_start(cells, arena, table);
}
