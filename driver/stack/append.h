/* Test rows under the training rows, so that --test is just one more way to choose a fold. */
#ifndef DRIVER_STACK_APPEND_H
#define DRIVER_STACK_APPEND_H

#include "runtime/io/table.h"

/* Appends the rows of `test` to `tables`. Tables and columns are matched by name; those that
 * `test` lacks become gaps. */
cof_status append_rows(cof_arena *arena, cof_tables *tables, const cof_tables *test);

#endif
