/* Tables in the data's own units: what readers give, and what queries return. */
#ifndef COF_IO_TABLE_H
#define COF_IO_TABLE_H

#include "runtime/base/memory.h"

enum { COF_MAX_ROWS = 1000000000, COF_MAX_COLUMNS = 10000000, COF_MAX_LEVELS = 10000 };

typedef struct {
    long count;
    const char **names;
} cof_names;
/* The place of the name, or -1. */
long cof_names_find(cof_names list, const char *name);

/* The distinct texts of a column. A cell holds its index here. A number column has none. */
typedef cof_names cof_levels;

/* A column beside the ids that has a different whole number or text in every row. */
typedef struct {
    const char *name;
    const char **texts; /* [rows as they were read] */
    bool like_ids;      /* its numbers have a pattern that measurements lack */
} cof_key;

/* What reading found out about a table from a file. All zeros for any other. */
typedef struct {
    bool screened;          /* for slips, as screen.h says; --as-is turns that off */
    bool as_is;             /* the user did so */
    const char *id_heading; /* of the column that gave the ids, or NULL */
    bool indexed;           /* that column is an index which pandas or R wrote */
    const char *missing;    /* the codes of --missing, or NULL */
    long key_count;
    const cof_key *keys; /* [key_count] */
    long spare_rows;     /* lines of bare separators at the end, which may be rows of gaps */
} cof_origin;

typedef struct {
    const char *name;   /* of the view or input that it is meant for */
    const char *source; /* the file, for messages */
    long rows, columns;
    const char **ids;          /* [rows], or NULL for rows known by position */
    const char **column_names; /* [columns] */
    cof_levels *levels;        /* [columns], or NULL if every column holds numbers */
    double *values;            /* [rows, columns]; NaN is a gap */
    const char *id_name;       /* the heading of the ids; NULL for "id" */
    const long *lines;         /* [rows] each row's line in the source (0: none), or NULL */
    const bool *dates;         /* [columns] which hold dates, as days since 1970; or NULL */
    const bool *categories;    /* [columns] which the file declares to be categories; or NULL */
    const bool *ordered;       /* [columns] and whose levels it declares to be in order; or NULL */
    cof_origin origin;

    /* In place of `values`, for a table that is left in its file. See also data/blocks.h. */
    const struct cof_stored *stored;
    const long *picked; /* [columns] of the file's; NULL for all */
} cof_table;

/* Tables joined by id: each has the same rows, with gaps where it lacks one. */
typedef struct {
    long rows;
    const char **ids; /* [rows] */
    long count;
    cof_table *tables; /* [count] */
} cof_tables;

/* A table of zeros, whose column names the caller fills in. */
cof_status cof_table_new(cof_arena *arena, const char *name, long rows, const char **ids,
                         long columns, cof_table *table);

/* NULL if there is no table of that name. */
const cof_table *cof_tables_find(const cof_tables *tables, const char *name);

/* The position of the column of that name, or -1. */
long cof_table_column(const cof_table *table, const char *name);

static inline bool cof_table_is_text(const cof_table *table, long column)
{
    return table->levels && table->levels[column].count > 0;
}

/* A cell as text: its level, or its number written into `buffer`. NULL for a gap. */
enum { COF_NUMBER_SIZE = 32 };
const char *cof_table_text(const cof_table *table, long row, long column,
                           char buffer[COF_NUMBER_SIZE]);

/* "FILE:LINE" or "FILE, row ID", to start a message with. */
const char *cof_table_place(cof_arena *arena, const cof_table *table, long row);

/* "1", "2", ...: the names of rows or columns that have none. NULL if memory runs out. */
const char **cof_counting_names(cof_arena *arena, long count);

/* The text, or its start and an ellipsis if it has more than `most` characters. */
const char *cof_shorten(cof_arena *arena, const char *text, long most);

/* "'a', 'b', 'c' and 12 more", for a message. */
const char *cof_list_names(cof_arena *arena, long count, const char *const *names);

/* Copies of the listed rows, where -1 gives a row of gaps. Names and levels are shared. */
cof_status cof_table_subset(cof_arena *arena, const cof_table *table, long count, const long *rows,
                            cof_table *subset);
cof_status cof_tables_subset(cof_arena *arena, const cof_tables *tables, long count,
                             const long *rows, cof_tables *subset);

/* Cuts a table down, in place, to the listed columns, which are distinct. */
cof_status cof_table_keep_columns(cof_arena *arena, cof_table *table, long count,
                                  const long *columns);

/* Numbers the distinct values of a column, text or not, in sorted order: group [rows] receives
 * each row's index in `levels`, or -1 for a gap. */
cof_status cof_table_groups(cof_arena *arena, const cof_table *table, long column,
                            cof_levels *levels, long **group);

#endif
