/* Tables in the data's own units: what readers give, and what queries return. */
#ifndef COF_DATA_TABLE_H
#define COF_DATA_TABLE_H

#include "runtime/base/memory.h"

/* The distinct texts of a column. A cell holds its index here. A number column has none. */
typedef struct {
    long count;
    const char **names;
} cof_levels;

typedef struct {
    const char *name;   /* of the view or input that it is meant for */
    const char *source; /* the file, for messages */
    long rows, columns;
    const char **ids;          /* [rows], or NULL for rows known by position */
    const char **column_names; /* [columns] */
    cof_levels *levels;        /* [columns], or NULL if every column holds numbers */
    double *values;            /* [rows, columns]; NaN is a gap */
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

#endif
