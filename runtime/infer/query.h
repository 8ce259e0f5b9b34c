/* What can be asked of a fit. New rows come coded by the fit's coding, with any views or cells
 * absent; results are tables in the data's units, allocated in `arena`. */
#ifndef COF_INFER_QUERY_H
#define COF_INFER_QUERY_H

#include "runtime/model/fit.h"

/* The posterior marginals of new rows, with columns x.1, x.2, ... */
cof_status cof_embed(cof_arena *arena, const cof_fit *fit, const cof_data *data, cof_table *mean,
                     cof_table *sd);

typedef struct {
    cof_table mean;
    cof_table sd; /* if asked for */
    cof_table
        modes; /* if asked for: rows repeat, with columns mode, probability, then the view's */
} cof_prediction;

typedef struct {
    long target; /* a slot; its cells in the data are never read */
    bool sd;
    long modes;
    double quantile; /* in place of the mean; or 0 */
} cof_question;

cof_status cof_predict(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                       const cof_question *question, cof_prediction *prediction);

/* Every view with its gaps filled, and the standard deviations, which are 0 for observed cells. */
cof_status cof_impute(cof_arena *arena, const cof_fit *fit, const cof_data *data, cof_tables *mean,
                      cof_tables *sd);

/* The same with this quantile in each gap, or the mean if it is 0. */
cof_status cof_impute_at(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                         double quantile, cof_tables *mean, cof_tables *sd);

/* Puts back the numbers that `given`, the tables behind the data, holds: coding loses their last
 * digits, and those of a column that was constant in training. */
cof_status cof_impute_restore(cof_context *context, const cof_tables *given, cof_tables *mean,
                              cof_tables *sd);

typedef struct {
    const char *kind; /* "exact", "bound" or "estimate" */
    double total;
    double *of_row; /* [N] */
} cof_score;

/* The log density of the observed cells; with a `target` slot, of that view given the others. */
cof_status cof_score_rows(cof_arena *arena, const cof_fit *fit, const cof_data *data, long target,
                          cof_score *score);

typedef struct {
    long rows;               /* from the prior, unless there are */
    const cof_table *latent; /* points, with columns named as by cof_embed */
    const cof_data *inputs;  /* for a model whose maps take inputs; or NULL */
    bool mean;               /* leaves out the noise */
    uint64_t seed;
} cof_sampling;

/* A table for each view, then one named "latent". */
cof_status cof_sample(cof_arena *arena, const cof_fit *fit, const cof_sampling *sampling,
                      cof_tables *samples);

#endif
