/* The estimates as a fit shows them: latents of unit variance, in their fixed orientation. */
#ifndef COF_TRAIN_MARGINAL_SHOWN_H
#define COF_TRAIN_MARGINAL_SHOWN_H

#include "runtime/train/marginal/canonical.h"
#include "runtime/train/marginal/state.h"

/* `estimate` and `standardised` are parts of one array of `size` numbers. */
typedef struct {
    long size;
    cof_ml_estimate estimate;
    double *standardised;    /* [Q + P + 1, D] weights between variables of unit variance; noise */
    double *input_moments;   /* [P,P] the inputs' covariance */
    cof_canonical canonical; /* if the model is CCA */
} cof_ml_shown;

cof_status cof_ml_shown_new(const cof_ml_problem *problem, cof_arena *arena, cof_ml_shown *shown);
cof_status cof_ml_show(const cof_ml_state *state, const double *x, const cof_ml_shown *shown);

enum { COF_ML_NEAR_FLOOR = 10 }; /* a variance within this factor of its floor is at it */

/* Whether a column's noise variance has fallen to its floor: a Heywood case. */
bool cof_ml_at_floor(const cof_ml_problem *problem, long column, double noise);

/* Writes a term's entries of weights [Q + P, D] as the node's array `name` [D,K]. */
cof_status cof_ml_put_weights(const cof_ml_problem *problem, const cof_marginal_term *term,
                              const double *weights, const cof_field *field, cof_archive *fit);

#endif
