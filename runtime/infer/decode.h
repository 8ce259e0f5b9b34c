/* From modelled cells back to a view's table, in the data's units. */
#ifndef COF_INFER_DECODE_H
#define COF_INFER_DECODE_H

#include "runtime/model/fit.h"

typedef struct {
    long view;
    long rows;
    const char **ids;
    const cof_outcome *of; /* [node_count]; the columns of a NULL mean are left out */
    bool probabilities;    /* a label is followed by p.LEVEL for each level */
    double quantile; /* of each number or rating that has a variance, in place of its best value; or
                        0 */
} cof_decoding;

/* Constant columns hold their value. A label is the most probable level, and its standard deviation
 * is that of this level's indicator; a rating's is in steps between levels. `sd` may be NULL. */
cof_status cof_decode_view(cof_arena *arena, const cof_fit *fit, const cof_decoding *decoding,
                           cof_table *mean, cof_table *sd);

/* The same for an input's first column, from the probability [rows,levels] of each level. */
cof_status cof_decode_classes(cof_arena *arena, const cof_fit *fit, long input,
                              const cof_data *data, const double *probability, cof_table *mean,
                              cof_table *sd);

/* A table of values [rows,Q], which it keeps, with columns x.1, x.2, ... */
cof_status cof_latent_table(cof_arena *arena, const cof_fit *fit, long rows, const char **ids,
                            double *values, cof_table *table);

#endif
