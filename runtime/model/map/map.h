/* A node's map once it is fitted. Whichever solver wrote the fit, queries see only this, and ask a
 * map what it can do, never what it is. Everything is in modelled units. */
#ifndef COF_MODEL_MAP_MAP_H
#define COF_MODEL_MAP_MAP_H

#include "runtime/model/family/likelihood.h"
#include "runtime/model/latent/density.h"
#include "runtime/model/term.h"

/* Of f(x) = W x + b. */
typedef struct {
    const double *loadings;  /* [D,K] W, or its posterior mean */
    const double *intercept; /* [D] b; when writing, NULL stands for zeros */
    const double *variance;  /* [D,K] posterior variances of W's entries, or NULL */
    /* [K,K] B, where B'B is the sum over columns of Cov(w_d) / noise_d; or NULL. A row's posterior
     * takes its rows as the loadings of K more columns, with noise 1, observed at 0. */
    const double *doubt;
} cof_linear_weights;

/* The first member of each kind's own state. */
typedef struct {
    const struct cof_map_kind *kind;
    cof_node node;
    cof_likelihood likelihood;
    cof_linear_weights weights; /* for whoever shows them; NULL where the map has none */
} cof_map;

/* One Gaussian for the latents of each row. */
typedef struct {
    double *mean;        /* [rows,Q] */
    double *covariance;  /* [rows,Q,Q] */
    double *log_density; /* [rows] of the observed cells; NULL if not asked */
} cof_row_posterior;

/* For each row, log p(y | x) = constant + shift' x - x' precision x / 2. */
typedef struct {
    double *precision;   /* [rows,Q,Q] */
    double *shift;       /* [rows,Q] */
    double *constant;    /* [rows] */
    bool at_mean;        /* of the weights, as for a density; otherwise it is averaged over them */
    const bool *partial; /* [rows] whether the row lacks all of some other node; or NULL */
} cof_evidence;

/* Row n's log likelihood to second order, about q(x) = N(mean, covariance). Nodes add to it. */
typedef struct {
    const cof_data *data;
    long n;
    const double *mean, *covariance; /* [Q], [Q,Q] */
    bool integrated; /* the value is to be its average over q, even if the search needs less */
    double value;
    double *gradient, *curvature; /* [Q], [Q,Q] positive semidefinite; NULL if not wanted */
    double *work;                 /* [cof_expansion_size] scratch */
} cof_expansion;

/* The moments [rows,D] of one node's cells. */
typedef struct {
    double *mean;
    double *variance; /* NULL if not wanted */
} cof_outcome;

/* Latent points [count,Q], with the inputs of rows first .. first + count - 1 of `data`. */
typedef struct {
    const cof_data *data;
    long first, count;
    bool one_row;                  /* every point has the inputs of row `first` */
    const double *mean, *variance; /* variance may be NULL */
} cof_points;

/* A map never changes once open, so threads may share it. Calls take any number of rows. Entries
 * marked optional may be NULL, and an open map's may depend on its family. */
