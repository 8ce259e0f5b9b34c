/* Latent blocks with an encoder, which gives a new row's moments in one pass. */
#ifndef COF_INFER_ENCODED_H
#define COF_INFER_ENCODED_H

#include "runtime/model/fit.h"

/* Whether the block's encoder suits row n: the row has every cell that it reads, or some of each
 * view where it was trained on corrupted rows, or no map could infer the block instead. */
bool cof_block_is_encoded(const cof_fit *fit, const cof_latent *latent, const cof_data *data,
                          long n);

/* Whether that is so of every block. */
bool cof_row_is_encoded(const cof_fit *fit, const cof_data *data, long n);

/* Fails if the data holds views, but none from which anything can be inferred. */
cof_status cof_check_inferable(const cof_fit *fit, const cof_data *data);

#endif
