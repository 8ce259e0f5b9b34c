/* The DATA of a command line: which files there are, and reading each. */
#ifndef COF_IO_SOURCE_H
#define COF_IO_SOURCE_H

#include "runtime/io/table.h"

typedef enum { COF_HEADER_AUTO, COF_HEADER_YES, COF_HEADER_NO } cof_header;

/* One table, not yet read. */
typedef struct {
    const char *name;     /* given, or the file's stem made an identifier; once bound, its slot's */
    const char *path;     /* "-" is standard input */
    const char *dataset;  /* inside an HDF5 file, or NULL */
    const char *picks;    /* "a,b..c" or "-a,-b", or NULL */
    const char *label;    /* the three together, as the user would write them */
    const char *id;       /* names that the id column may have, "none", or NULL to recognise it */
    const char *missing;  /* further spellings of a gap, or NULL */
    const char *encoding; /* NULL for UTF-8 */
    long skip;            /* lines before the table */
    cof_header header;
    bool as_is;            /* no slips are looked for */
    const char *fitted_id; /* for new rows: the id column of training, or NULL */
    cof_names fitted;      /* for new rows: the columns that the fit has, which are not ids */
    bool transposed;
    bool from_folder;
    bool may_stay; /* in its file, if that can be read in pieces; never with `missing` */
} cof_source;

typedef struct {
    long count;
    cof_source *of; /* [count] */
} cof_sources;

/* The options of these names, with repeats joined by commas. All zeros is the default. An item of
 * the last four may start with TABLE=, and is then for that table alone. */
typedef struct {
    const char *id, *transpose, *as_is;
    const char *missing, *encoding, *skip, *header;
} cof_read_options;

/* Resolves words such as name=FILE:a,b..c, FILE and FOLDER without reading any table. A named
 * table replaces a folder's of the same name. `options` may be NULL. */
cof_status cof_sources_resolve(cof_arena *arena, long word_count, const char *const *words,
                               const cof_read_options *options, cof_sources *sources);

/* NULL if there is no source of that name. */
const cof_source *cof_sources_find(const cof_sources *sources, const char *name);

/* Whether `name` is the whole of "a,b,c", or one of its items. */
bool cof_list_has(const char *list, const char *name);

cof_status cof_table_read(cof_arena *arena, const cof_source *source, cof_table *table);

/* Reads the FILE or FILE:a,b of an option such as --labels. `options` may be NULL. */
cof_status cof_table_read_word(cof_arena *arena, const char *word, const cof_read_options *options,
                               cof_table *table);

#endif
