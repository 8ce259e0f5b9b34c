/* An archive is a fit in memory: arrays of numbers or texts under paths such as
 * "views/pose/loadings". Each part writes and reads its own folder; `store` saves the whole. */
#ifndef COF_BASE_ARCHIVE_H
#define COF_BASE_ARCHIVE_H

#include "runtime/base/memory.h"

enum { COF_PATH_SIZE = 320, COF_MAX_RANK = 3, COF_ANY = -1 };

typedef struct {
    int rank;
    long size[COF_MAX_RANK]; /* when reading, COF_ANY accepts any size */
} cof_shape;

#define COF_SCALAR ((cof_shape){0, {0}})
#define COF_VECTOR(n) ((cof_shape){1, {(n)}})
#define COF_MATRIX(rows, columns) ((cof_shape){2, {(rows), (columns)}})
#define COF_CUBE(layers, rows, columns) ((cof_shape){3, {(layers), (rows), (columns)}})

long cof_shape_count(cof_shape shape);

typedef struct cof_entry {
    struct cof_entry *next;
    char path[COF_PATH_SIZE];
    cof_shape shape;
    double *numbers; /* one of these two is set */
    const char **texts;
    bool per_row;    /* it holds this rank's rows alone */
    cof_arena arena; /* owns the content, unless that is lent */
} cof_entry;

/* Start one as {.context = context}. */
typedef struct {
    cof_context *context;
    cof_entry *entries; /* in the order first written */
    bool failed;        /* a write ran out of memory */
} cof_archive;

/* An archive that is freed when its scope is left. */
#define COF_ARCHIVE(name, its_context)                                                             \
    __attribute__((cleanup(cof_archive_free))) cof_archive name = {.context = (its_context)}

typedef struct {
    cof_archive *archive;
    char path[COF_PATH_SIZE]; /* empty, or ending in a slash */
} cof_folder;

cof_folder cof_root(cof_archive *archive);
cof_folder cof_subfolder(const cof_folder *parent, const char *format, ...) COF_PRINTF(2);

/* Writing replaces an entry of the same name, and copies what it is given. A failure marks the
 * archive: check cof_archive_status once, after a series of writes. */
void cof_put(const cof_folder *folder, const char *name, cof_shape shape, const double *values);
void cof_put_number(const cof_folder *folder, const char *name, double value);
void cof_put_texts(const cof_folder *folder, const char *name, cof_shape shape,
                   const char *const *texts);
void cof_put_text(const cof_folder *folder, const char *name, const char *text);

/* Copies nothing: the values must stay as they are for as long as the archive is used. */
void cof_lend(const cof_folder *folder, const char *name, cof_shape shape, double *values);

/* A zeroed entry for the caller to fill; NULL on failure. */
double *cof_put_zeros(const cof_folder *folder, const char *name, cof_shape shape);

/* The same for an array with a row for each of this rank's training rows. */
double *cof_put_rows(const cof_folder *folder, const char *name, cof_shape shape);

/* Gives the first rank every rank's rows of those arrays. The other ranks keep their own. */
cof_status cof_archive_gather(cof_archive *archive);

/* Adds a line to the list of texts `name`. */
void cof_append_text(const cof_folder *folder, const char *name, const char *format, ...)
    COF_PRINTF(3);

static inline cof_status cof_archive_status(const cof_archive *archive)
{
    return archive->failed ? COF_FAULT : COF_OK;
}

/* NULL if there is no such entry. Its shape and type are unchecked. */
const cof_entry *cof_find(const cof_folder *folder, const char *name);

/* Reading trusts nothing: a missing entry, another shape or type, or a number that is not finite
 * is a fault that names the path. The results point into the archive. */
cof_status cof_get(const cof_folder *folder, const char *name, cof_shape shape,
                   const double **values);
cof_status cof_get_number(const cof_folder *folder, const char *name, double *value);
cof_status cof_get_texts(const cof_folder *folder, const char *name, cof_shape shape,
                         const char *const **texts);
cof_status cof_get_text(const cof_folder *folder, const char *name, const char **text);

/* As cof_get, but NaN and infinities pass; and the entry's sizes replace each COF_ANY. */
cof_status cof_get_sized(const cof_folder *folder, const char *name, cof_shape *shape,
                         const double **values);

/* Copies every entry under `from` to the same place under `to`, which must lie outside it. */
void cof_copy_folder(const cof_folder *from, const cof_folder *to);
void cof_remove_folder(const cof_folder *folder);
void cof_archive_free(cof_archive *archive);

#endif
