/* Predictions of a target from any kind of member, in one form. */
#ifndef DRIVER_STACK_FORECAST_H
#define DRIVER_STACK_FORECAST_H

#include "driver/stack/features.h"
#include "runtime/infer/query.h"

/* Of a target's W outputs; see runtime/model/stack.h. For labels the means are probabilities. */
typedef struct {
    long rows, W;
    double *mean, *variance; /* [rows,W]; a mean of NaN is no prediction */
} forecast;

cof_status forecast_new(cof_arena *arena, long rows, long W, forecast *made);

/* From a model's tables, whose columns are matched to the target's by name. `sd` may be NULL. */
cof_status forecast_of_table(cof_arena *arena, const cof_table *target, const cof_table *mean,
                             const cof_table *sd, forecast *made);

/* From a read-out of standardised features without gaps. */
cof_status forecast_of_readout(cof_arena *arena, const cof_readout *readout, const matrix *features,
                               long W, forecast *made);

/* A regression is a model of one view from one input. These are its tables; `y` may be NULL. */
cof_status regression_tables(cof_arena *arena, const cof_model *model, const matrix *x,
                             const matrix *y, cof_tables *made);
cof_status forecast_of_regression(cof_arena *arena, const cof_fit *fit, const matrix *x,
                                  forecast *made);

/* Codes new rows of tables [slot_count], but for those without a cell and the slot `withheld`. */
cof_status code_new_rows(cof_arena *arena, const cof_fit *fit, const cof_tables *tables,
                         long withheld, cof_data *data);

/* Makes probabilities of each label's outputs, if the target has labels: from logits, or from
 * regressions on indicators, whose means are only nearly probabilities. */
void forecast_probabilities(const cof_table *target, bool are_logits, forecast *made);

/* cells [rows, target's columns]: the means, or the likeliest levels. */
void forecast_cells(const cof_table *target, const forecast *given, double *cells);

/* The weighted mean and variance of `count` forecasts, for one row of each and of `made`. */
void forecast_blend(long count, const forecast *members, const double *weights, long row,
                    forecast *made);

#endif
