#include "runtime/model/map/network/net.h"

#include "runtime/base/reducer.h"
#include "runtime/base/vector.h"
#include "runtime/model/fields.h"

enum { USUAL_BLOCK = 128, LARGEST_BLOCK = 512 };

/* Layer l's sizes. */
static cof_layer layer_of(const cof_net *net, long l)
{
    const cof_network *network = net->network;
    return (cof_layer){.inputs = l == 0 ? net->inputs : network->widths[l - 1],
                       .outputs = l == network->depth ? net->outputs : network->widths[l]};
}

static long size_of(cof_layer layer) { return layer.outputs * (layer.inputs + 1); }

long cof_net_size(const cof_net *net)
{
    long size = 0;
    for (long l = 0; l <= net->network->depth; l++) size += size_of(layer_of(net, l));
    return size;
}

long cof_net_block(long batch)
{
    if (batch == 0) return USUAL_BLOCK;
    return cof_min(LARGEST_BLOCK, batch / cof_thread_count() + COF_MAX_LANES);
}

static cof_folder layer_folder(const cof_net *net, const cof_folder *folder, long l)
{
    cof_folder own = cof_subfolder(folder, "layers/%ld", l + 1);
    own.size[COF_BY_INPUT] = layer_of(net, l).inputs;
    own.size[COF_BY_OUTPUT] = layer_of(net, l).outputs;
    return own;
}

void cof_net_put(const cof_net *net, const double *theta, const cof_folder *folder)
{
    for (long l = 0; l <= net->network->depth; l++) {
        const cof_layer layer = layer_of(net, l);
        const cof_folder own = layer_folder(net, folder, l);
        cof_save(&own, &COF_LAYER_WEIGHTS, theta);
        cof_save(&own, &COF_LAYER_BIAS, theta + layer.outputs * layer.inputs);
        theta += size_of(layer);
    }
}

cof_status cof_net_get(const cof_net *net, cof_arena *arena, const cof_folder *folder,
                       const double **theta)
{
    const long depth = net->network->depth;
    cof_layer *layers = COF_NEW(arena, cof_layer, depth + 1);
    COF_TRY(cof_arena_status(arena));
    for (long l = 0; l <= depth; l++) {
        cof_layer *layer = &layers[l];
        *layer = layer_of(net, l);
        const cof_folder own = layer_folder(net, folder, l);
        COF_TRY(cof_load(&own, &COF_LAYER_WEIGHTS, &layer->weights));
        COF_TRY(cof_load(&own, &COF_LAYER_BIAS, &layer->bias));
    }
    double *next = cof_doubles(arena, cof_net_size(net));
    COF_TRY(cof_arena_status(arena));
    *theta = next;
    for (const cof_layer *layer = layers; layer <= layers + depth; next += size_of(*layer++)) {
        cof_copy(layer->outputs * layer->inputs, layer->weights, next);
        cof_copy(layer->outputs, layer->bias, next + layer->outputs * layer->inputs);
    }
    return COF_OK;
}

cof_status cof_net_pass_init(cof_net_pass *pass, cof_arena *arena, const cof_net *net,
                             long capacity, bool wants_d_in)
{
    const long depth = net->network->depth;
    *pass = (cof_net_pass){.net = *net,
                           .capacity = capacity,
                           .layers = COF_NEW(arena, cof_layer, depth + 1),
                           .in = cof_doubles(arena, capacity * net->inputs),
                           .d_in = wants_d_in ? cof_doubles(arena, capacity * net->inputs) : NULL};
    COF_TRY(cof_arena_status(arena));
    for (long l = 0; l <= depth; l++) {
        cof_layer *layer = &pass->layers[l];
        *layer = layer_of(net, l);
        layer->in = l == 0 ? pass->in : pass->out;
        layer->d_in = l == 0 ? pass->d_in : pass->d_out;
        pass->out = layer->out = cof_doubles(arena, capacity * layer->outputs + COF_MAX_LANES);
        pass->d_out = layer->d_out = cof_doubles(arena, capacity * layer->outputs + COF_MAX_LANES);
    }
    return cof_arena_status(arena);
}

void cof_net_forward(cof_net_pass *pass, const double *theta, long rows)
{
    for (long l = 0; l <= pass->net.network->depth; l++) {
        cof_layer *layer = &pass->layers[l];
        layer->weights = theta;
        layer->bias = theta + layer->outputs * layer->inputs;
        theta += size_of(*layer);
    }
    pass->rows = rows;
    pass->net.network->forward(pass->layers, rows);
}

void cof_net_backward(cof_net_pass *pass, double *d_theta)
{
    for (long l = 0, at = 0; l <= pass->net.network->depth; at += size_of(pass->layers[l++])) {
        cof_layer *layer = &pass->layers[l];
        layer->d_weights = d_theta ? d_theta + at : NULL;
        layer->d_bias = d_theta ? layer->d_weights + layer->outputs * layer->inputs : NULL;
    }
    pass->net.network->backward(pass->layers, pass->rows);
}

/* Of column j of X [rows,width]. */
static double mean_square(long rows, long width, const double *X, long j)
{
    double sum = 0;
    for (long n = 0; n < rows; n++) sum += cof_square(X[n * width + j]);
    return sum / (double)rows;
}

/* Sending back sqrt(curvature) with random signs makes the mean square of each unit's gradient the
 * Gauss-Newton curvature along it. A weight's is that times the mean square of its input. Each is
 * drawn towards its layer's mean, so that an idle unit does not get a huge step. */
void cof_net_steps(cof_net_pass *pass, const double *curvature, double total, double *step)
{
    const double pull = 0.1, least = 1e-12;
    const long rows = pass->rows;
    cof_random random = cof_random_seeded(1, 0);
    for (long i = 0; i < rows * pass->net.outputs; i++)
        pass->d_out[i] =
            copysign(sqrt(curvature[i % pass->net.outputs]), cof_random_uniform(&random) - 0.5);
    cof_net_backward(pass, NULL);

    for (long l = 0; l <= pass->net.network->depth; step += size_of(pass->layers[l++])) {
        const cof_layer *layer = &pass->layers[l];
        const long I = layer->inputs, O = layer->outputs;
        const bool is_hidden = l < pass->net.network->depth;
        const double in_floor = pull * mean_square(rows * I, 1, layer->in, 0) + least;
        const double out_floor =
            is_hidden * pull * mean_square(rows * O, 1, layer->d_out, 0) + least;
        double *bias_step = step + O * I;
        for (long o = 0; o < O; o++)
            bias_step[o] = 1 / sqrt(total * (mean_square(rows, O, layer->d_out, o) + out_floor));
        for (long i = 0; i < I; i++) {
            const double spread = sqrt(mean_square(rows, I, layer->in, i) + in_floor);
            for (long o = 0; o < O; o++) step[o * I + i] = bias_step[o] / spread;
        }
    }
}
