/* A linear normal model of all nodes at once, in the reticular action form (McArdle and McDonald
 * 1984). In each group of rows,
 *
 *     v = A [x; u] + e,    e ~ N(0, S),    v = [x; y],
 *
 * where x holds the Q latents, y the nodes' D columns side by side, and u a 1 and then the inputs.
 * Parents come first, so the paths among latents are strictly lower triangular. */
#ifndef COF_MODEL_RAM_H
#define COF_MODEL_RAM_H

#include "runtime/model/node.h"

typedef struct {
    const cof_model *model;
    const cof_coding *coding;
    long Q, D, P;
    long n, K;       /* Q + D variables, and Q + P parents */
    long by, groups; /* the input whose levels are the groups; COF_NONE if there is one group */
    long *input_at;  /* [slot_count] where an input's columns start in u, or 0 if none takes it */
    long *first;     /* [node_count + 1] where a node's columns start in v */
} cof_ram;

cof_status cof_ram_of(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                      cof_ram *ram);

/* Lists in parents [K] the column of A for each of a node's arguments, and returns how many. */
long cof_ram_parents(const cof_ram *ram, const cof_node_spec *spec, long *parents);

/* The names of the n variables, or of the K parents; NULL if memory runs out. */
const char **cof_ram_variable_names(const cof_ram *ram, cof_arena *arena);
const char **cof_ram_parent_names(const cof_ram *ram, cof_arena *arena);

/* The node whose child is variable i. */
const cof_node_spec *cof_ram_owner(const cof_ram *ram, long i);

/* What takes variable i, or parent k, to the data's units. */
double cof_ram_variable_unit(const cof_ram *ram, long i);
double cof_ram_parent_unit(const cof_ram *ram, long k);

/* Replaces B [n,width] by (I - A)^-1 B: each variable gains what its parents pass on. */
void cof_ram_propagate(const cof_ram *ram, const double *A, long width, double *B);

/* The covariance C [n,n] of v, and M [n,P] such that its mean is M u. work [n,n] is scratch. */
void cof_ram_moments(const cof_ram *ram, const double *A, const double *S, double *work, double *C,
                     double *M);

/* Row n's group; and its u [P], with NaN for what it lacks. */
long cof_ram_group(const cof_ram *ram, const cof_data *data, long n);
void cof_ram_inputs(const cof_ram *ram, const cof_data *data, long n, double *u);

/* "structure". Its fields have a layer for each group, and rows in the order of v. */
cof_folder cof_ram_folder(const cof_ram *ram, cof_archive *fit);

typedef enum {
    COF_RAM_PATHS,       /* [n,K] A */
    COF_RAM_COVARIANCES, /* [n,n] S */
    COF_RAM_TOTALS,      /* [n,K] effects along all chains of paths */
    COF_RAM_INDIRECTS,   /* [n,K] and along those of more than one */
    COF_RAM_MATRICES
} cof_ram_matrix;

static inline long cof_ram_width(const cof_ram *ram, cof_ram_matrix which)
{
    return which == COF_RAM_COVARIANCES ? ram->n : ram->K;
}

/* The field of a matrix, of its standardised form, or of the standard errors of either. */
cof_field cof_ram_field(cof_ram_matrix matrix, bool standardised, bool errors);

/* Whether the fit has these matrices; and its A [groups,n,K] and S [groups,n,n]. */
bool cof_ram_is_held(cof_archive *fit);
cof_status cof_ram_load(const cof_ram *ram, cof_archive *fit, const double **A, const double **S);

/* Overwrites relevance [Q] in a view, if the fit has paths: the mean square of a dimension's
 * standardised total effects on the view's columns. */
cof_status cof_ram_relevance(const cof_model *model, const cof_coding *coding, cof_archive *fit,
                             long view, double *relevance);

COF_FIELD(COF_GROUP_ROWS, "group_rows", {COF_BY_CLASS}, COF_ABOVE_0);

/* The latents' correlations over all rows, within and between blocks. */
COF_FIELD(COF_ALL_CORRELATIONS, "correlation", {COF_BY_DIMENSION, COF_BY_DIMENSION},
          .optional = true);

/* Overwrites correlation [Q,Q] with those, if the fit has them. */
cof_status cof_ram_correlation(const cof_model *model, cof_archive *fit, double *correlation);

#endif
