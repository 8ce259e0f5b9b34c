/* Passes over blocks of rows, for data with gaps or with cells that are not normal. */
#ifndef COF_TRAIN_VARIATIONAL_ROWS_H
#define COF_TRAIN_VARIATIONAL_ROWS_H

#include "runtime/train/variational/state.h"

/* Near the present posterior, a cell's E log p(y | f) changes as shift E f - precision E f^2 / 2.
 * Each is [count,D], and 0 at a gap. */
typedef struct {
    double *precision, *shift, *value;
    double *score; /* [count,dispersions] its gradient in the family's dispersion */
} cof_vb_cells;

/* Gaps are few if at most one cell in so many is one. A listed gap costs about as much as that many
 * cells of a matrix product. */
enum { COF_VB_CELLS_A_GAP = 12 };

/* One thread's rows. */
typedef struct cof_vb_block {
    long first, count;
    cof_gaussians rows;       /* its moments lie in `posterior` */
    double *posterior, *old;  /* [row_size,count] */
    double *conjugate;        /* [packed(Q) + Q,count] natural parameters from the normal nodes */
    double *given;            /* [P + 1,count] */
    double *present;          /* [count] 1 where the node at hand has a cell */
    double *value[2];         /* [count] each row's share of the bound, before and after */
    cof_arguments x;          /* of the node at hand */
    cof_vb_cells plain;       /* of the normal node at hand */
    cof_vb_cells of_group;    /* those of its rows that are in one group */
    cof_vb_cells (*cells)[2]; /* [term_count] of the others, before and after */
    double *work;
    double *gaps; /* scratch for gaps under full noise */
    long *missing;
    long *gap_end, *gap_column; /* [count], [gaps] of the node at hand, row by row, if few */
} cof_vb_block;

/* block.c */
cof_status cof_vb_blocks_create(cof_arena *arena, cof_variational *q);
cof_vb_block *cof_vb_block_at(const cof_variational *q, int thread, long first, long count);
void cof_vb_block_load(const cof_variational *q, cof_vb_block *block);
void cof_vb_block_store(const cof_variational *q, const cof_vb_block *block);
/* Points x at the node and fills in its inputs; `take` adds the latents' moments. */
void cof_vb_block_aim(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v);
void cof_vb_block_take(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v);
/* z <- map [Q,E] (z, u, 1) in the rows that are kept; log_det is of map's first Q columns. */
void cof_vb_move_kept_rows(const cof_variational *q, const double *map, double log_det);

/* cells.c */
cof_vb_cells cof_vb_normal_cells(cof_vb_block *block, const cof_vb_term *v);
void cof_vb_other_cells(const cof_variational *q, cof_vb_block *block, const cof_vb_term *v,
                        const cof_vb_cells *cells);
long cof_vb_group_end(const cof_vb_term *v, long d); /* of columns whose cells share a value */

/* dispersion.c. Each does nothing for a node that has none. */
/* Adds the gradients [count,dispersions] of these rows to sums that are shaped as `scores`. */
void cof_vb_add_scores(const cof_vb_term *v, long count, const double *gradients, double *sums);
void cof_vb_add_dispersion_priors(const cof_vb_term *v, double *value); /* [D], at prior_centre */
void cof_vb_move_dispersion(cof_vb_term *v, const double *step); /* [D], or NULL for whole steps */

/* groups.c. But for the last, each does nothing where there are no groups. */
void cof_vb_set_group_priors(const cof_variational *q, cof_vb_block *block);
void cof_vb_weigh_cells(const cof_variational *q, const cof_vb_block *block, const cof_vb_term *v,
                        const cof_vb_cells *cells); /* by the noise of their rows' groups */
void cof_vb_add_group_moments(const cof_variational *q, const cof_vb_block *block, double *sums);
void cof_vb_add_by_group(const cof_variational *q, const cof_vb_block *block, const cof_vb_term *v,
                         const cof_vb_cells *cells, double *sums);

/* few_gaps.c. The other two may be called if the first is true. */
bool cof_vb_list_few_gaps(cof_vb_block *block, const cof_vb_term *v, const cof_vb_cells *cells);
void cof_vb_inform_past_gaps(cof_vb_block *block, const cof_vb_term *v); /* sets x.precision */
void cof_vb_add_grams_past_gaps(const cof_vb_block *block, const cof_vb_term *v, double *gram);

/* gaps.c: gaps beside observed cells under full noise. */
void cof_vb_discount_gaps(cof_vb_block *block, const cof_vb_term *v, const double *y);
void cof_vb_fill_gaps(cof_vb_block *block, const cof_vb_term *v, double *y, double *cross,
                      double *scatter);

/* rows.c */
void cof_vb_infer_rows(cof_variational *q);
/* For rows that come and go, and of which only marginals [all rows,2,Q] are remembered: means and
 * variances, or zeros at first. The present rows are index [rows] of those. The first function
 * infers them until they settle. Where all nodes are normal, neither touches the marginals. */
void cof_vb_settle_rows(cof_variational *q, const long *index, const double *marginals);
void cof_vb_remember_rows(const cof_variational *q, const long *index, double *marginals);
void cof_vb_read_sums(cof_variational *q);   /* sets the moments and log_det */
void cof_vb_forget_rows(cof_variational *q); /* starts the kept rows afresh */
/* Statistics for rows whose means are J map', with `variance` in every dimension. */
void cof_vb_start_rows(cof_variational *q, const double *map, double variance);
/* Writes the rows' posteriors from row `first` of `to` on. Changes nothing that later sweeps depend
 * on. */
void cof_vb_row_marginals(cof_variational *q, const cof_vb_marginals *to, long first);

/* How far along its next update a row or column goes, after one that was kept or put back. */
static inline double cof_vb_next_step(double step, bool kept)
{
    return kept ? fmin(1, 1.5 * step) : fmax(1e-9, 0.3 * step);
}

/* An update that loses only to rounding is kept. */
static inline bool cof_vb_no_worse(double after, double before)
{
    return after >= before - 1e-13 * (1 + fabs(before));
}

#endif