typedef struct cof_map_kind {
    const char *name; /* its word in a model; NULL where the family's word stands for both */

    /* How it gives a row's density: EXACT by `evidence`; a BOUND, whose `expand` is an expectation
     * under q; or an ESTIMATE, where f bends and the posterior may have several modes. */
    cof_accuracy accuracy;
    bool at_mean; /* densities and draws take its parameters at their posterior means */
    bool turns;   /* f(T x) is again such a map, whose fields declare how; see model/turn.h */

    /* Reads the node's folder, checking every shape. NULL if the view cannot be predicted: the
     * latents then stand for the cells themselves, which they are `unit` times as large as. */
    cof_status (*open)(cof_arena *arena, const cof_node *node, cof_archive *fit, cof_map **map);
    double (*unit)(const cof_node *node);

    /* The moments [count,D] of f(x), without noise, for x ~ N(rows->mean, diag rows->variance).
     * f_variance may be NULL. */
    cof_status (*predict)(const cof_map *map, cof_context *context, const cof_rows *rows,
                          double *f_mean, double *f_variance);

    /* value [count] = E log p(y | f(x)) over each row's observed cells. If rows->d_mean is set,
     * overwrites it, and d_variance if that is set, with the gradients. NULL, as is `expand`, if
     * cells have no likelihoods of their own. */
    cof_status (*expect)(const cof_map *map, cof_context *context, const cof_rows *rows,
                         double *value);

    /* Adds the node's share, for a row that has some of its cells. */
    cof_status (*expand)(const cof_map *map, cof_context *context, cof_expansion *at);

    /* Optional. Adds every row's share, where that is quadratic, in place of `expand`. */
    cof_status (*evidence)(const cof_map *map, cof_context *context, const cof_data *data,
                           const cof_evidence *evidence);

    /* Optional. The whole posterior, from every node, by the map's own conjugate updates. */
    cof_status (*infer)(const cof_map *map, cof_context *context, const cof_data *data,
                        const cof_row_posterior *posterior);

    /* Optional. probability [rows,levels] of each level of the input of `factorise`. */
    cof_status (*classify)(const cof_map *map, cof_context *context, const cof_data *data,
                           double *probability);

    /* What a posterior implies for the node's gaps; the results for observed cells mean nothing. */
    cof_status (*outcome)(const cof_map *map, cof_context *context, const cof_data *data,
                          const cof_row_posterior *posterior, const cof_outcome *outcome);

    /* Optional, where all nodes are one joint distribution. Draws the node's cells [count,D] at the
     * points, or gives their means if `seed` is NULL; with no points->mean, the latents [count,Q].
     */
    cof_status (*draw)(const cof_map *map, cof_context *context, const cof_points *points,
                       const uint64_t *seed, double *drawn);

    /* Optional. variance [D] of E[y | x], for arguments of this covariance [K,K]. */
    void (*spread)(const cof_map *map, const double *covariance, double *variance);
} cof_map_kind;

/* The moments [count,D] of the map's output. f_variance may be NULL. */
cof_status cof_map_at(const cof_map *map, cof_context *context, const cof_points *points,
                      double *f_mean, double *f_variance);

/* The kind's `outcome`, which is given variances wherever the means depend on them. */
cof_status cof_map_outcome(const cof_map *map, cof_context *context, const cof_data *data,
                           const cof_row_posterior *posterior, const cof_outcome *outcome);

/* Of row n of `data`, at its exposure; at the mean one if `data` is NULL. */
cof_likelihood cof_map_likelihood(const cof_map *map, const cof_data *data, long n);

/* Replaces the moments [count,D] of f by those of y, for the rows of `data` from `first` on. */
void cof_map_moments(const cof_map *map, const cof_data *data, long first, long count, double *mean,
                     double *variance);

long cof_expansion_size(const cof_node *node);

/* The rest is for the kinds themselves. */

/* The parts of an expansion's scratch. */
typedef struct {
    const double *y;                       /* [D] the row's cells */
    double *X, *d_x, *square;              /* [K + 1,K] its arguments first, [K], [K,K] */
    double *F, *J;                         /* [K + 1,D], [D,K] */
    double *f_variance, *d_f, *d_variance; /* [D] */
} cof_expansion_work;

cof_expansion_work cof_expansion_begin(const cof_node *node, const cof_expansion *at);

/* Adds the gradient d_x and the curvature J' diag(-2 d_variance) J. Destroys J. */
void cof_expansion_add(const cof_node *node, const cof_expansion_work *work, cof_expansion *at);

/* An `expand` for any map: its value at the mean, and the Gauss-Newton curvature there. */
cof_status cof_laplace_expand(const cof_map *map, cof_context *context, cof_expansion *at);

/* The moments [rows,D] of f under the posterior's marginals. f_variance may be NULL. */
cof_status cof_map_at_marginals(const cof_map *map, cof_context *context, const cof_data *data,
                                const cof_row_posterior *posterior, double *f_mean,
                                double *f_variance);

/* An `outcome` for any map, from those. */
cof_status cof_marginal_outcome(const cof_map *map, cof_context *context, const cof_data *data,
                                const cof_row_posterior *posterior, const cof_outcome *outcome);

#endif
