/* Ridge regression, with its penalty chosen by cross-validation in closed form. */
#ifndef DRIVER_COMPARE_RIDGE_H
#define DRIVER_COMPARE_RIDGE_H

#include "driver/compare/features.h"

typedef struct {
    const matrix *X;     /* [N,K] centred, without gaps */
    const matrix *Y;     /* [N,D] with gaps */
    const long *cluster; /* [N] rows that are left out together */
} ridge_problem;

typedef struct {
    double penalty;   /* on the squared weights; one for all the columns of Y */
    double *mean;     /* [asked, D] NaN for a column that training never saw */
    double *variance; /* [D] of the left-out errors; 0 for a constant column */
} ridge_prediction;

/* `asked` [asked, K] is centred as X is. Y's columns count alike, whatever their units. */
cof_status ridge_predict(cof_arena *arena, const ridge_problem *problem, const matrix *asked,
                         ridge_prediction *prediction);

#endif
