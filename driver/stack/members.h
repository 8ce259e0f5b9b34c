/* What a saved stack's members predict for new rows. */
#ifndef DRIVER_STACK_MEMBERS_H
#define DRIVER_STACK_MEMBERS_H

#include "driver/stack/forecast.h"
#include "driver/verbs.h"

/* The calibrated blend. `rows` has each of the stack's tables, with training's columns. */
cof_status stack_forecast(invocation *call, const cof_stack *stack, const cof_tables *rows,
                          forecast *made);

#endif
