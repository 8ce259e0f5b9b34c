/* The counts of 10x Genomics: a sparse matrix of features by cells, in Matrix Market or HDF5. The
 * table has a row for each cell, and the features of one type: a modality. */
#ifndef COF_IO_BINARY_TENX_H
#define COF_IO_BINARY_TENX_H

#include "runtime/io/binary/sparse.h"

typedef struct {
    long count;
    const char **names; /* [count] */
    const char **types; /* [count], or NULL if all are genes */
} cof_features;

/* The modalities' names, in order of first appearance. */
cof_status cof_tenx_modalities(cof_arena *arena, const cof_features *features, cof_levels *names);

/* Begins the table of the modality that `dataset` names, and gives it its column names. The caller
 * has set the `rows` and `may_stay` of `cells`. */
cof_status cof_tenx_start(cof_arena *arena, const cof_features *features, const char *path,
                          const char *dataset, cof_sparse *cells, cof_table *table);

/* Which of a file's modalities /mod/NAME is. A `dataset` of NULL will do if there is only one. */
cof_status cof_choose_modality(cof_arena *arena, const char *path, const char *dataset,
                               cof_levels names, long *chosen);

#endif
