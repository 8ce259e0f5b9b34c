/* A term, with what runs it over rows: its arguments are gathered from the moments a block at a
 * time, and its gradients scattered back. */
#ifndef COF_TRAIN_GRADIENT_RUNNER_H
#define COF_TRAIN_GRADIENT_RUNNER_H

#include "runtime/base/reducer.h"
#include "runtime/model/latent/posterior.h"

typedef struct {
    const cof_term_kind *kind; /* NULL if there is nothing to compute */
    cof_term *term;
    cof_part part;           /* a prior's has its block as arguments, and no columns */
    cof_statement arguments; /* of a prior's part */
    bool is_prior, uncertain;
    cof_reducer forward, backward;
    double *statistics, *sums;
    double value;    /* of the last pass */
    long block;      /* the most rows in a call */
    double *scratch; /* [threads, 4, block, K] */
} cof_summand;

/* `setup` names a part or a latent. */
cof_status cof_summand_create(cof_setup setup, const cof_term_kind *kind, cof_summand *summand);

/* Sets each term's value over the moments' rows, which count `weight` times. With `differentiate`,
 * adds the gradients of the moments and of the terms' parameters. */
cof_status cof_summands_run(long count, cof_summand *const *summands, const cof_moments *moments,
                            double weight, bool differentiate);

/* All the moments' rows, as the term sees them, in `arena`. */
cof_status cof_summand_rows(const cof_summand *summand, cof_arena *arena,
                            const cof_moments *moments, cof_rows *rows);

#endif
