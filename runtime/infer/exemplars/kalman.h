/* From weights on the exemplars to a prediction.
 *
 * A weighted mean of exemplars never leaves their hull, and does not quite match the row's cells.
 * A Kalman update takes the weighted exemplars as a Gaussian over all columns and conditions it on
 * those cells, as an ensemble Kalman filter does. With B members of weight u, whose whitened
 * deviations from the mean, times sqrt(u), are the rows of S, and the row's own deviation r,
 *
 *     coefficient = sqrt(u) (I + S S')^-1 S r
 *
 * times the members' deviations is added to the mean of any quantity known at the exemplars. */
#ifndef COF_INFER_EXEMPLARS_KALMAN_H
#define COF_INFER_EXEMPLARS_KALMAN_H

#include "runtime/infer/exemplars/ensemble.h"

enum { COF_KALMAN_MEMBERS = 48 };

typedef struct {
    long active;    /* how many exemplars have weight enough to count */
    long *exemplar; /* [active] which */
    double *weight; /* [active] summing to 1 */

    long members;                           /* B: a weighted sample of the active exemplars */
    long member[COF_KALMAN_MEMBERS];        /* which exemplars */
    double root[COF_KALMAN_MEMBERS];        /* sqrt(u) */
    double coefficient[COF_KALMAN_MEMBERS]; /* see above */
    double *L;                              /* [B,B] L L' = I + S S' */
    double *gram, pull[COF_KALMAN_MEMBERS]; /* S S' [B,B] and S r, at a gain of 1 */
    double *S, *centre;                     /* [B,W], [W] */
} cof_kalman;

cof_status cof_kalman_init(cof_arena *arena, const cof_ensemble *ensemble, cof_kalman *kalman);

/* Chooses the active exemplars and the members, from weight [A], which need not sum to 1. */
void cof_kalman_choose(cof_kalman *kalman, long A, const double *weight);

/* Conditions on the ensemble's row in hand, whose noise precisions are multiplied by `gain`. */
void cof_kalman_condition(cof_kalman *kalman, const cof_ensemble *ensemble, double gain);

/* The mean [W] of a quantity that is values [A,W] at the exemplars, where it has the variances
 * noise [A,W]; and, unless `variance` is NULL, its variance [W]. */
void cof_kalman_moments(const cof_kalman *kalman, long W, const double *values, const double *noise,
                        double *mean, double *variance);

/* The same for a sheet's cells, keeping probabilities and rates in their ranges. */
void cof_kalman_cells(const cof_kalman *kalman, const cof_sheet *sheet, double *mean,
                      double *variance);

/* The same again, for mean and variance that already hold an equal mixture of `parts` predictions:
 * this one joins it. */
void cof_kalman_blend(const cof_kalman *kalman, const cof_sheet *sheet, long parts, double *mean,
                      double *variance);

/* The sheet's means [G,W] under each of gains [G], for little more than the cost of one. */
void cof_kalman_sweep(cof_kalman *kalman, const cof_ensemble *ensemble, const cof_sheet *sheet,
                      long G, const double *gains, double *means);

#endif
