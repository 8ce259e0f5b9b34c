/* From the MODEL, --set and DATA of a command line to a checked model. */
#ifndef DRIVER_MODELS_H
#define DRIVER_MODELS_H

#include "driver/verbs.h"
#include "driver/words.h"
#include "runtime/data/bind.h"

/* The status for a failure that the compiler has reported. */
cof_status compiler_said_why(invocation *call);

/* Every model that a MODEL word names, as written. */
cof_status open_models(invocation *call, const char *word, model_list *models);

/* The model of a fit, in a new session that is silent: its warnings were given when it was fitted.
 */
cof_status open_fitted_model(invocation *call, const char *text, const model_outline **model,
                             const graph_model **graph);

/* Each --set, split at its equals sign. */
cof_status read_settings(invocation *call, long *count, model_setting **settings);

/* The one model that the first operand names, with each --set applied. */
cof_status open_one_model(invocation *call, const model_outline **model);

/* The names of --views; none if it was not given. */
cof_status listed_views(invocation *call, name_list *views);

/* The names for the model's `view ...`: those of --views, or else the sources that neither the
 * model itself nor `withheld` claims. */
cof_status views_from_data(invocation *call, const model_outline *model, const cof_sources *sources,
                           const word_list *withheld, name_list *views);

#endif
