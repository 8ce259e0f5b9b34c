/* The rows of a data set, as the sequences of a gp prior. */
#ifndef COF_MODEL_LATENT_SEQUENCES_H
#define COF_MODEL_LATENT_SEQUENCES_H

#include "runtime/model/model.h"

/* Sequence s holds the places first[s] .. first[s + 1] - 1, in order of time. It is group s of the
 * `by` input, and may be empty. */
typedef struct {
    long count, longest;
    long K;       /* columns of the time input; the first gives the order */
    long *first;  /* [count + 1] */
    long *row;    /* [N] the row at each place */
    double *time; /* [N,K] at each place, in modelled units */
} cof_sequences;

cof_status cof_sequences_find(cof_arena *arena, const cof_latent *latent, const cof_data *data,
                              cof_sequences *sequences);

#endif
