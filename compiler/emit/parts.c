#include "compiler/emit/parts.h"

#include "compiler/emit/kernels/kernels.h"
#include "compiler/print.h"
#include "compiler/words.h"

#include <string.h>

typedef struct {
    writer *out;
    kernel_list kernels;
    long network_count;
    struct emitted {
        const char *text, *symbol;
    } * networks;
} part_emitter;

static const char *kernel_address(part_emitter *parts, kernel_use use)
{
    return use.kernel ? emit_kernel(parts->out, &parts->kernels, use) : NULL;
}

static void emit_network(writer *out, const graph_network *network, const char *symbol)
{
    const char *unit = word_name(WORD_ACTIVATION, (int)network->activation);
    const long depth = network->depth;
    emit_include(out, "runtime/model/map/network/layers.h");
    emit_comment(out, "The passes of a network with %s.", network_text(out->memory, network));
    emit_function(out, "static void network_forward_%s(const cof_layer *layers, long rows)",
                  symbol);
    for (long i = 0; i < depth; i++) {
        emit_line(out, "cof_layer_forward(&layers[%ld], rows);", i);
        emit_line(out, "cof_%s_forward(&layers[%ld], rows, %ld);", unit, i, network->widths[i]);
    }
    emit_line(out, "cof_layer_forward(&layers[%ld], rows);", depth);
    emit_close(out);

    emit_function(out, "static void network_backward_%s(const cof_layer *layers, long rows)",
                  symbol);
    emit_line(out, "cof_layer_backward(&layers[%ld], rows);", depth);
    for (long i = depth - 1; i >= 0; i--) {
        emit_line(out, "cof_%s_backward(&layers[%ld], rows, %ld);", unit, i, network->widths[i]);
        emit_line(out, "cof_layer_backward(&layers[%ld], rows);", i);
    }
    emit_close(out);

    emit_open(out, "static const cof_network network_%s =", symbol);
    if (depth > 0) {
        emit_line(out, ".depth = %ld,", depth);
        emit_line(out, ".widths = (const long[]){%s},", c_longs(out, depth, network->widths));
    }
    if (network->activation == ACTIVATION_RELU) emit_line(out, ".rectified = true,");
    emit_line(out, ".forward = network_forward_%s,", symbol);
    emit_line(out, ".backward = network_backward_%s,", symbol);
    emit_close_with(out, ";");
}

static const char *network_address(part_emitter *parts, const graph_network *network,
                                   const char *symbol)
{
    pool *memory = parts->out->memory;
    const char *text = network_text(memory, network);
    long i = 0;
    while (i < parts->network_count && strcmp(parts->networks[i].text, text) != 0) i++;
    if (i == parts->network_count) {
        *POOL_PUSH(memory, parts->networks, parts->network_count) = (struct emitted){text, symbol};
        emit_network(parts->out, network, symbol);
    }
    return pool_format(memory, "&network_%s", parts->networks[i].symbol);
}

model_parts emit_parts(writer *out, const graph_model *model)
{
    pool *memory = out->memory;
    part_emitter parts = {.out = out};
    const model_parts made = {POOL_NEW(memory, part_symbols, node_total(model)),
                              POOL_NEW(memory, part_symbols, model->latent_count)};
    for (long i = 0; i < model->latent_count; i++) {
        const graph_latent *latent = &model->latents[i];
        if (!latent->encoder) continue;
        const char *symbol = pool_format(memory, "encoder_%s", latent->symbol);
        made.of_encoder[i].kernel =
            kernel_address(&parts, (kernel_use){.kernel = latent->encoder->kernel});
        if (!latent->encoder->kernel)
            made.of_encoder[i].network = network_address(&parts, &latent->encoder->network, symbol);
    }
    for (long i = 0; i < node_total(model); i++) {
        const graph_node *node = node_at(model, i);
        const char *symbol =
            pool_format(memory, "%s_%s", node->view == NO_SLOT ? "latent" : "view", node->symbol);
        const long K = node->input_count > 0 ? ARGUMENTS_UNKNOWN : node->dimension_count;
        made.of_node[i].kernel =
            kernel_address(&parts, (kernel_use){node->kernel, K, node->uncertain});
        if (node->form == MAP_MLP)
            made.of_node[i].network = network_address(&parts, &node->network, symbol);
    }
    return made;
}
