/* One Gaussian for the latents of each new row. */
#ifndef COF_INFER_POSTERIOR_H
#define COF_INFER_POSTERIOR_H

#include "runtime/infer/encoded.h"
#include "runtime/infer/exemplars/ensemble.h"
#include "runtime/infer/prior.h"
#include "runtime/model/encoder/encoder.h"

/* What inference needs of a fit, opened once for all batches of some data. */
typedef struct {
    const cof_fit *fit;
    cof_static_prior prior;
    cof_ensemble *ensemble; /* NULL unless the fit is curved */
    cof_encoder **encoders; /* [latent_count]; NULL for a block that has none */
    bool ignores_time;      /* each row is taken by itself, under its marginal prior */
} cof_inference;

cof_status cof_inference_open(cof_arena *arena, const cof_fit *fit, const cof_data *data,
                              cof_inference *inference);

/* Under curved maps a row starts at the exemplar that fits it best. A density is that of the maps
 * and the prior, so an encoder then gives only the start. */
cof_status cof_infer_rows(cof_arena *arena, const cof_inference *inference, const cof_data *data,
                          bool with_density, cof_row_posterior *posterior);

#endif
