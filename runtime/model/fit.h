/* A fit, opened for questions. */
#ifndef COF_MODEL_FIT_H
#define COF_MODEL_FIT_H

#include "runtime/model/map/map.h"

/* The nodes of one view that have maps, with their modelled columns side by side. */
typedef struct {
    long count, D;
    const cof_map **maps; /* [count] */
    long *first;          /* [count] where each one's columns begin */
    const char **names;   /* [D] */
} cof_view;

typedef struct {
    cof_context *context;
    const cof_model *model;
    cof_archive *archive;
    cof_coding coding;
    long rows; /* N training rows */
    const char **ids;
    const double *mean, *variance; /* [N,Q] their posterior marginals */
    double *correlation;           /* [Q,Q] of the prior: the identity, but for correlated blocks */
    const double *group_rows;      /* [G]; NULL unless groups differ as groups.h describes */
    const double *group_variance;  /* [G,Q] */
    cof_node *nodes;               /* [node_count] */
    cof_map **maps;                /* [node_count]; NULL where a node has no map */
    cof_view *views;               /* [slot_count] the same by view; not narrowed */
    cof_map **layers;              /* [latent_count]; NULL but for hidden blocks: see layers.h */
} cof_fit;

/* The fit points into `archive` and `arena`, and must not be moved. */
cof_status cof_fit_open(cof_arena *arena, const cof_model *model, cof_archive *archive,
                        cof_fit *fit);

/* The rest is for the queries themselves. */

/* Held by a fit of a covariance matrix, which knows nothing of single rows, nor of the means. */
COF_FIELD(COF_FROM_COVARIANCE, "from_covariance");

static inline bool cof_fit_has_rows(const cof_fit *fit)
{
    const cof_folder root = cof_root(fit->archive);
    return !cof_held(&root, &COF_FROM_COVARIANCE);
}

enum { COF_EVERY_VIEW = -2 }; /* in place of a slot */

long cof_view_count(const cof_model *model);

/* A copy of the fit whose wide maps have a sample of their columns, for measurements that would
 * otherwise take longer than training. Its coding is unchanged: go by each map's layout. */
cof_status cof_fit_narrow(cof_arena *arena, const cof_fit *fit, cof_fit *narrow);

/* The node's D, whether or not the map was narrowed. */
long cof_map_full_width(const cof_map *map);

/* How many of the node's columns each of this map's stands for: 1 unless it was narrowed. */
double cof_map_share(const cof_map *map);

/* Where column d of this map stands among the node's. */
long cof_map_column(const cof_map *map, long d);

/* Whether some map bends a latent dimension, so that a posterior may have several modes. */
bool cof_fit_is_curved(const cof_fit *fit);

/* "views/NAME", and "prediction". */
cof_folder cof_view_folder(const cof_fit *fit, long view);
cof_folder cof_prediction_folder(const cof_fit *fit);

#define COF_DEFAULT_THRESHOLD 0.005 /* the relevance below which a dimension is off */

/* relevance [Q,V]: the share of each view's variance that each dimension drives. */
cof_status cof_fit_relevance(cof_arena *arena, const cof_fit *fit, const double **relevance);

/* The mean [Q] and the variance [Q] of each dimension over the training rows, posterior
 * uncertainty included. */
void cof_fit_latent_moments(const cof_fit *fit, double *mean, double *variance);

/* The view or input of that name, or COF_NONE. */
long cof_slot_named(const cof_model *model, const char *name);

#endif
