#include "runtime/model/map/network/layers.h"

#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"

const cof_network cof_affine_network = {.forward = cof_layer_forward,
                                        .backward = cof_layer_backward};

void cof_layer_forward(const cof_layer *layer, long rows)
{
    const long I = layer->inputs, O = layer->outputs;
    for (long n = 0; n < rows; n++) cof_copy(O, layer->bias, layer->out + n * O);
    /* out += in W' */
    cof_gemm(COF_N, COF_T, rows, O, I, 1, layer->in, layer->weights, 1, layer->out);
}

void cof_layer_backward(const cof_layer *layer, long rows)
{
    const long I = layer->inputs, O = layer->outputs;
    if (layer->d_weights) {
        /* dW += d_out' in */
        cof_gemm(COF_T, COF_N, O, I, rows, 1, layer->d_out, layer->in, 1, layer->d_weights);
        for (long n = 0; n < rows; n++) cof_axpy(O, 1, layer->d_out + n * O, layer->d_bias);
    }
    /* d_in = d_out W */
    if (layer->d_in)
        cof_gemm(COF_N, COF_N, rows, I, O, 1, layer->d_out, layer->weights, 0, layer->d_in);
}
