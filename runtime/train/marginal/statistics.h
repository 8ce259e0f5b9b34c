/* What a statistician asks of a maximum: is it unique, how good is the fit, how sure the estimates.
 */
#ifndef COF_TRAIN_MARGINAL_STATISTICS_H
#define COF_TRAIN_MARGINAL_STATISTICS_H

#include "runtime/train/marginal/shown.h"

typedef struct {
    long parameters;   /* that the data determine, means and slopes included */
    long rotations;    /* directions that only turn the factors */
    long unidentified; /* further directions that leave the likelihood as it is */
    bool checked;      /* by the Jacobian's rank; a very large model is only counted */
} cof_identification;

cof_status cof_ml_identify(const cof_ml_problem *problem, cof_identification *found);

/* What a model implies for one group of rows: the mean B' u, and the covariance Sigma or, if that
 * is NULL, the estimate's. */
typedef struct {
    const cof_ml_problem *rows;
    const double *B, *Sigma; /* [P,D], [D,D] */
    const cof_ml_estimate *estimate;
} cof_ml_fitted;

/* The model with free means, slopes and covariances. */
typedef struct {
    const char *absent; /* why it was not fitted, or NULL */
    double loglik;
    long parameters;
    double srmr; /* the root mean square of the standardised differences from the fitted moments */
} cof_saturated;

cof_status cof_ml_saturate(const cof_ml_fitted *fitted, bool with_means, cof_saturated *saturated);

/* Writes statistics/: counts, information criteria, the test of fit and its indices. Warns if the
 * model is not identified. */
cof_status cof_ml_put_indices(const cof_ml_problem *problem, long count,
                              const cof_ml_fitted *groups, double loglik,
                              const cof_identification *found, cof_archive *fit);

typedef struct {
    long n, count;
    const double *x, *scale; /* [n] the maximum, and each parameter's unit */
    const long *index;       /* [count] those that vary; NULL for all */
    double *information;     /* [count,count] its lower triangle, in those units; destroyed */
    double null_pivot, step; /* in those units too */
    long most_rank;
    long size;
    const double *shown, *moved; /* [size] at the maximum; and where `show` writes */
    cof_status (*show)(void *closure, const double *x);
    void *closure;
} cof_delta;

/* errors [size] of what is shown: NaN where the data leave a value open. */
cof_status cof_delta_errors(cof_context *context, const cof_delta *self, double *errors);

/* Writes the standard errors of all that is shown, NaN where the data leave a value open; or says
 * under statistics/notes why there are none. */
cof_status cof_ml_put_errors(cof_ml_state *state, const cof_ml_shown *shown,
                             const cof_identification *found, cof_archive *fit);

#define COF_ML_NOTE(fit, ...)                                                                      \
    cof_append_text(&(cof_folder){.archive = (fit), .path = "statistics/"},                        \
                    COF_STATISTICS_NOTES.path, __VA_ARGS__)

#endif
