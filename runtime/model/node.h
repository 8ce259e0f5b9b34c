/* A part is a statement bound to the columns of real tables: a map from K arguments to D modelled
 * columns. This is all that a term, a map or an engine needs to know of names and layout. */
#ifndef COF_MODEL_NODE_H
#define COF_MODEL_NODE_H

#include "runtime/model/model.h"

typedef struct {
    const cof_model *model;
    const cof_statement *statement;
    const cof_coding *coding;
    const cof_layout *layout;
    const char *view; /* its name */
    long K, D;
} cof_part;

cof_part cof_part_of(const cof_model *model, const cof_coding *coding, long statement);

/* "views/NAME", or "views/NAME/parts/N" if the view has several statements. */
cof_folder cof_part_folder(const cof_part *part, cof_archive *fit);

/* The part's columns of `data`. */
const cof_block *cof_part_block(const cof_part *part, const cof_data *data);

/* Gathers the arguments X [count,K] of rows first .. first + count - 1 from latent [count,Q] and
 * from the inputs of `data`, which must hold them. With no `data` the inputs' columns are zero,
 * as their variances are. */
void cof_part_arguments(const cof_part *part, const cof_data *data, long first, long count,
                        const double *latent, double *X);

/* The reverse, for gradients: d_latent [count,Q] += the latent columns of dX [count,K]. */
void cof_part_scatter(const cof_part *part, long count, const double *dX, double *d_latent);

/* Stores an array with a row for each modelled column, of shape [D] or [D,width], with zeros for
 * the constant columns; and reads it back without them. */
void cof_part_put(const cof_part *part, cof_archive *fit, const char *name, cof_shape shape,
                  const double *values);
cof_status cof_part_get(const cof_part *part, cof_arena *arena, cof_archive *fit, const char *name,
                        cof_shape shape, const double **values);

/* "x.1" or "own.VIEW.1" for a column of the [N,Q] moments; NULL if memory runs out. */
const char *cof_dimension_name(const cof_model *model, cof_arena *arena, long dimension);

/* The names of the K arguments; NULL if memory runs out. */
const char **cof_part_argument_names(const cof_part *part, cof_arena *arena);

/* The centre and scale of a part's argument k, which are 0 and 1 for a latent dimension. */
void cof_part_argument_coding(const cof_part *part, long k, double *center, double *scale);

/* The moments [N,Q] of all blocks, to and from "latents/NAME/mean" and "variance".
 * A NULL variance is stored as zeros. What is read may point into the archive. */
void cof_latents_put(const cof_model *model, cof_archive *fit, long N, const double *mean,
                     const double *variance);
cof_status cof_latents_get(const cof_model *model, cof_arena *arena, cof_archive *fit, long *N,
                           const double **mean, const double **variance);

/* "latents/NAME". */
cof_folder cof_latent_folder(const cof_latent *latent, cof_archive *fit);

/* Adds a sentence to the warnings that the fit's summary repeats. */
#define COF_FIT_WARN(fit, ...)                                                                     \
    cof_append_text(&(cof_folder){.archive = (fit)}, "warnings", __VA_ARGS__)

#endif
