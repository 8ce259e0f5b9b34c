/* Whether views share a dimension beyond chance: a permutation test of regularised canonical
 * correlation.
 *
 * Loadings that were fitted jointly make any two views look related, so the test uses none. Each
 * view gives its own components F [N,r]. A dimension x picks the unit directions a ~ Fa' x and
 * b ~ Fb' x, and scores a' Fa' Fb b. However x was fitted, that is at most the largest singular
 * value of Fa' Fb, whose distribution under independence comes from permuting rows. The test steps
 * down: the directions of a dimension that passes leave the null before the next is judged.
 * A bound from the normal law spares the permutations where it is clearly passed, and stands in for
 * them among many views of many rows. */
#ifndef COF_ANALYSE_SHARING_H
#define COF_ANALYSE_SHARING_H

#include "runtime/model/fit.h"

/* Tests each pair of views, and writes the outcome to the fit. `relevance` is [Q,V]. */
cof_status cof_sharing_test(const cof_fit *fit, const cof_data *training, const double *relevance);

/* passed [Q]: whether the view shares each dimension with some other. All are true for a fit that
 * holds no test. */
cof_status cof_sharing_get(const cof_fit *fit, long view, bool *passed);

#endif
