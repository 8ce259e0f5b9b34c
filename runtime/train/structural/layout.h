/* Which cells of each group's A and S are free, and which of them share a parameter. */
#ifndef COF_TRAIN_STRUCTURAL_LAYOUT_H
#define COF_TRAIN_STRUCTURAL_LAYOUT_H

#include "runtime/model/ram.h"

/* A[to,from], or else S[to,from] and its mirror image, with from <= to. */
typedef struct {
    long parameter, to, from;
    bool is_path;
} cof_free_cell;

typedef struct {
    cof_ram ram;
    long parameters;
    cof_free_cell *cells;
    long *first; /* [groups + 1] where a group's cells start */
} cof_sem_layout;

/* Refuses a model with too many parameters, or whose `correlate` names no modelled columns. */
cof_status cof_sem_lay_out(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                           cof_sem_layout *layout);

/* Overwrites a group's A [n,K] and S [n,n]. A latent's variance is 1 unless it is free. */
void cof_sem_unpack(const cof_sem_layout *layout, const double *x, long group, double *A,
                    double *S);

/* Whether no parameter that touches a dimension is shared by the groups, so that each orients it.
 */
bool cof_sem_is_unlinked(const cof_model *model, long dimension);

#endif
