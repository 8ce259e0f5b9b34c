/* Count tables as lists of the cells that are not zero. All nodes share one vocabulary, in
 * which each has a run of words. */
#ifndef COF_MODEL_MAP_TOPICS_CORPUS_H
#define COF_MODEL_MAP_TOPICS_CORPUS_H

#include "runtime/model/node.h"

#include <stdint.h>

typedef struct {
    const cof_model *model;
    const cof_data *data;
    long words;
    long *first_word; /* [node_count + 1] */
    long *first_cell; /* [N + 1] */
    int32_t *word;    /* [cells] */
    double *count;    /* [cells] */
    double *length;   /* [N] the sum of a row's counts */
    double *constant; /* [N] the logarithm of its multinomial coefficients */
    bool *has_gaps;   /* [N] some of a node's cells are missing, but not all */
} cof_corpus;

cof_status cof_corpus_of(cof_arena *arena, const cof_model *model, const cof_data *data,
                         cof_corpus *corpus);

/* Row n's cells of a node; NULL if the table is absent. */
const double *cof_corpus_row(const cof_corpus *corpus, long node_index, long n);

#endif
