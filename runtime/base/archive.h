/* An archive stores a fit's arrays of numbers or texts under paths such as "views/pose/loadings",
 * and io/store saves the whole. Only that and checkpoints go by path; all else goes by field.h. */
#ifndef COF_BASE_ARCHIVE_H
#define COF_BASE_ARCHIVE_H

#include "runtime/base/memory.h"

enum { COF_PATH_SIZE = 320, COF_MAX_RANK = 3 };

typedef struct {
    int rank;
    long size[COF_MAX_RANK];
} cof_shape;

#define COF_SCALAR ((cof_shape){0, {0}})
#define COF_VECTOR(n) ((cof_shape){1, {(n)}})
#define COF_MATRIX(rows, columns) ((cof_shape){2, {(rows), (columns)}})
#define COF_CUBE(layers, rows, columns) ((cof_shape){3, {(layers), (rows), (columns)}})

long cof_shape_count(cof_shape shape);

/* What an axis counts. */
typedef enum {
    COF_BY_ONE = 1,   /* an axis of length 1 */
    COF_BY_ROW,       /* training rows; while training, this rank's alone */
    COF_BY_COLUMN,    /* of a view or a node, with those that are not modelled */
    COF_BY_ARGUMENT,  /* of a map: its latent dimensions, then its inputs */
    COF_BY_DIMENSION, /* of a latent block; elsewhere, of all blocks */
    COF_BY_INDUCING,  /* points */
    COF_BY_CLASS,     /* of rows or of columns */
    COF_BY_INPUT,     /* of a layer, a kernel or a classifier */
    COF_BY_OUTPUT,
    COF_BY_ITEM, /* of a list: starts, levels, exemplars, sentences */
    COF_MEANINGS
} cof_meaning;

/* How the last axis changes when the latents x become T^-T x. */
typedef enum {
    COF_STILL,
    COF_AS_WEIGHTS, /* by T */
    COF_AS_SQUARES, /* by the squares of its entries */
    COF_AS_POINTS,  /* by T^-T */
    COF_AS_SPREADS  /* as the variances of points */
} cof_turn;

typedef struct cof_entry {
    struct cof_entry *next;
    char path[COF_PATH_SIZE];
    cof_shape shape;
    double *numbers; /* one of these two is set */
    const char **texts;
    bool per_row;    /* it holds this rank's rows alone */
    cof_turn turn;   /* as its field declared */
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
    long size[COF_MEANINGS];  /* of its fields' axes; a subfolder inherits them */
    long modelled;            /* columns; a node's folder alone has these two */
    const long *stored;       /* [modelled] where each stands among all columns */
} cof_folder;

cof_folder cof_root(cof_archive *archive);
cof_folder cof_top_folder(cof_archive *archive, const char *name);
cof_folder cof_subfolder(const cof_folder *parent, const char *format, ...) COF_PRINTF(2);

/* Writing replaces an entry of the same name, and copies what it is given. A failure marks the
 * archive: check cof_archive_status once, after a series of writes. */
void cof_put(const cof_folder *folder, const char *name, cof_shape shape, const double *values);
void cof_put_texts(const cof_folder *folder, const char *name, cof_shape shape,
                   const char *const *texts);

/* Copies nothing: the values must stay as they are for as long as the archive is used. */
void cof_lend(const cof_folder *folder, const char *name, cof_shape shape, double *values);

/* A zeroed entry for the caller to fill; NULL on failure. */
double *cof_put_zeros(const cof_folder *folder, const char *name, cof_shape shape);

/* Gives the first rank every rank's rows of the fields by row. The other ranks keep their own. */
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

/* Reading trusts nothing: a missing entry, or another shape or type, is a fault that names the
 * path. The results point into the archive. */
cof_status cof_get(const cof_folder *folder, const char *name, cof_shape shape,
                   const double **values);
cof_status cof_get_texts(const cof_folder *folder, const char *name, cof_shape shape,
                         const char *const **texts);
/* Such a fault, of any kind: "is missing". */
cof_status cof_damaged(const cof_folder *folder, const char *name, const char *fault);

bool cof_folder_holds(const cof_folder *folder, const cof_entry *entry);

/* Copies every entry under `from` to the same place under `to`, which must lie outside it. */
void cof_copy_folder(const cof_folder *from, const cof_folder *to);
void cof_remove_folder(const cof_folder *folder);
void cof_archive_free(cof_archive *archive);

#endif
