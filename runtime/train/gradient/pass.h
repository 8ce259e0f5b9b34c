/* A model's posteriors and terms, bound to training data, and the passes that evaluate them. */
#ifndef COF_TRAIN_GRADIENT_PASS_H
#define COF_TRAIN_GRADIENT_PASS_H

#include "runtime/train/gradient/correction.h"
#include "runtime/train/gradient/gradient.h"
#include "runtime/train/gradient/runner.h"

struct cof_pass {
    cof_context *context;
    const cof_model *model;
    const cof_data *data;
    long batch; /* the most rows in a minibatch, or 0 */
    bool local_steps;
    const cof_data *sample;   /* `data`; or, under minibatches, some of its rows, in memory */
    const long *sample_index; /* where they stand in `data`; NULL without minibatches */
    cof_parameters parameters;
    cof_parameter *last_of_posteriors; /* they declare theirs first */
    void **posteriors;                 /* [latent_count] */
    long runner_count;
    cof_runner *runners; /* each latent's prior, each latent's pin, then each node */
    /* A hidden block at this depth or beyond has a standard normal prior for the while, whose
     * runner has the place of a pin. See layerwise.h. */
    long layers_begun;
    const cof_correction *correction; /* of tied passes, or NULL */

    /* Of the last pass. */
    cof_moments moments;
    double *curvature; /* [Q] from the last rescale */
    double weight;     /* of each row */
    bool differentiate;
    long added_count;
    cof_runner **added; /* by the generated objective */
    double value;       /* what is maximised */
    double pinned;      /* the part of it that only pins the scale of points */
};

typedef struct {
    long batch;        /* the most rows of this rank in a minibatch, or 0 */
    bool local_steps;  /* see local_steps.h */
    bool is_subsample; /* see subsample.h */
} cof_pass_plan;

cof_status cof_pass_create(cof_arena *arena, const cof_model *model, const cof_data *data,
                           cof_pass_plan plan, cof_pass *pass);

double cof_pass_cells(const cof_pass *pass); /* rows times columns, over all views */

/* Whether the objective is estimated by sampling; whether rows have parameters of their own. */
bool cof_model_is_sampled(const cof_model *model);
bool cof_model_has_own_rows(const cof_model *model);

/* Starts the posteriors at these moments of the sample, and then the terms. */
cof_status cof_pass_start(cof_pass *pass, const cof_moments *start, cof_random *random);

/* Whether the runner is a hidden block's, and its layer has not begun. */
bool cof_pass_defers(const cof_pass *pass, const cof_runner *runner);

/* Starts the terms of the hidden blocks at one depth. */
cof_status cof_pass_start_layers(cof_pass *pass, long depth, const cof_moments *start,
                                 cof_random *random);

/* Fills in the present moments of the sample; lets the terms infer their own parameters from them.
 */
cof_status cof_pass_sample_moments(cof_pass *pass, const cof_moments *moments);
cof_status cof_pass_infer(cof_pass *pass, const cof_moments *moments);

/* Evaluates the objective over `rows`: the training data if `index` is NULL, or else those rows of
 * it. With `differentiate`, overwrites the gradients of the global parameters and of these rows'.
 */
cof_status cof_pass_run(cof_pass *pass, const cof_data *rows, const long *index, uint64_t draw,
                        bool differentiate);

/* After a pass: refreshes every parameter's steps; or lets the terms move their own parameters. */
cof_status cof_pass_rescale(cof_pass *pass);
void cof_pass_learn(cof_pass *pass, long batches /* in an epoch */, double rate);

/* Passes over all training rows, in minibatches if it has them, and writes the fit.
 * `objective` is the one to report. */
cof_status cof_pass_publish(cof_pass *pass, double *objective, cof_archive *fit);

/* Allocates the moments of `rows` rows, with their gradients if `differentiate`. */
cof_status cof_moments_new(cof_arena *arena, const cof_data *data, long rows, long Q,
                           bool differentiate, cof_moments *moments);

#endif
