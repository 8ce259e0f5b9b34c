/* A term, with what runs it over rows: its arguments are gathered from the moments a block at a
 * time, and its gradients scattered back. */
#ifndef COF_TRAIN_GRADIENT_RUNNER_H
#define COF_TRAIN_GRADIENT_RUNNER_H

#include "runtime/base/reducer.h"
#include "runtime/model/latent/posterior.h"

typedef struct {
    const cof_term_kind *kind; /* NULL if there is nothing to compute */
    cof_term *term;
    cof_node node;           /* a prior's has its block as arguments, and no columns */
    cof_node_spec arguments; /* of a prior's node */
    bool is_prior, uncertain;
    cof_reducer forward, backward;
    double *statistics, *sums; /* the term's sums are followed by the gradient [K] of `pooled` */
    const cof_context *context;
    double *
        pooled; /* [K + 1] in a tied pass: the mean variances of the rows with cells; their count */
    double *curvature;       /* [K] what its last rescale gave */
    double value;            /* of the last pass */
    long block;              /* the most rows in a call */
    double *scratch;         /* [threads, 4, block, K] */
    const cof_latent *child; /* if that is a hidden block */
    double *child_scratch;   /* [threads, 4, block, D] */
} cof_runner;

/* `setup` names a node or a latent. */
cof_status cof_runner_create(cof_setup setup, const cof_term_kind *kind, cof_runner *runner);

/* Sets each term's value over the moments' rows, which count `weight` times. With `differentiate`,
 * adds the gradients of the moments and of the terms' parameters. */
cof_status cof_runners_run(long count, cof_runner *const *runners, const cof_moments *moments,
                           double weight, bool differentiate);

/* All the moments' rows, as the term sees them, in `arena`. */
cof_status cof_runner_rows(const cof_runner *runner, cof_arena *arena, const cof_moments *moments,
                           cof_rows *rows);

#endif
