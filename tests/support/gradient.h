/* Whole models under test: data to suit them, and their gradients against finite differences. */
#ifndef TESTS_SUPPORT_GRADIENT_H
#define TESTS_SUPPORT_GRADIENT_H

#include "runtime/train/gradient/packing.h"
#include "runtime/train/gradient/pass.h"
#include "tests/support/support.h"

/* A table for each slot, in the test's arena. Views have D columns (one, if they hold labels) that
 * depend on two smooth signals, with a share `gaps` of their cells missing. Inputs have one column:
 * three groups, or irregular rising times. */
cof_tables simulated_tables(const cof_model *model, long N, long D, double gaps, uint64_t seed);
const cof_data *coded(const cof_model *model, cof_tables *tables);
const cof_data *simulated_data(const cof_model *model, long N, long D, double gaps);

/* A pass at the model's starting values, each then moved a little at random. */
cof_pass *started_pass(const cof_model *model, const cof_data *data, long batch);

/* The parameter of that name: the first, or the `skip`th after it. */
cof_parameter *parameter_named(const cof_pass *pass, const char *name, long skip);

/* The worst error of a gradient against central differences, over a few entries of every
 * parameter, as a share of that parameter's largest. With `batch`, on one minibatch. */
double worst_gradient_error(const cof_model *model, const cof_data *data, long batch);

#endif
