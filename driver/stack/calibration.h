/* A stack's uncertainty, from its errors on held-out rows. */
#ifndef DRIVER_STACK_CALIBRATION_H
#define DRIVER_STACK_CALIBRATION_H

#include "driver/stack/forecast.h"

/* Some rows' answers, and the blend of the members' predictions of them. */
typedef struct {
    const cof_table *target;
    const matrix *truth; /* [N,W] with gaps */
    const forecast *blend;
    const double *gaps; /* [N] the share of each row's predictors that is missing */
} held_out_blend;

cof_status calibration_fit(cof_arena *arena, const held_out_blend *held, row_list rows,
                           cof_stack_calibration *made);

/* Calibrates one row of a blend, in place. */
void calibration_apply(const cof_stack_calibration *calibration, const cof_table *target,
                       double gaps, long row, forecast *blend);

/* Of a calibrated row: independent normal errors, or the labels' probabilities. */
double forecast_log_density(const cof_table *target, const forecast *calibrated, long row,
                            const double *truth);

#endif
