/* What all starts share: the nodes' columns side by side, and the rows, grouped by their gaps.
 */
#ifndef COF_TRAIN_MARGINAL_PROBLEM_H
#define COF_TRAIN_MARGINAL_PROBLEM_H

#include "runtime/model/node.h"
#include "runtime/train/marginal/algebra.h"

/* A node's columns, first .. first + D - 1 of y. */
typedef struct {
    cof_node node;
    long first, D;
    long K; /* latent dimensions */
    const long *dimensions;
    cof_noise noise;
    long *argument;     /* [part.K] the row of the weights for each of the node's arguments */
    long covariance_at; /* of full noise, within an estimate's `covariance` */

    /* [rank,P] independent combinations of the term's inputs and the intercept, with mean square 1
     */
    long rank;
    double *design;
    double *frame; /* full noise: [D,D] the Cholesky factor of the columns' own covariance */
    double *floor; /* full noise: [D,D] the least covariance */
} cof_marginal_term;

/* Rows with the same gaps. The likelihood sees them only through their products, so a few rows
 * with the same products may stand for many. */
typedef struct {
    long first, rows;
    double count;         /* the rows stood for; the first run of a pattern carries them all */
    const bool *observed; /* [D] */
} cof_run_span;

typedef struct {
    long rows;
    double *U, *Y; /* [rows,P] and [rows,D], with zeros at gaps */
    long run_count;
    cof_run_span *runs;
} cof_run_table;

typedef struct {
    cof_context *context;
    const cof_model *model;
    const cof_data *data;
    long Q, P, D;   /* latent dimensions; columns of inputs, after a first of ones; columns of y */
    long *input_at; /* [slot_count] where an input's columns start in u, or 0 if none takes it */
    long term_count;
    cof_marginal_term *terms;
    long covariance_size, widest_full;
    bool fits_Phi; /* otherwise it is the identity */

    /* Here `first` and `rows` index `order`, which lists the data's rows pattern by pattern. */
    long pattern_count;
    cof_run_span *patterns;
    long *order;
    long run_rows; /* the most in a run */
    cof_run_table table;

    bool complete;    /* no row that has a cell has a gap */
    double N;         /* rows with a cell, over all ranks */
    double *count;    /* [D] observed cells */
    double *variance; /* [D] */
    double *floor;    /* [D] the least noise variance, unless the noise is full */
} cof_ml_problem;

/* Values of the parameters, or a gradient. The arrays are parts of `all`. */
typedef struct {
    double *all;
    double *W, *B;      /* [Q,D] and, straight after it, [P,D] */
    double *noise;      /* [D] variances; for full noise, its diagonal */
    double *Phi;        /* [Q,Q] */
    double *covariance; /* [D,D] for each term with full noise */
} cof_ml_estimate;

/* Refuses a model that the data cannot support. */
cof_status cof_ml_problem_init(cof_ml_problem *problem, cof_arena *arena, const cof_model *model,
                               const cof_data *data);

/* Only the rows, grouped and measured: no term has its design. */
cof_status cof_ml_problem_rows(cof_ml_problem *problem, cof_arena *arena, const cof_model *model,
                               const cof_data *data);

long cof_ml_estimate_size(const cof_ml_problem *problem);
cof_ml_estimate cof_ml_estimate_at(const cof_ml_problem *problem, double *all);
cof_status cof_ml_estimate_new(const cof_ml_problem *problem, cof_arena *arena,
                               cof_ml_estimate *estimate);

/* Sets a full term's entries of `noise` from its covariance. */
void cof_ml_take_diagonal(const cof_marginal_term *term, const cof_ml_estimate *estimate);

/* Sigma [D,D] = W' Phi W + Psi. */
cof_status cof_ml_implied(const cof_ml_problem *problem, const cof_ml_estimate *estimate,
                          double *Sigma);

/* The design of the intercept and the listed columns of u, over the rows that have a cell among
 * columns first .. first + D - 1. Sets term->rank and term->design. */
cof_status cof_ml_design(const cof_ml_problem *problem, cof_arena *arena, long count,
                         const long *columns, cof_marginal_term *term);

/* About how many multiply-adds an evaluation of the likelihood takes, over all ranks. */
double cof_ml_evaluation_cost(const cof_ml_problem *problem);

/* rows.c: finds the patterns, and fills the table. */
cof_status cof_ml_group_rows(cof_ml_problem *problem, cof_arena *arena);

/* Copies the listed rows of the data to U [count,P] and Y [count,D]. */
void cof_ml_gather(const cof_ml_problem *problem, long count, const long *rows, double *U,
                   long U_stride, double *Y, long Y_stride);

/* Adds runs over the table's next `rows` rows. */
void cof_ml_add_runs(const cof_ml_problem *problem, cof_run_table *table, long rows, double count,
                     const bool *observed);

/* residual [rows,D] = Y - U B at the observed cells of the table, and 0 elsewhere. */
void cof_ml_residuals(const cof_ml_problem *problem, const double *B, double *residual);

long cof_count_observed(long D, const bool *observed);

#endif
