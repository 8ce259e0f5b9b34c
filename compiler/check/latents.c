/* `LATENT ~ PRIOR` and `infer LATENT = POSTERIOR`. */
#include "compiler/check/checker.h"

#include <stdlib.h>
#include <string.h>

/* Records in `place` that the block now has its prior or posterior, if it may. */
static bool claim(checker *c, span *place, const char *what, const syntax *subject,
                  const syntax *value)
{
    if (subject->kind == SYNTAX_INDEX) {
        diag_error(c->diags, subject->span, "a %s is for a whole block, not a slice", what);
        diag_help(c->diags, "declare these dimensions as a latent of their own");
        return false;
    }
    if (place->source) {
        diag_error(c->diags, subject->span, "'%s' already has a %s", subject->text, what);
        diag_note(c->diags, *place, "it is here");
        return false;
    }
    *place = value->span;
    return true;
}

static void read_normal_prior(checker *c, graph_latent *latent, const syntax *value)
{
    const syntax_list arguments = positional_arguments(c, value);
    latent->node.by = read_grouping(c, value, "by");
    if (arguments.count == 0) return;
    if (arguments.count == 1 && syntax_is_name(arguments.at[0], "correlated")) {
        latent->node.noise = NOISE_FULL;
    } else {
        diag_error(c->diags, arguments.at[0]->span,
                   "a latent's normal prior has mean 0 and variance 1");
        diag_help(
            c->diags,
            "write 'normal' or 'normal(correlated)'; or give it parents, as in normal(linear(x))");
    }
}

static void read_time_prior(checker *c, graph_latent *latent, const word *entry,
                            const syntax *value)
{
    const syntax_list arguments = positional_arguments(c, value);
    latent->node.kernel = read_kernel(c, value);
    latent->node.by = read_grouping(c, value, "by");
    if (arguments.count == 0) {
        diag_error(c->diags, value->span, "a gp prior needs the input that it runs over");
        diag_help(c->diags, "declare 'input time', and write gp(time)");
        return;
    }
    const syntax *over = arguments.at[0];
    if (find_name(c, over->text, NAMES_LATENT)) {
        diag_error(c->diags, over->span, "a gp prior runs over an input, but '%s' is a latent",
                   over->text);
        diag_help(c->diags, "for a deep model, write '%s ~ normal(gp(%s))'", latent->name,
                  over->text);
        return;
    }
    refuse_arguments(c, entry, value, 1);
    const declared_name *time = expect_name(c, over, NAMES_INPUT, "a gp prior runs over an input");
    if (!time) return;
    *POOL_PUSH(c->memory, latent->node.inputs, latent->node.input_count) = time->index;
    if (over->kind == SYNTAX_INDEX) diag_error(c->diags, over->span, "an input is used whole");
    if (c->model->slots[time->index].is_category || time->index == latent->node.by) {
        diag_error(c->diags, over->span, "a gp prior runs over numbers, but '%s' holds levels",
                   time->name);
        diag_help(c->diags, "give the times and the groups as two inputs: gp(time, by = %s)",
                  time->name);
    }
}

/* normal(MAP), or normal(x) with its map forgotten. */
static bool has_parents(const checker *c, const syntax *value)
{
    if (value->kind != SYNTAX_CALL || value->items.count == 0 || strcmp(value->text, "normal") != 0)
        return false;
    const syntax *first = value->items.at[0];
    if (first->kind == SYNTAX_CALL || first->kind == SYNTAX_SUM) return true;
    return first->kind != SYNTAX_OPTION && first->text && !syntax_is_name(first, "correlated") &&
           find_name(c, first->text, NAMES_LATENT | NAMES_INPUT);
}

void check_prior(checker *c, graph_latent *latent, const syntax *subject, const syntax *value)
{
    if (!claim(c, &latent->node.family_span, "prior", subject, value)) return;
    if (has_parents(c, value)) {
        check_parents(c, &latent->node, value);
        return;
    }
    const word *entry = expect_word(c, WORD_PRIOR, value);
    if (!entry) return;
    latent->node.distribution = entry;
    latent->node.family = (family_kind)entry->value;
    if (entry->value == FAMILY_GAUSSIAN)
        read_normal_prior(c, latent, value);
    else if (entry->value == FAMILY_PROCESS)
        read_time_prior(c, latent, entry, value);
    else
        refuse_arguments(c, entry, value, 0);
}

/* Correlations lie within a block, so a block of one dimension has none. One such block by itself
 * passes, as a model's `k` may be 1; with others, it was meant to correlate with them. */
static bool correlates_across(const graph_latent *one, const graph_latent *other)
{
    if (one->node.noise != NOISE_FULL || other->node.noise != NOISE_FULL) return false;
    if (one == other || one->size == 0 || other->size == 0) return false;
    const bool one_statement = one->node.family_span.first == other->node.family_span.first;
    return one_statement ? one->size == 1 || other->size == 1 : one->size == 1 && other->size == 1;
}

