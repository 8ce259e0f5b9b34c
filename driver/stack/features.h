/* Tables as plain matrices, for the regressions. */
#ifndef DRIVER_STACK_FEATURES_H
#define DRIVER_STACK_FEATURES_H

#include "runtime/model/stack.h"

/* Text columns are spread into one indicator for each level. A gap is NaN. */
typedef struct {
    long rows, width;
    double *values; /* [rows, width] */
} matrix;

typedef struct {
    long count;
    long *rows; /* NULL for the first `count` */
} row_list;

/* The listed rows of the tables, side by side. */
cof_status matrix_of(cof_arena *arena, long count, const cof_table *tables, row_list list,
                     matrix *made);

/* The same for those of `tables` that are named. */
cof_status matrix_of_named(cof_arena *arena, const cof_tables *tables, cof_names names,
                           row_list list, matrix *made);

/* Subtracts each column's mean. A column that is empty gets the factor 0. */
cof_status centring_of(cof_arena *arena, const matrix *training, cof_standardiser *made);

/* Has the columns from `first` on share the divisor that brings their mean square to 1. */
void share_divisor(const matrix *training, long first, long width, cof_standardiser *centring);

/* Gaps stay gaps, but in a column whose factor is 0. */
void matrix_standardise(const cof_standardiser *by, matrix *rows);

/* How many columns are not constant. There are no gaps. */
long matrix_varying_columns(const matrix *centred);

void matrix_close_gaps(matrix *centred);

/* shares [rows]: how much of each row is gaps. */
void matrix_gap_shares(const matrix *rows, double *shares);

#endif
