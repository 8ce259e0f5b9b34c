#include "compiler/print.h"

#include "compiler/syntax/tree.h"
#include "compiler/words.h"

#include <stdlib.h>
#include <string.h>

const char *kernel_text(pool *memory, const graph_kernel *kernel)
{
    if (kernel->operand_count == 0) {
        const word *entry = find_word(WORD_KERNEL, word_name(WORD_KERNEL, (int)kernel->form));
        if (!word_has_option(entry, "ard")) return entry->name;
        return pool_format(memory, "%s(ard = %s)", entry->name, word_name(WORD_TRUTH, kernel->ard));
    }
    buffer text = {.memory = memory};
    for (long i = 0; i < kernel->operand_count; i++) {
        const graph_kernel *operand = &kernel->operands[i];
        if (i > 0) buffer_add(&text, kernel->form == KERNEL_SUM ? " + " : " * ");
        buffer_add(&text, operand->form == KERNEL_SUM ? "(%s)" : "%s",
                   kernel_text(memory, operand));
    }
    return buffer_text(&text);
}

/* The indices of dimensions that all lie in one block, with runs as ranges. */
static void add_slice(buffer *text, const graph_latent *latent, long count, const long *dimensions)
{
    for (long first = 0, last = 0; first < count; first = ++last) {
        while (last + 1 < count && dimensions[last + 1] == dimensions[last] + 1) last++;
        if (last - first + 1 == latent->size) return;
        buffer_add(text, "%s%ld", first > 0 ? ", " : "[", dimensions[first] - latent->offset + 1);
        if (last > first) buffer_add(text, "..%ld", dimensions[last] - latent->offset + 1);
    }
    buffer_add(text, "]");
}

const char *dimensions_text(pool *memory, const graph_model *model, long count,
                            const long *dimensions)
{
    buffer text = {.memory = memory};
    for (long first = 0, end = 0; first < count; first = end) {
        const graph_latent *latent = latent_of(model, dimensions[first]);
        while (end < count && latent_holds(latent, dimensions[end])) end++;
        buffer_add(&text, "%s%s", first > 0 ? ", " : "", latent->name);
        add_slice(&text, latent, end - first, dimensions + first);
    }
    return buffer_text(&text);
}

const char *column_text(pool *memory, column_ref column)
{
    if (!column.name) return pool_format(memory, "%ld", column.position);
    return is_plain_name(column.name) ? column.name : quoted_text(memory, column.name);
}

static const char *cut_text(pool *memory, const graph_slot *view, const graph_cut *cut)
{
    buffer text = {.memory = memory};
    buffer_add(&text, "%s", view->name);
    for (long i = 0; i < cut->range_count; i++) {
        const char *first = column_text(memory, cut->ranges[i].first);
        const char *last = column_text(memory, cut->ranges[i].last);
        buffer_add(&text, "%s%s", i > 0 ? ", " : "[", first);
        if (strcmp(first, last) != 0) buffer_add(&text, "..%s", last);
    }
    if (cut->range_count > 0) buffer_add(&text, "]");
    return buffer_text(&text);
}

const char *child_text(pool *memory, const graph_model *model, const graph_node *node)
{
    if (node->latent != NO_LATENT) return model->latents[node->latent].name;
    const graph_slot *view = &model->slots[node->view];
    return cut_text(memory, view, &view->cuts[node->cut]);
}

static const char *correlate_text(pool *memory, const graph_model *model,
                                  const graph_correlate *each)
{
    buffer text = {.memory = memory};
    buffer_add(&text, "correlate %s",
               dimensions_text(memory, model, each->dimension_count, each->dimensions));
    for (long i = 0; i < each->list_count; i++)
        buffer_add(&text, "%s%s", i > 0 ? ", " : "",
                   cut_text(memory, &model->slots[each->lists[i].view], &each->lists[i].cut));
    return buffer_text(&text);
}

static const char *by_text(pool *memory, const graph_model *model, long slot)
{
    return slot == NO_SLOT ? "" : pool_format(memory, ", by = %s", model->slots[slot].name);
}

static void add_slots(buffer *text, const graph_model *model, long count, const long *slots)
{
    for (long i = 0; i < count; i++)
        buffer_add(text, "%s%s", text->length > 0 ? ", " : "", model->slots[slots[i]].name);
}

const char *network_text(pool *memory, const graph_network *network)
{
    buffer widths = {.memory = memory};
    for (long i = 0; i < network->depth; i++)
        buffer_add(&widths, "%s%ld", i > 0 ? ", " : "", network->widths[i]);
    return pool_format(memory, "hidden = [%s], activation = %s", buffer_text(&widths),
                       word_name(WORD_ACTIVATION, (int)network->activation));
}

static const char *map_text(pool *memory, const graph_model *model, const graph_node *node)
{
    buffer text = {.memory = memory};
    buffer_add(&text, "%s",
               dimensions_text(memory, model, node->dimension_count, node->dimensions));
    if (node->form == MAP_NONE) return buffer_text(&text);
    add_slots(&text, model, node->input_count, node->inputs);
    if (text.length > 0) buffer_add(&text, ", ");
    if (node->form == MAP_LINEAR)
        buffer_add(&text, "prior = %s%s", word_name(WORD_LOADINGS, (int)node->loading_prior),
                   by_text(memory, model, node->map_by));
    else if (node->form == MAP_MLP)
        buffer_add(&text, "%s", network_text(memory, &node->network));
    else
        buffer_add(&text, "kernel = %s, inducing = %s", kernel_text(memory, node->kernel),
                   node->inducing == ALL_ROWS ? "all" : pool_format(memory, "%ld", node->inducing));
    if (node->pooled_weights) buffer_add(&text, ", weights = pooled");
    return pool_format(memory, "%s(%s)", word_name(WORD_MAP, (int)node->form), buffer_text(&text));
}