void check_correlations(checker *c)
{
    const graph_latent *first = c->model->latents, *end = first + c->model->latent_count;
    const char **names = POOL_NEW(c->memory, const char *, c->model->latent_count);
    buffer list = {.memory = c->memory};
    long count = 0;
    span place = {0};
    for (const graph_latent *latent = first; latent < end; latent++) {
        const graph_latent *other = first;
        while (other < end && !correlates_across(latent, other)) other++;
        if (other == end) continue;
        place = latent->node.family_span;
        buffer_add(&list, "%s%s", count > 0 ? ", " : "", latent->name);
        names[count++] = pool_format(c->memory, "'%s'", latent->name);
    }
    if (count == 0) return;
    diag_error(c->diags, place,
               "only the dimensions of one block correlate, so %s would be uncorrelated",
               join_words(c->memory, count, names, "and"));
    diag_help(c->diags, "write 'correlate %s' instead", buffer_text(&list));
}

void check_groups(checker *c)
{
    const graph_node *first = NULL;
    long input = NO_SLOT;
    for (long i = 0; i < node_total(c->model); i++) {
        const graph_node *node = node_at(c->model, i);
        const long both[] = {node->family == FAMILY_PROCESS ? NO_SLOT : node->by, node->map_by};
        for (long k = 0; k < COUNT_OF(both); k++) {
            if (both[k] == NO_SLOT || both[k] == input) continue;
            if (first) {
                diag_error(c->diags, node->family_span, "the rows are already grouped by '%s'",
                           c->model->slots[input].name);
                diag_note(c->diags, first->family_span, "that is here");
                diag_help(c->diags, "give every 'by' one input, with a level for each combination");
                return;
            }
            first = node;
            input = both[k];
        }
    }
}

static void read_encoder_views(checker *c, graph_encoder *encoder, const syntax *call)
{
    const syntax_list arguments = positional_arguments(c, call);
    bool taken[MAX_SLOTS] = {0};
    if (arguments.count == 0) {
        diag_error(c->diags, call->span, "an encoder needs a view to read");
        diag_help(c->diags, "name one or more, or write %s(views)", call->text);
    }
    for (long i = 0; i < arguments.count; i++) {
        const syntax *argument = arguments.at[i];
        const declared_name *view = expect_name(c, argument, NAMES_VIEW, "an encoder reads views");
        if (!view) continue;
        if (argument->kind == SYNTAX_INDEX)
            diag_error(c->diags, argument->span, "an encoder reads a whole view");
        else if (taken[view->index])
            diag_error(c->diags, argument->span, "'%s' is given twice", view->name);
        else
            *POOL_PUSH(c->memory, encoder->views, encoder->view_count) = view->index;
        taken[view->index] = true;
    }
}

static double read_corruption(checker *c, const syntax *call)
{
    const syntax *value = option_value(call, "corrupt");
    if (!value) return 0;
    const double share = value->kind == SYNTAX_NUMBER ? strtod(value->text, NULL) : -1;
    if (share >= 0 && share < 1) return share > 0 ? share : 0;
    diag_error(c->diags, value->span,
               "'corrupt' is the share of cells hidden in training, from 0 to below 1, not '%.60s'",
               syntax_text(c->memory, value));
    return 0;
}

static const graph_encoder *read_encoder(checker *c, const syntax *call)
{
    if (call->kind == SYNTAX_NAME && find_name(c, call->text, NAMES_VIEW)) {
        diag_error(c->diags, call->span, "a posterior takes an encoder, not a view alone");
        diag_help(c->diags, "write linear(%s), kernel_map(%s) or mlp(%s)", call->text, call->text,
                  call->text);
        return NULL;
    }
    const word *entry = expect_word(c, WORD_ENCODER, call);
    if (!entry) return NULL;
    graph_encoder *encoder = POOL_NEW(c->memory, graph_encoder, 1);
    *encoder = (graph_encoder){.form = (encoder_form)entry->value, .span = call->span};
    read_encoder_views(c, encoder, call);
    if (encoder->form == ENCODER_KERNEL_MAP) encoder->kernel = read_kernel(c, call);
    if (encoder->form == ENCODER_MLP) {
        encoder->network = read_network(c, call);
        encoder->corrupt = read_corruption(c, call);
    }
    return encoder;
}

void check_posterior(checker *c, graph_latent *latent, const syntax *subject, const syntax *value)
{
    if (!claim(c, &latent->infer_span, "posterior", subject, value)) return;
    const word *entry = expect_word(c, WORD_POSTERIOR, value);
    if (!entry) return;
    latent->is_point = entry->value;
    refuse_arguments(c, entry, value, 1);
    const syntax_list arguments = positional_arguments(c, value);
    if (arguments.count > 0) latent->encoder = read_encoder(c, arguments.at[0]);
}
