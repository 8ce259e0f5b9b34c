/* A network as the compiler emits it, and the steps that its generated passes are made of. */
#ifndef COF_MODEL_MAP_NETWORK_LAYERS_H
#define COF_MODEL_MAP_NETWORK_LAYERS_H

#include "runtime/base/simd.h"

#include <stdbool.h>

/* One layer in one pass over some rows. Gradients are those of the objective. */
typedef struct {
    long inputs, outputs;
    const double *weights, *bias; /* W [outputs,inputs], b [outputs] */
    double *d_weights, *d_bias;   /* added to; NULL if they are not wanted */
    const double *in;             /* [rows,inputs] */
    double *d_in;                 /* overwritten; NULL if it is not wanted */
    double *out, *d_out;          /* [rows,outputs], aligned and padded to whole vectors */
} cof_layer;

/* `depth` hidden layers and an affine one. */
typedef struct cof_network {
    long depth;
    const long *widths; /* [depth] */
    bool rectified;     /* its units are relu, not tanh */
    void (*forward)(const cof_layer *layers, long rows);
    void (*backward)(const cof_layer *layers, long rows);
} cof_network;

extern const cof_network cof_affine_network; /* of depth 0 */

/* out = in W' + b; and from d_out, the gradients of W, b and in. */
void cof_layer_forward(const cof_layer *layer, long rows);
void cof_layer_backward(const cof_layer *layer, long rows);

/* Activations replace `out`, and their derivatives multiply `d_out`. */

COF_INLINE void cof_tanh_forward(const cof_layer *layer, long rows, long width)
{
    const cof_vec_bits sign = (cof_vec_bits)cof_splat(-0.0);
    for (long i = 0; i < rows * width; i += COF_LANES) {
        const cof_vec_bits x = (cof_vec_bits)*cof_vec_at(layer->out + i);
        const cof_vec e = cof_vec_exp(2 * (cof_vec)(x | sign)); /* exp(-2 |x|) */
        *cof_vec_at(layer->out + i) = (cof_vec)((cof_vec_bits)((1 - e) / (1 + e)) ^ (x & sign));
    }
}

COF_INLINE void cof_tanh_backward(const cof_layer *layer, long rows, long width)
{
    for (long i = 0; i < rows * width; i += COF_LANES) {
        const cof_vec h = *cof_vec_at(layer->out + i);
        *cof_vec_at(layer->d_out + i) *= 1 - h * h;
    }
}

COF_INLINE void cof_relu_forward(const cof_layer *layer, long rows, long width)
{
    for (long i = 0; i < rows * width; i += COF_LANES) {
        cof_vec *x = cof_vec_at(layer->out + i);
        *x = (cof_vec)((cof_vec_bits)*x & (cof_vec_bits)(*x > 0));
    }
}

COF_INLINE void cof_relu_backward(const cof_layer *layer, long rows, long width)
{
    for (long i = 0; i < rows * width; i += COF_LANES) {
        cof_vec *d = cof_vec_at(layer->d_out + i);
        *d = (cof_vec)((cof_vec_bits)*d & (cof_vec_bits)(*cof_vec_at(layer->out + i) > 0));
    }
}

#endif
