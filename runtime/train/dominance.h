/* Under isotropic noise a column counts as much as it varies, so one in large units can take the
 * whole fit for itself. */
#ifndef COF_TRAIN_DOMINANCE_H
#define COF_TRAIN_DOMINANCE_H

#include "runtime/model/node.h"

/* Adds a warning to `fit` for each node that has such columns, and names them. */
cof_status cof_warn_of_dominance(const cof_model *model, const cof_data *data, cof_archive *fit);

#endif
