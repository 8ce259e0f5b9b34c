/* Groups of rows that differ in their noise and in their latents' variances, in a fit that is not a
 * path model (for those, see ram.h). Its other fields describe all rows together: each latent has
 * the variance 1, and each column its mean noise. Those serve a row whose group is not known. */
#ifndef COF_MODEL_GROUPS_H
#define COF_MODEL_GROUPS_H

#include "runtime/model/node.h"

/* The input that `by` names, outside a gp prior; or COF_NONE. */
long cof_grouping(const cof_model *model);

/* Its levels in training; none if there is no such input. */
cof_names cof_group_names(const cof_model *model, const cof_coding *coding);

/* Row n's level of the input `by`; COF_NONE without that input, or if training never saw it. */
long cof_row_group(const cof_data *data, long by, long n);

/* rows [G], and variance [G,Q], of which the blocks with `by` keep their part. */
void cof_groups_put(const cof_model *model, const cof_coding *coding, const double *rows,
                    const double *variance, cof_archive *fit);

/* Both are NULL if the fit has no such groups. Blocks without `by` have the variance 1. */
cof_status cof_groups_get(cof_arena *arena, const cof_model *model, const cof_coding *coding,
                          cof_archive *fit, const double **rows, const double **variance);

COF_FIELD(COF_GROUP_NOISE, "group_noise_variance", {COF_BY_COLUMN, COF_BY_ITEM}, COF_ABOVE_0,
          .units = {2}, .optional = true);
cof_folder cof_group_noise_folder(const cof_node *node, cof_archive *fit);

/* noise [G,D]; NULL if the node has none. */
cof_status cof_group_noise_get(cof_arena *arena, const cof_node *node, cof_archive *fit,
                               const double **noise);

#endif
