/* Finds which rows of two views belong together, while learning the model that relates them.
 *
 * Searches that start from different geometries of the views give the first pairs. Then, in rounds,
 * the model is fitted to pairs drawn from the matching, and scores the rows that it did not see.
 * Any rule fits some matching, so a search can be sure and wrong. But two such searches disagree,
 * a model that learns from both is unsure, and calibration keeps it so. */
#ifndef COF_ALIGN_ALIGN_H
#define COF_ALIGN_ALIGN_H

#include "runtime/align/tables.h"
#include "runtime/train/solver.h"

enum { COF_MOST_ALIGNED_ROWS = 20000, COF_FEWEST_ALIGNED_ROWS = 12 };

typedef struct {
    cof_settings settings;
    bool suspect; /* known pairs may be wrong */
    void (*progress)(void *closure, double done, const char *activity); /* or NULL */
    void *closure;
} cof_align_options;

/* By the rows of the view with fewer, as in cof_unpaired. */
typedef struct {
    long *partner;       /* COF_NONE for a row that stays alone */
    double *probability; /* of that partner */
    double *own;         /* of the row with the same id; NaN if there is none */
    double *places[2];   /* [rows,2] each view's own leading components */
} cof_alignment;

/* Fails unless the model has two views, which share a latent dimension. */
cof_status cof_align_check_model(cof_context *context, const cof_model *model);

cof_status cof_align(cof_arena *arena, const cof_unpaired *tables, const cof_align_options *options,
                     cof_alignment *alignment);

#endif
