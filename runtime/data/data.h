/* From tables to the numbers that a model sees, and back.
 *
 * A slot is a view or an input of a model. A view's columns are divided into cuts, one for each
 * node about it; an input has one cut, or none if it only groups rows. A coding,
 * learned from the training tables and kept in the fit, turns each cut into a matrix of centred,
 * scaled or indicator columns. */
#ifndef COF_DATA_DATA_H
#define COF_DATA_DATA_H

#include "runtime/base/archive.h"
#include "runtime/io/table.h"

typedef enum { COF_SCALE_VIEW, COF_SCALE_COLUMNS, COF_SCALE_NONE, COF_SCALE_AUTO } cof_scaling;

typedef enum {
    COF_MEASUREMENTS, /* centred and scaled; a density is converted back to the data's units */
    COF_COORDINATES,  /* centred and scaled, with no density */
    COF_BINARY,       /* 0 or 1, as they are */
    COF_COUNTS,       /* whole numbers from 0, as they are */
    COF_LABELS,       /* one indicator column for each level */
    COF_COVARIATES,   /* numbers centred and scaled; text as indicators of every level but the first
                       */
    COF_CATEGORIES,   /* as COF_COVARIATES, but numbers too are read as levels */
    COF_RATINGS,      /* ordered levels, each as its rank over the highest rank */
    COF_EXPOSURES     /* one column of positive numbers, as the offsets of exposure.h */
} cof_content;

enum { COF_MAX_RATINGS = 101 }; /* levels in a column: 0 to 100 */

typedef enum { COF_EXPOSURE_NONE, COF_EXPOSURE_TOTAL, COF_EXPOSURE_INPUT } cof_exposure;

/* A column by name or, if `name` is NULL, by position from 1. */
typedef struct {
    const char *name;
    long position;
} cof_column_ref;

typedef struct {
    cof_column_ref first, last; /* the same for a single column */
} cof_column_range;

typedef struct {
    cof_content content;
    long range_count; /* 0 takes every column */
    const cof_column_range *ranges;
    cof_exposure exposure; /* of counts */
    long exposure_input;   /* a slot, for COF_EXPOSURE_INPUT */
    cof_levels levels;     /* of ratings, from the lowest; none if the data tell */
} cof_cut;

typedef struct {
    const char *name;
    bool is_input;
    bool named_by_data; /* one of `view ...` */
    bool groups_rows;   /* an input of `by` or `factorise`: its first column labels each row */
    bool is_time;       /* what a gp prior runs over, so never levels */
    cof_scaling scaling;
    bool has_one_noise; /* its columns share a noise variance */
    long cut_count;
    const cof_cut *cuts;
} cof_slot;

/* One cut's D modelled columns. Constant columns are not among them; the indicators of one
 * table column stand together. */
typedef struct {
    long width;         /* D */
    const long *column; /* [D] the table column behind each */
    const long *level;  /* [D] the level that it indicates, or -1 */
    const char **names; /* [D] */
    long stored_width;  /* D and the constant columns: how many rows its arrays have in a fit */
    const long *stored; /* [D] where each modelled column stands among those */
} cof_layout;

typedef struct {
    long columns;              /* of the training table */
    const char **column_names; /* [columns] */
    const double *center;      /* [columns] modelled = (y - center) / scale */
    const double *scale;       /* [columns] 0 marks a column that is not modelled */
    const cof_levels *levels;  /* [columns] sorted, or ranked; a count of 0 for numbers */
    const double *mean;        /* [columns] of counts and exposures; NULL if the fit lacks them */
    const cof_layout *layouts; /* [cut_count] */
    const double *observed;    /* [columns] cells of each in training; not kept in a fit */
    long observed_rows;        /* training rows with at least one cell */
    long missing_cells;        /* within those rows */
    cof_levels warnings;       /* sentences about the columns that were left out */

    /* How the table was read, so that new rows are read alike; see cof_origin. */
    const char *id_heading, *missing;
    bool as_is;
} cof_slot_coding;

typedef struct {
    long slot_count;
    const cof_slot *slots;
    const cof_slot_coding *of; /* [slot_count] */
} cof_coding;

typedef struct {
    const double *values;  /* [N,D] in modelled units, NaN for a gap; NULL if the table is absent */
    bool complete;         /* no gaps */
    double log_jacobian;   /* -sum of log scale over the observed COF_MEASUREMENTS cells */
    const double *offsets; /* [N] under COF_EXPOSURE_TOTAL; otherwise NULL */
} cof_block;

typedef struct {
    const cof_block *blocks; /* [cut_count] */
    /* With groups_rows: each row's group [N]. The training levels come first, in the coding's
     * order, and levels new to these rows follow. */
    const long *group;
    long group_count;
    /* If the table was left in its file. Its blocks then have no values; see subset.h. */
    const cof_table *stored;
} cof_slot_data;

/* The N rows that this process holds. */
typedef struct cof_data {
    const cof_coding *coding;
    long rows;       /* N */
    long total_rows; /* over all ranks */
    const char **ids;
    const cof_slot_data *of;      /* [slot_count] */
    const long *in_file;          /* [N] the rows of the stored tables; NULL for all, in order */
    const struct cof_data *whole; /* on the first of several ranks, all rows; otherwise NULL */
} cof_data;

/* `tables` are named after the slots, and every slot needs one. */
cof_status cof_coding_learn(cof_arena *arena, long slot_count, const cof_slot *slots,
                            const cof_tables *tables, cof_coding *coding);
void cof_coding_save(const cof_coding *coding, cof_archive *fit);
cof_status cof_coding_load(cof_arena *arena, long slot_count, const cof_slot *slots,
                           cof_archive *fit, cof_coding *coding);

/* Codes training rows or new ones, matching columns by name. A slot with no table is absent.
 * With `consume`, the tables' values may be overwritten, to save a copy. */
cof_status cof_data_code(cof_arena *arena, const cof_coding *coding, cof_tables *tables,
                         bool consume, cof_data *data);

/* Adding this to a log density in modelled units gives it in the data's units. */
double cof_data_log_jacobian(const cof_data *data);

/* Joins `each` [count] in place. The rows are the union of the ids, in order of first appearance;
 * if no table has ids they are 1, 2, ... A table already in that order is not copied. */
cof_status cof_tables_join(cof_arena *arena, long count, cof_table *each, cof_tables *joined);

/* Gives a table of labels, groups or folds exactly these rows: gaps where it lacks one. */
cof_status cof_table_align(cof_arena *arena, cof_table *table, long rows, const char **ids);

#endif
