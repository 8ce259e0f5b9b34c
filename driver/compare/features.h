/* Tables as plain matrices, for the baselines. */
#ifndef DRIVER_COMPARE_FEATURES_H
#define DRIVER_COMPARE_FEATURES_H

#include "driver/compare/trial.h"

/* Text columns are spread into one indicator for each level. A gap is NaN. */
typedef struct {
    long rows, width;
    double *values; /* [rows, width] */
} matrix;

/* The listed rows of the tables, side by side. */
cof_status matrix_of(cof_arena *arena, long count, const cof_table *tables, row_list list,
                     matrix *made);

/* Subtracts the means of `training` from both.
 * A column that is empty in training becomes zeros. */
void matrix_centre(matrix *training, matrix *other);

/* The predictors of a trial's `training` and held-out rows: centred, with one divisor a table, so
 * that each counts by its columns whatever its units. */
cof_status predictors_of(const trial *self, row_list training, matrix *known, matrix *asked);

/* Divides both by the spread of each column of `training`, which is centred. */
void matrix_standardise(matrix *training, matrix *other);

/* How many columns are not constant. There are no gaps. */
long matrix_varying_columns(const matrix *centred);

void matrix_close_gaps(matrix *centred);

#endif
