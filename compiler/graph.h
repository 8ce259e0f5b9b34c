/* A model once it is checked and unrolled, with every default filled in, and its plan. It mirrors
 * runtime/model/model.h: slots, latents and statements have the same indices there.
 *
 * Spans serve diagnostics alone. Generated C never depends on them, so that a model and its
 * resolved source compile to the same file. */
#ifndef COMPILER_GRAPH_H
#define COMPILER_GRAPH_H

#include "compiler/source.h"

#include <stdbool.h>

enum { NO_SLOT = -1, ALL_ROWS = 0 };

typedef enum {
    KERNEL_RBF,
    KERNEL_LINEAR,
    KERNEL_MATERN32,
    KERNEL_MATERN52,
    KERNEL_PERIODIC,
    KERNEL_BIAS,
    KERNEL_WHITE,
    KERNEL_SUM,
    KERNEL_PRODUCT
} kernel_form;

/* A kernel expression: a leaf, or a sum or product of two or more operands, none of its own form.
 */
typedef struct graph_kernel {
    kernel_form form;
    long operand_count; /* 0 for a leaf */
    const struct graph_kernel *operands;
    bool ard;         /* leaf: one weight a dimension; false for bias and white */
    long index;       /* leaf: its place among the leaves, from the left */
    const char *name; /* leaf: its folder in a fit, "rbf" and then "rbf_2" */
    span span;
} graph_kernel;

typedef enum { ACTIVATION_TANH, ACTIVATION_RELU } activation;

/* The hidden layers of an `mlp`. With none, it is affine. */
typedef struct {
    long depth;
    const long *widths;
    activation activation;
} graph_network;

typedef enum { SCALE_VIEW, SCALE_COLUMNS, SCALE_NONE, SCALE_AUTO } scaling;

typedef enum {
    CONTENT_MEASUREMENTS,
    CONTENT_COORDINATES,
    CONTENT_BINARY,
    CONTENT_COUNTS,
    CONTENT_LABELS,
    CONTENT_COVARIATES,
    CONTENT_CATEGORIES
} cut_content;

/* By name or, if `name` is NULL, by position from 1. */
typedef struct {
    const char *name;
    long position;
} column_ref;

typedef struct {
    column_ref first, last;
    span span;
} column_range;

typedef struct {
    cut_content content;
    long range_count; /* 0 takes every column */
    column_range *ranges;
} graph_cut;

/* Each `symbol` is a C identifier made from the name, which no other in its list (slots, latents or
 * statements) has. Put a prefix before it, never a suffix after it. */
typedef struct {
    const char *name, *symbol;
    bool is_input, named_by_data, groups_rows;
    bool is_category; /* `type = category` */
    scaling scaling;
    long cut_count;
    graph_cut *cuts;
    span span;
} graph_slot;

typedef enum {
    PRIOR_NORMAL,
    PRIOR_CORRELATED,
    PRIOR_FLAT,
    PRIOR_LAPLACE,
    PRIOR_LOGISTIC,
    PRIOR_GENERALISED_NORMAL,
    PRIOR_GP,
    PRIOR_DIRICHLET
} latent_prior;

typedef enum { ENCODER_LINEAR, ENCODER_KERNEL_MAP, ENCODER_MLP } encoder_form;

typedef struct {
    encoder_form form;
    long view_count;
    long *views;                /* slots */
    const graph_kernel *kernel; /* kernel_map */
    graph_network network;      /* mlp */
    double corrupt;             /* mlp */
    span span;
} graph_encoder;

typedef struct {
    const char *name, *symbol; /* "own.gene", own_gene */
    long offset, size;         /* its columns of the [N,Q] moments */
    bool grows;                /* `latent x[auto]`: `size` is where training begins */
    latent_prior prior;
    long time, by;              /* input slots of a gp prior, or NO_SLOT */
    const graph_kernel *kernel; /* of a gp prior */
    bool is_point;
    const graph_encoder *encoder; /* or NULL */
    span span, prior_span, infer_span;
} graph_latent;

/* What a solver can do with a family: integrate its map out, or take its cells one by one. */
typedef enum { FAMILY_GAUSSIAN, FAMILY_CELLS, FAMILY_DISTANCES, FAMILY_TOPICS } family_kind;

typedef enum { NOISE_ISOTROPIC, NOISE_DIAGONAL, NOISE_FULL, NOISE_POOLED } noise_form;
typedef enum { MAP_NONE, MAP_LINEAR, MAP_GP, MAP_MLP } map_form;
typedef enum { LOADINGS_FREE, LOADINGS_ARD, LOADINGS_SPARSE } loading_prior;

/* One `~` about one view. Its map's arguments are `dimensions`, then the columns of `inputs`. */
typedef struct {
    const char *symbol; /* from the view's name, numbered if the view has several statements */
    long view, cut;
    const struct word *distribution; /* its row among the built-in words */
    family_kind family;
    double constant; /* such as `df` */
    noise_form noise;
    map_form form;
    long dimension_count;
    long *dimensions; /* columns of the [N,Q] moments */
    long input_count;
    long *inputs; /* slots; how many columns they have is known only at run time */

    loading_prior loading_prior; /* linear */
    const graph_kernel *kernel;  /* gp */
    long inducing;               /* gp: M, or ALL_ROWS */
    graph_network network;       /* mlp */
    long factorise;              /* topics: an input slot, or NO_SLOT */

    bool uncertain;                   /* planned: some argument has a variational posterior */
    span span, family_span, map_span; /* of the view's name, the distribution and the map */
} graph_node;

/* An option of `train(...)`. */
typedef struct {
    const char *name, *value;
} graph_default;

typedef enum { SOLVER_MARGINAL, SOLVER_VARIATIONAL, SOLVER_GRADIENT, SOLVER_TOPICS } solver_choice;

typedef enum {
    OBJECTIVE_LOGLIK,
    OBJECTIVE_ELBO,
    OBJECTIVE_LOGPOSTERIOR,
    OBJECTIVE_LOSS
} objective_kind;

typedef struct {
    const char *name; /* a C identifier */
    span span;
    long slot_count; /* views, then inputs */
    graph_slot *slots;
    long dimension_count; /* Q, which may be 0 */
    long latent_count;
    graph_latent *latents;
    long node_count;
    graph_node *nodes;
    long default_count;
    graph_default *defaults;

    /* The plan. */
    solver_choice solver;
    objective_kind objective;
    const char *inference; /* in words */
    const char *resolved;  /* source that compiles to this model again */
} graph_model;

static inline bool latent_holds(const graph_latent *latent, long dimension)
{
    return dimension >= latent->offset && dimension < latent->offset + latent->size;
}

/* Whether its one block is `latent x[auto]`. */
static inline bool model_grows(const graph_model *model)
{
    return model->latent_count == 1 && model->latents[0].grows;
}

/* The block of a column of the [N,Q] moments. */
static inline const graph_latent *latent_of(const graph_model *model, long dimension)
{
    const graph_latent *latent = model->latents;
    while (!latent_holds(latent, dimension)) latent++;
    return latent;
}

#endif