static const char *number_text(pool *memory, double value)
{
    const char *brief = pool_format(memory, "%.15g", value);
    return strtod(brief, NULL) == value ? brief : pool_format(memory, "%.17g", value);
}

/* A distribution that only latents have, as WORD_PRIOR spells it. */
static const char *prior_text(pool *memory, const graph_model *model, const graph_node *node)
{
    const char *by = by_text(memory, model, node->by);
    if (node->family == FAMILY_PROCESS)
        return pool_format(memory, "gp(%s, kernel = %s%s)", model->slots[node->inputs[0]].name,
                           kernel_text(memory, node->kernel), by);
    if (node->noise == NOISE_FULL) return pool_format(memory, "normal(correlated%s)", by);
    if (node->by == NO_SLOT) return node->distribution->name;
    return pool_format(memory, "normal(by = %s)", model->slots[node->by].name);
}

/* The options that a view's cut holds. An exposure of none is left out where it is the default. */
static const char *cut_options(pool *memory, const graph_model *model, const graph_node *node)
{
    if (node->view == NO_SLOT) return "";
    const graph_cut *cut = &model->slots[node->view].cuts[node->cut];
    buffer text = {.memory = memory};
    if (cut->exposure != EXPOSURE_NONE || node->distribution->family.exposure != EXPOSURE_NONE)
        buffer_add(&text, ", exposure = %s",
                   cut->exposure == EXPOSURE_INPUT ? model->slots[cut->exposure_input].name
                                                   : word_name(WORD_EXPOSURE, (int)cut->exposure));
    for (long l = 0; l < cut->level_count; l++)
        buffer_add(&text, "%s%s%s", l == 0 ? ", levels = [" : ", ",
                   quoted_text(memory, cut->levels[l]), l == cut->level_count - 1 ? "]" : "");
    return buffer_text(&text);
}

const char *node_text(pool *memory, const graph_model *model, const graph_node *node)
{
    const char *child = child_text(memory, model, node);
    if (node->distribution->kind == WORD_PRIOR)
        return pool_format(memory, "%s ~ %s", child, prior_text(memory, model, node));
    const char *option = cut_options(memory, model, node);
    const char *constant = node->distribution->family.constant.option;
    if (constant)
        option = pool_format(memory, ", %s = %s", constant, number_text(memory, node->constant));
    if (word_has_option(node->distribution, "noise"))
        option =
            pool_format(memory, "%s, noise = %s", option, word_name(WORD_NOISE, (int)node->noise));
    if (node->factorise != NO_SLOT)
        option = pool_format(memory, ", factorise = %s", model->slots[node->factorise].name);
    return pool_format(memory, "%s ~ %s(%s%s%s)", child, node->distribution->name,
                       map_text(memory, model, node), option, by_text(memory, model, node->by));
}

const char *posterior_text(pool *memory, const graph_model *model, const graph_latent *latent)
{
    const char *head = pool_format(memory, "infer %s = %s", latent->name,
                                   word_name(WORD_POSTERIOR, latent->is_point));
    const graph_encoder *encoder = latent->encoder;
    if (!encoder) return head;
    buffer text = {.memory = memory};
    add_slots(&text, model, encoder->view_count, encoder->views);
    if (encoder->form == ENCODER_KERNEL_MAP)
        buffer_add(&text, ", kernel = %s", kernel_text(memory, encoder->kernel));
    if (encoder->form == ENCODER_MLP)
        buffer_add(&text, ", %s, corrupt = %s", network_text(memory, &encoder->network),
                   number_text(memory, encoder->corrupt));
    return pool_format(memory, "%s(%s(%s))", head, word_name(WORD_ENCODER, (int)encoder->form),
                       buffer_text(&text));
}

static void add_declaration(buffer *text, const graph_slot *slot)
{
    buffer_add(text, "  %s %s(scale = %s%s%s)\n", slot->is_input ? "input" : "view", slot->name,
               word_name(WORD_SCALE, (int)slot->scaling),
               slot->is_category ? ", type = category" : "",
               slot->named_by_data ? ", named_by = data" : "");
}

const char *model_text(pool *memory, const graph_model *model)
{
    buffer text = {.memory = memory};
    buffer_add(&text, "model %s {\n", model->name);
    for (long i = 0; i < model->slot_count; i++) add_declaration(&text, &model->slots[i]);
    for (long i = 0; i < model->latent_count; i++) {
        const graph_latent *latent = &model->latents[i];
        buffer_add(&text, "  latent %s[%s]\n", latent->name,
                   latent->grows ? "auto" : pool_format(memory, "%ld", latent->size));
    }
    buffer_add(&text, "\n");
    for (long i = 0; i < node_total(model); i++)
        buffer_add(&text, "  %s\n", node_text(memory, model, node_at(model, i)));
    for (long i = 0; i < model->correlate_count; i++)
        buffer_add(&text, "  %s\n", correlate_text(memory, model, &model->correlates[i]));
    for (long i = 0; i < model->latent_count; i++)
        buffer_add(&text, "  %s\n", posterior_text(memory, model, &model->latents[i]));
    for (long i = 0; i < model->default_count; i++)
        buffer_add(&text, "%s%s = %s", i > 0 ? ", " : "  train(", model->defaults[i].name,
                   model->defaults[i].value);
    buffer_add(&text, "%s}\n", model->default_count > 0 ? ")\n" : "");
    return buffer_text(&text);
}
