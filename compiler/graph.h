/* A model once it is checked and unrolled, with every default filled in, and its plan. Each `~` is
 * one node, child ~ family(map(parents)), whose child is a view's columns or a latent block. Slots,
 * latents and the views' nodes have the same indices in runtime/model/model.h.
 *
 * Spans serve diagnostics alone. Generated C never depends on them, so that a model and its
 * resolved source compile to the same file. */
#ifndef COMPILER_GRAPH_H
#define COMPILER_GRAPH_H

#include "compiler/source.h"

#include <stdbool.h>
#include <stddef.h>

enum { NO_SLOT = -1, NO_LATENT = -1, ALL_ROWS = 0 };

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
    CONTENT_CATEGORIES,
    CONTENT_RATINGS,
    CONTENT_EXPOSURES
} cut_content;

typedef enum { EXPOSURE_NONE, EXPOSURE_TOTAL, EXPOSURE_INPUT } exposure_form;

/* By name or, if `name` is NULL, by position from 1. */
typedef struct {
    const char *name;
    long position;
} column_ref;

typedef struct {
    column_ref first, last;
    span span;
} column_range;

/* The columns that one node cuts out of a table, in the sense of cut(1): tests[x1..x3]. */
typedef struct {
    cut_content content;
    long range_count; /* 0 takes every column */
    column_range *ranges;
    exposure_form exposure; /* of counts */
    long exposure_input;    /* a slot, for EXPOSURE_INPUT */
    long level_count;       /* of ratings, if the model declares them */
    const char **levels;
} graph_cut;

/* A slot is a view or an input: a place for a table.
 *
 * Each `symbol` is a C identifier made from the name, which no other in its list (slots, latents or
 * views' nodes) has. Put a prefix before it, never a suffix after it. */
typedef struct {
    const char *name, *symbol;
    bool is_input, named_by_data, groups_rows;
    bool is_category; /* `type = category` */
    scaling scaling;
    long cut_count;
    graph_cut *cuts;
    span span;
} graph_slot;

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

/* What a solver can do with a family. */
typedef enum {
    FAMILY_GAUSSIAN, /* its map can be integrated out */
    FAMILY_CELLS,    /* it has a density for each cell */
    FAMILY_DISTANCES,
    FAMILY_TOPICS,
    FAMILY_FLAT,
    FAMILY_PROCESS, /* a Gaussian process over its one input, which ties rows together */
    FAMILY_DIRICHLET
} family_kind;

typedef enum { NOISE_ISOTROPIC, NOISE_DIAGONAL, NOISE_FULL, NOISE_POOLED } noise_form;
typedef enum { MAP_NONE, MAP_LINEAR, MAP_GP, MAP_MLP } map_form;
typedef enum { LOADINGS_FREE, LOADINGS_ARD, LOADINGS_SPARSE } loading_prior;

/* A piece of the runtime that the planner chooses: cof_SYMBOL, in runtime/model/HEADER.h. */
typedef struct {
    const char *symbol, *header; /* NULL if there is nothing to call */
    const char *method;          /* in words */
    const char *twin;            /* what the runtime puts in its place, and when; or NULL */
} graph_method;

typedef struct {
    /* The child: one cut of a view, or else a latent block. */
    long view, cut, latent; /* NO_SLOT or NO_LATENT for the one that it is not */
    const char *symbol;     /* its name's, numbered if the view has several nodes */

    /* The family. A latent's `normal(correlated)` is normal with full noise. */
    const struct word *distribution; /* its row among the built-in words */
    family_kind family;
    double constant; /* such as `df` */
    noise_form noise;
    long by, factorise; /* input slots whose levels group the rows, or NO_SLOT */

    /* The map. */
    map_form form;
    loading_prior loading_prior; /* linear */
    long map_by;                 /* linear: an input slot with a map for each level, or NO_SLOT */
    const graph_kernel *kernel;  /* gp, and FAMILY_PROCESS */
    long inducing;               /* gp: M, or ALL_ROWS */
    bool pooled_weights;         /* gp */
    graph_network network;       /* mlp */

    /* The parents: `dimensions`, then the columns of `inputs`. */
    long dimension_count;
    long *dimensions; /* columns of the [N,Q] moments */
    long input_count;
    long *inputs; /* slots; how many columns they have is known only at run time */

    /* The plan. */
    bool uncertain;           /* some parent has a variational posterior */
    const graph_method *term; /* its share of the objective */
    const graph_method *map;  /* for queries; NULL if the child cannot be predicted */

    span span, family_span, map_span; /* of the child's name, the distribution and the map */
} graph_node;

typedef struct {
    const char *name, *symbol; /* "own.gene", own_gene */
    long offset, size;         /* its columns of the [N,Q] moments */
    bool grows;                /* `latent x[auto]`: `size` is where training begins */
    graph_node node;           /* its `~`, which is `normal` if none is written */
    bool is_point;
    const graph_encoder *encoder;  /* or NULL */
    const graph_method *posterior; /* planned, for the gradient solver; or NULL */
    span span, infer_span;
} graph_latent;

/* Columns of one view; with no ranges, all of them. */
typedef struct {
    long view;
    graph_cut cut;
} column_list;

/* One `correlate`, of latent dimensions or else of columns. */
typedef struct {
    long dimension_count;
    long *dimensions;
    long list_count;
    column_list *lists;
    span span;
} graph_correlate;

/* An option of `train(...)`. */
typedef struct {
    const char *name, *value;
} graph_default;

/* In the order in which they are asked. */
typedef enum {
    SOLVER_MARGINAL,
    SOLVER_STRUCTURAL,
    SOLVER_VARIATIONAL,
    SOLVER_GRADIENT,
    SOLVER_TOPICS,
    SOLVER_COUNT
} solver_choice;

/* The first node that a solver declined. */
typedef struct {
    const graph_node *node;
    const char *reason;
} graph_refusal;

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
    graph_latent *latents; /* each after its parents */
    long node_count;
    graph_node *nodes; /* the views'; node_at has the latents' too */
    long correlate_count;
    graph_correlate *correlates;
    long default_count;
    graph_default *defaults;

    /* The plan. */
    solver_choice solver;
    graph_refusal refusals[SOLVER_COUNT]; /* of the solvers before it */
    objective_kind objective;
    const char *inference; /* in words */
    const char *resolved;  /* source that compiles to this model again */
} graph_model;

static inline bool by_likelihood(const graph_model *model)
{
    return model->solver == SOLVER_MARGINAL || model->solver == SOLVER_STRUCTURAL;
}

static inline long node_total(const graph_model *model)
{
    return model->latent_count + model->node_count;
}

/* All nodes, each after its parents: the latents', and then the views'. */
static inline graph_node *node_at(const graph_model *model, long i)
{
    return i < model->latent_count ? &model->latents[i].node
                                   : &model->nodes[i - model->latent_count];
}

/* The node's child if that is a latent block, or NULL. */
static inline const graph_latent *latent_child(const graph_model *model, const graph_node *node)
{
    return node->latent == NO_LATENT ? NULL : &model->latents[node->latent];
}

/* Whether it is the prior of a latent block with no map. */
static inline bool is_root(const graph_node *node)
{
    return node->view == NO_SLOT && node->form == MAP_NONE;
}

/* The input that the block's gp prior runs over, or NO_SLOT. */
static inline long latent_time(const graph_latent *latent)
{
    return latent->node.family == FAMILY_PROCESS ? latent->node.inputs[0] : NO_SLOT;
}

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
