/* What an encoder's network reads. First come its views' modelled columns, side by side, centred,
 * and with one divisor for each node's; a gap reads as 0. For `kernel_map`, the features are
 * then the kernel between those and some training rows, its centres. */
#ifndef COF_MODEL_ENCODER_FEATURES_H
#define COF_MODEL_ENCODER_FEATURES_H

#include "runtime/base/random.h"
#include "runtime/model/model.h"

typedef struct {
    const cof_encoder_spec *spec;
    const cof_coding *coding;
    long D;                       /* columns read */
    const double *center, *scale; /* [D] */
    long M;                       /* centres; 0 without a kernel */
    const double *centres;        /* [M,D] */
    const double *theta;          /* the kernel's, which are not trained */
} cof_features;

cof_status cof_features_learn(cof_features *features, cof_arena *arena,
                              const cof_encoder_spec *spec, const cof_data *data);
void cof_features_put(const cof_features *features, const cof_folder *folder);
cof_status cof_features_get(cof_features *features, cof_arena *arena, const cof_encoder_spec *spec,
                            const cof_coding *coding, const cof_folder *folder);

/* The columns x [D] of one row. With `random`, the share spec->corrupt of them become gaps. An
 * encoder that is trained so scales up the cells that it sees, to make up for the rest. */
void cof_features_row(const cof_features *features, const cof_data *data, long row,
                      cof_random *random, double *x);

/* The kernel's features [count,M] of rows first .. first + count - 1. */
cof_status cof_features_kernel(const cof_features *features, cof_context *context,
                               const cof_data *data, long first, long count, double *C);

#endif
