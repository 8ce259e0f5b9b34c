/* A term is one summand of the gradient solver's objective, which is maximised: a view's bound,
 * or the expected log prior of a latent block. It works in three steps,
 *
 *     accumulate   rows -> statistics that add up
 *     finish       summed statistics -> the value, and the statistics' adjoints
 *     backprop     adjoints -> gradients, for rows again
 *
 * and never learns how the rows were divided, so threads, minibatches, encoders and ranks change
 * no term. A minibatch's statistics, sums and rows' gradients are multiplied for it by the number
 * of training rows over its own. */
#ifndef COF_MODEL_TERM_H
#define COF_MODEL_TERM_H

#include "runtime/base/random.h"
#include "runtime/model/node.h"
#include "runtime/model/parameters.h"

/* Consecutive rows, with the moments of the term's K arguments. */
typedef struct {
    long first, count;      /* within the pass's data */
    int thread;             /* which scratch to use, below cof_thread_count() */
    uint64_t draw;          /* seeds any sampling: row n uses stream first + n, in both steps */
    const double *mean;     /* [count,K] */
    const double *variance; /* [count,K]; NULL if every argument is a point or an input */
    const double *y;        /* [count,D], NaN for a gap; NULL for a prior */
    const double *offsets;  /* [count] of exposures; or NULL */
    double *d_mean;         /* [count,K] zero on entry to backprop */
    double *d_variance;     /* [count,K] likewise; NULL if `variance` is */
    /* [count,D] if the child is a hidden block, whose means are `y`; otherwise NULL. The gradients
     * are set for backprop, which overwrites them. */
    const double *y_variance;
    double *d_y, *d_y_variance;
    /* Every row of the pass has the same variances, so `variance` and `d_variance` are [K]. */
    bool tied;
    double noise; /* at a start: the share of y's variance to hold as noise while latents settle */
    long start;   /* which start it is; 0 is the best guess */
} cof_rows;

/* At most `most` of the rows, from their own row `first` on. */
static inline cof_rows cof_rows_slice(const cof_rows *rows, long K, long D, long first, long most)
{
    cof_rows slice = *rows;
    slice.first += first;
    slice.count = rows->count - first < most ? rows->count - first : most;
    slice.mean += first * K;
    if (slice.variance) slice.variance += first * K;
    if (slice.y) slice.y += first * D;
    if (slice.offsets) slice.offsets += first;
    if (slice.y_variance) slice.y_variance += first * D;
    if (slice.d_y) slice.d_y += first * D;
    if (slice.d_y_variance) slice.d_y_variance += first * D;
    if (slice.d_mean) slice.d_mean += first * K;
    if (slice.d_variance) slice.d_variance += first * K;
    return slice;
}

typedef struct {
    cof_arena *arena; /* lives as long as the term */
    cof_parameters *parameters;
    const cof_model *model;
    const cof_data *all;      /* the training rows, which may not be in memory */
    const cof_data *data;     /* the same; or, under minibatches, a sample to take constants from */
    const cof_node *node;     /* of a view's term */
    const cof_latent *latent; /* of a prior's term, or of a posterior */
    bool uncertain;           /* rows will come with variances */
    long batch;               /* rows in a minibatch, or 0 if each pass is over all of `data` */
    bool is_sample;   /* other rows than `data` will come, to this term or to its successor */
    bool local_steps; /* the solver itself moves the rows' own posteriors */
} cof_setup;

/* Smooth fields over a term's arguments. If the rows and the term's own points all move along one,
 * its map can follow, and so gives only part of the resistance that each row alone would meet. */
typedef struct {
    long count;        /* any beyond the number of points are 0 */
    double *at_rows;   /* [N,count] orthonormal over all ranks; 0 for a row that it does not see */
    double *at_points; /* [M,count] */
    double *absorbed;  /* [count] the share of that resistance which vanishes */
} cof_warps;

/* The first member of each kind's own state. */
typedef struct {
    /* NULL, unless create chose another kind's strategy for these data. */
    const struct cof_term_kind *kind;
    long statistics; /* how many doubles accumulate adds to */
    long sums;       /* how many backprop adds to */
    long block; /* the most rows in a call; 0 asks for all at once, for a term that couples them */
    bool self_contained;  /* `prepare` and `finish` may run beside other terms', on one thread */
    bool gains_from_ties; /* a pass over `tied` rows is much cheaper */
    const cof_parameter *points; /* [M,K] in the arguments' space, if its kind has `warps` */
} cof_term;

/* Entries marked optional may be NULL. */
typedef struct cof_term_kind {
    bool stochastic; /* its value depends on `draw` */

    /* Declares parameters and allocates all scratch. */
    cof_status (*create)(const cof_setup *setup, cof_term **term);

    /* Optional. Starting values, given the starting moments of the setup's `data`. */
    cof_status (*start)(cof_term *term, const cof_rows *all, cof_random *random);

    /* Optional. Sets its `learned` parameters to suit rows that each count `weight` times. */
    cof_status (*infer)(cof_term *term, const cof_rows *sample, double weight);

    /* Optional. Refreshes the steps of its parameters from the last pass. It also adds to
     * curvature [K] the mean over rows of -d2 value / d mean^2, roughly, which scales the steps of
     * point posteriors. */
    void (*rescale)(cof_term *term, const cof_rows *all, double *curvature);

    /* Optional. After a rescale, fills in the fields that it absorbs best. */
    cof_status (*warps)(cof_term *term, const cof_rows *all, const cof_warps *warps);

    /* Optional. What a pass needs that depends on the parameters alone. */
    cof_status (*prepare)(cof_term *term);

    void (*accumulate)(cof_term *term, const cof_rows *rows, double *statistics);

    /* Keeps the adjoints, and adds the gradients that do not pass through rows. */
    cof_status (*finish)(cof_term *term, const double *statistics, double *value);

    /* Writes the rows' gradients, and adds to `sums` what global parameters need from rows. */
    void (*backprop)(cof_term *term, const cof_rows *rows, double *sums);

    /* Optional. Turns the sums over all rows into gradients of global parameters. */
    void (*collect)(cof_term *term, const double *sums);

    /* Optional. After a minibatch, moves its `learned` parameters this share of the way to their
     * optimum for that minibatch: a natural-gradient step. */
    void (*learn)(cof_term *term, double share);

    /* Optional. Writes what its map needs to predict, and warnings, given the moments of the
     * setup's `data`. */
    cof_status (*publish)(cof_term *term, const cof_rows *all, cof_archive *fit);
} cof_term_kind;

#endif
