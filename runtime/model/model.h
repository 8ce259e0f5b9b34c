/* A compiled model: its structure, and the generated code that computes with it. */
#ifndef COF_MODEL_MODEL_H
#define COF_MODEL_MODEL_H

#include "runtime/data/data.h"
#include "runtime/model/family/family.h"

enum { COF_NONE = -1 };

typedef enum {
    COF_PRIOR_NORMAL,
    COF_PRIOR_CORRELATED,
    COF_PRIOR_FLAT,
    COF_PRIOR_LAPLACE,
    COF_PRIOR_LOGISTIC,
    COF_PRIOR_GENERALISED_NORMAL,
    COF_PRIOR_GP,
    COF_PRIOR_DIRICHLET
} cof_prior;

typedef enum {
    COF_NOISE_ISOTROPIC,
    COF_NOISE_DIAGONAL,
    COF_NOISE_FULL,
    COF_NOISE_POOLED
} cof_noise;
typedef enum { COF_MAP_NONE, COF_MAP_LINEAR, COF_MAP_GP, COF_MAP_MLP } cof_map_form;
typedef enum { COF_LOADINGS_FREE, COF_LOADINGS_ARD, COF_LOADINGS_SPARSE } cof_loading_prior;
typedef enum { COF_LOGLIK, COF_ELBO, COF_LOGPOSTERIOR, COF_LOSS } cof_objective_kind;

/* `infer x = point(ENCODER)` or `variational(ENCODER)`. */
typedef struct {
    long view_count;
    const long *views;                 /* slots */
    const struct cof_kernel *kernel;   /* of kernel_map */
    const struct cof_network *network; /* of mlp */
    double corrupt;                    /* share of inputs zeroed in training */
} cof_encoder_spec;

/* One `~`: child ~ family(map(parents)). The parents are `dimensions`, then the columns of
 * `inputs`. */
typedef struct {
    long view, cut; /* the child: a slot, and which of its cuts; or COF_NONE, and */
    long latent;    /* the block that holds this node */
    const cof_family *family;
    double constant; /* of the family, such as `df` */
    cof_noise noise;
    long by, map_by; /* inputs with a noise, and a linear map, for each level; or COF_NONE */
    cof_map_form form;
    long dimension_count;
    const long *dimensions; /* columns of the [N,Q] moments */
    long input_count;
    const long *inputs; /* slots */

    cof_loading_prior loading_prior;   /* linear */
    const struct cof_kernel *kernel;   /* gp */
    long inducing;                     /* gp: M, or 0 for `all` */
    bool pooled_weights;               /* gp */
    const struct cof_network *network; /* mlp */
    long factorise;                    /* topics: an input slot, or COF_NONE */

    const struct cof_term_kind *term; /* for the gradient solver */
    const struct cof_map_kind *map;   /* for queries; NULL if the view cannot be predicted */
} cof_node_spec;

/* A block of latent dimensions: columns offset .. offset + size - 1 of the [N,Q] moments. Blocks
 * come after their parents. */
typedef struct {
    const char *name; /* "x", or "own.VIEW" */
    long offset, size;
    /* Its `~`, whose form is COF_MAP_NONE if it has no parents. A gp prior has a kernel, the time
     * as its one input, and its sequences as `by`. */
    cof_node_spec node;
    cof_prior prior; /* with parents, that of what they leave */
    bool is_point;
    const cof_encoder_spec *encoder; /* or NULL */

    /* For the gradient solver. The node's term is NULL where the prior is flat, or where this
     * accounts for it. */
    const struct cof_posterior_kind *posterior;
} cof_latent;

/* Columns of one view; with no ranges, all of them. */
typedef struct {
    long view, range_count;
    const cof_column_range *ranges;
} cof_column_list;

/* One `correlate`, of latent dimensions or else of columns. */
typedef struct {
    long dimension_count;
    const long *dimensions;
    long list_count;
    const cof_column_list *lists;
} cof_correlate;

/* An option of `train(...)`, spelt as on the command line. */
typedef struct {
    const char *name, *value;
} cof_default;

typedef struct cof_model {
    const char *name;
    const char *source;    /* fully resolved: compiling it gives this model again */
    const char *inference; /* the plan, in words */
    cof_objective_kind objective;

    long slot_count; /* views, then inputs */
    const cof_slot *slots;
    long dimension_count; /* Q */
    long most_dimensions; /* 0; or, under `latent x[auto]`, how far Q may grow: see resize.h */
    long latent_count;
    const cof_latent *latents;
    long node_count;
    const cof_node_spec *nodes; /* the views' */
    long correlate_count;
    const cof_correlate *correlates;
    long default_count;
    const cof_default *defaults;

    const struct cof_solver *solver;
    const void *program; /* the generated code that this solver runs; its header has the type */
} cof_model;

#endif
