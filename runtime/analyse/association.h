/* How the latent dimensions of the training rows go with labels that the model never saw. */
#ifndef COF_ANALYSE_ASSOCIATION_H
#define COF_ANALYSE_ASSOCIATION_H

#include "runtime/model/fit.h"

#define COF_ASSOCIATION_LEVEL 0.05

typedef struct {
    long dimension, label; /* a column of the latents, and one of the labels */
    bool categorical;
    long rows;          /* that have the label */
    double r2;          /* the share of the dimension's variance, adjusted for chance; from 0 */
    double correlation; /* Pearson's; NaN for text of more than two levels */
    double p;           /* of the F test on ranks: Spearman's, or Kruskal and Wallis's */
    double adjusted;    /* by Holm's method, over all of the tests */
} cof_association;

/* Those below COF_ASSOCIATION_LEVEL come first, and within each part the largest r2. */
typedef struct {
    long count, significant;
    cof_association *of;
} cof_associations;

/* Tests the dimensions marked in tested [Q] against each column of `labels`, which has the fit's
 * rows. A column that is constant, or whose every row is a level of its own, is passed over. */
cof_status cof_associate(cof_arena *arena, const cof_fit *fit, const bool *tested,
                         const cof_table *labels, cof_associations *associations);

#endif
