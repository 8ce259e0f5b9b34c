/* A node is a `~` bound to the columns of real tables: a map from K arguments to D modelled
 * columns. This is all that a term, a map or a solver needs to know of names and layout. */
#ifndef COF_MODEL_NODE_H
#define COF_MODEL_NODE_H

#include "runtime/model/fields.h"
#include "runtime/model/model.h"

typedef struct {
    const cof_model *model;
    const cof_node_spec *spec;
    const cof_coding *coding;
    const cof_layout *layout;
    const char *view; /* its name */
    long K, D;
} cof_node;

static inline long cof_node_total(const cof_model *model)
{
    return model->latent_count + model->node_count;
}

/* All nodes, each after its parents: the latents', and then the views'. */
static inline const cof_node_spec *cof_node_at(const cof_model *model, long i)
{
    return i < model->latent_count ? &model->latents[i].node
                                   : &model->nodes[i - model->latent_count];
}

cof_node cof_node_of(const cof_model *model, const cof_coding *coding, long node_index);

bool cof_node_takes(const cof_node_spec *spec, long dimension);
long cof_node_takes_of(const cof_node_spec *spec, const cof_latent *latent); /* how many */

/* Whether a matrix of paths can stand for it: its map is linear, or it has no arguments. */
bool cof_node_has_paths(const cof_node_spec *spec);

/* A modelled column's unit in the data: its coding's scale. */
double cof_node_unit(const cof_node *node, long d);

/* A hidden block is a map of its parents, plus noise, under the gradient solver: a layer of a deep
 * model, or of a path model that has no closed form. */
bool cof_latent_is_hidden(const cof_latent *latent);
bool cof_model_is_deep(const cof_model *model);

/* The fewest blocks that stand between this one and a view. */
long cof_latent_depth(const cof_model *model, const cof_latent *latent);

/* A hidden block's node, whose columns are the block's dimensions. */
cof_status cof_hidden_node(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                           const cof_latent *latent, cof_node *node);

/* "views/NAME", or "views/NAME/parts/N" if the view has several nodes; or "latents/NAME/map". */
cof_folder cof_node_folder(const cof_node *node, cof_archive *fit);

/* The node's columns of `data`. A hidden block's are complete, and have no values. */
const cof_block *cof_node_block(const cof_node *node, const cof_data *data);

/* Whether a row has some modelled cell of a view or an input. */
bool cof_slot_has_cells(const cof_data *data, long slot, long row);

/* Gathers the arguments X [count,K] of rows first .. first + count - 1 from latent [count,Q] and
 * from the inputs of `data`, which must hold them. With no `data` the inputs' columns are zero,
 * as their variances are. */
void cof_node_arguments(const cof_node *node, const cof_data *data, long first, long count,
                        const double *latent, double *X);

/* The reverse, for gradients: d_latent [count,Q] += the latent columns of dX [count,K]. */
void cof_node_scatter(const cof_node *node, long count, const double *dX, double *d_latent);

/* cof_save_modelled and cof_load_modelled, in the node's folder. */
void cof_node_save(const cof_node *node, cof_archive *fit, const cof_field *field,
                   const double *values);
cof_status cof_node_load(const cof_node *node, cof_arena *arena, cof_archive *fit,
                         const cof_field *field, const double **values);

/* Loads a copy in the data's units, as the field declares them. One that is optional and absent is
 * all NaN. Its second axis, if it has one, is of arguments, of columns, or of `items`. */
cof_status cof_node_in_units(const cof_node *node, cof_arena *arena, cof_archive *fit,
                             const cof_field *field, long items, double **values);

/* The block that a column of the [N,Q] moments belongs to. */
const cof_latent *cof_latent_of(const cof_model *model, long dimension);

/* "x.1" or "own.VIEW.1" for a column of the [N,Q] moments; NULL if memory runs out. */
const char *cof_dimension_name(const cof_model *model, cof_arena *arena, long dimension);

/* The names of the K arguments; NULL if memory runs out. */
const char **cof_node_argument_names(const cof_node *node, cof_arena *arena);

/* The centre and scale of a node's argument k, which are 0 and 1 for a latent dimension. */
void cof_node_argument_coding(const cof_node *node, long k, double *center, double *scale);

/* The moments [N,Q] of all blocks, to and from "latents/NAME/mean" and "variance".
 * A NULL variance is stored as zeros. What is read may point into the archive. */
void cof_latents_put(const cof_model *model, cof_archive *fit, long N, const double *mean,
                     const double *variance);
cof_status cof_latents_get(const cof_model *model, cof_arena *arena, cof_archive *fit, long *N,
                           const double **mean, const double **variance);

/* "latents/NAME". */
cof_folder cof_latent_folder(const cof_latent *latent, cof_archive *fit);

/* Saves the block's square of all [Q,Q]. */
void cof_latent_save_square(const cof_latent *latent, cof_archive *fit, const cof_field *field,
                            long Q, const double *all);

/* correlation [Q,Q] of the prior: the identity, but for correlated blocks. */
cof_status cof_latents_correlation(const cof_model *model, cof_archive *fit, double *correlation);

/* "statistics". */
cof_folder cof_statistics_folder(cof_archive *fit);

/* Adds a sentence to the warnings that the fit's summary repeats. */
#define COF_FIT_WARN(fit, ...)                                                                     \
    cof_append_text(&(cof_folder){.archive = (fit)}, COF_WARNINGS.path, __VA_ARGS__)

#endif
