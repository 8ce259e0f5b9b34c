/* Whole fits of made-up tables. */
#ifndef TESTS_SUPPORT_FITS_H
#define TESTS_SUPPORT_FITS_H

#include "runtime/analyse/select.h"
#include "runtime/analyse/structure.h"
#include "runtime/infer/query.h"
#include "tests/support/gradient.h"

/* A table for each of the model's slots, of zeros, with these widths; 0 leaves a slot out. */
cof_tables blank_tables(const cof_model *model, long N, const long *widths);

/* Fills a table with X [N,K] W [K,columns] and noise of this standard deviation. */
void mix_into(cof_table *table, long K, const double *X, const double *W, double noise,
              cof_random *random);

/* Trains with the default settings, and opens the fit, which lives in `archive`. */
const cof_fit *fitted(const cof_model *model, const cof_tables *tables, cof_archive *archive);

/* New rows, coded for the fit. */
const cof_data *coded_for(const cof_fit *fit, cof_tables *tables);

/* The numbers at a path of the fit, which must be there. */
const double *numbers_at(const cof_fit *fit, const char *path);

bool has_warning(const cof_fit *fit, const char *words);

/* The share of a table's variance that `predicted` explains. */
double explained(const cof_table *predicted, const cof_table *truth);

#endif
