/* Arrays that a fit holds for its readers in other languages; no verb needs them. */
#ifndef COF_TRAINER_VIEWS_H
#define COF_TRAINER_VIEWS_H

#include "runtime/model/fit.h"

/* Writes each node's `dimensions`. A view cut into several linear maps also gets `loadings`,
 * `intercept`, `dimensions` and `noise_variance` as a whole, with a row for each of its columns. */
cof_status cof_views_describe(const cof_fit *fit);

#endif
