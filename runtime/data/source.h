/* The DATA of a command line: which files there are, what each is for, and reading them. */
#ifndef COF_DATA_SOURCE_H
#define COF_DATA_SOURCE_H

#include "runtime/data/data.h"

/* One table, not yet read. */
typedef struct {
    const char *name;    /* given, or the file's stem made an identifier; once bound, its slot's */
    const char *path;    /* "-" is standard input */
    const char *dataset; /* inside an HDF5 file, or NULL */
    const char *picks;   /* "a,b..c" or "-a,-b", or NULL */
    const char *label;   /* the three together, as the user would write them */
    const char *id;      /* the id column, "none", or NULL to recognise it */
    bool transposed;
    bool from_folder;
    bool may_stay; /* in its file, if that can be read a few rows at a time */
} cof_source;

typedef struct {
    long count;
    cof_source *of; /* [count] */
} cof_sources;

/* All zeros is the default. */
typedef struct {
    const char *id;        /* --id */
    const char *transpose; /* --transpose: names, separated by commas */
} cof_read_options;

/* Resolves words such as name=FILE:a,b..c, FILE and FOLDER without reading any table. A named
 * table replaces a folder's of the same name. `options` may be NULL. */
cof_status cof_sources_resolve(cof_arena *arena, long word_count, const char *const *words,
                               const cof_read_options *options, cof_sources *sources);

/* NULL if there is no source of that name. */
const cof_source *cof_sources_find(const cof_sources *sources, const char *name);

typedef struct {
    long count;
    const char **names;
} cof_names;

/* The views of `view ...`: those of --views (`listed`, which may be NULL), or else the sources
 * that are neither `claimed` by a declared view or input nor named as times or labels are. */
cof_status cof_sources_views(cof_arena *arena, const cof_sources *sources, const char *listed,
                             cof_names claimed, cof_names *views);

/* Gives sources to slots, in the slots' order, and says which became which through cof_note.
 * Training needs `every` slot; new rows need at least one. */
cof_status cof_sources_bind(cof_arena *arena, const cof_sources *sources, long slot_count,
                            const cof_slot *slots, bool every, cof_sources *bound);

cof_status cof_table_read(cof_arena *arena, const cof_source *source, cof_table *table);

/* Reads every source, and joins the tables. */
cof_status cof_tables_read(cof_arena *arena, const cof_sources *sources, cof_tables *tables);

/* Reads the FILE or FILE:a,b of an option such as --labels. `options` may be NULL. */
cof_status cof_table_read_word(cof_arena *arena, const char *word, const cof_read_options *options,
                               cof_table *table);

#endif
