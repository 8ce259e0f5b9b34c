/* Built-in words with their options, numbers, kernels and layers. */
#include "compiler/check/checker.h"

#include <stdlib.h>
#include <string.h>

static const char *usage_of(const word *entry) { return entry->usage ? entry->usage : entry->name; }

static const word *word_of_any_kind(const char *name)
{
    for (long i = 0; i < built_in_word_count; i++)
        if (strcmp(built_in_words[i].name, name) == 0) return &built_in_words[i];
    return NULL;
}

static void report_unknown_word(checker *c, word_kind kind, const syntax *call)
{
    const char *what = word_kind_name(kind), *written = syntax_text(c->memory, call);
    const bool is_word = call->kind == SYNTAX_NAME || call->kind == SYNTAX_CALL;
    const word *other = is_word ? word_of_any_kind(call->text) : NULL;
    const speller spelling = spell_word(kind, is_word ? call->text : "");
    if (!is_word)
        diag_error(c->diags, call->span, "expected %s, but found '%.60s'",
                   with_article(c->memory, what), written);
    else if (other)
        diag_error(c->diags, call->text_span, "'%s' is %s, not %s", call->text,
                   with_article(c->memory, word_kind_name(other->kind)),
                   with_article(c->memory, what));
    else
        diag_error(c->diags, call->text_span, "unknown %s '%s'", what, call->text);

    if (kind == WORD_FAMILY && call->kind == SYNTAX_CALL && find_word(WORD_MAP, call->text))
        diag_help(c->diags, "a map stands inside a distribution: normal(%.200s)", written);
    else if (kind == WORD_POSTERIOR && call->kind == SYNTAX_CALL &&
             find_word(WORD_ENCODER, call->text))
        diag_help(c->diags, "an encoder stands inside a posterior: point(%.200s)", written);
    else if (!diag_suggest(c->diags, &spelling))
        diag_help(c->diags, "choose %s", words_of_kind(c->memory, kind));
}

const word *expect_word(checker *c, word_kind kind, const syntax *call)
{
    const bool is_word = call->kind == SYNTAX_NAME || call->kind == SYNTAX_CALL;
    const word *entry = is_word ? find_word(kind, call->text) : NULL;
    if (entry)
        check_options(c, entry, call);
    else
        report_unknown_word(c, kind, call);
    return entry;
}

static void report_unknown_option(checker *c, const word *entry, const syntax *option)
{
    diag_error(c->diags, option->text_span, "'%s' has no option '%s'", entry->name, option->text);
    speller spelling = {.word = option->text};
    long count = 0;
    for (; entry->options[count]; count++) speller_offer(&spelling, entry->options[count]);
    if (diag_suggest(c->diags, &spelling)) return;
    for (long i = 0; i < built_in_word_count; i++) {
        if (!word_has_option(&built_in_words[i], option->text)) continue;
        diag_help(c->diags, "'%s' belongs in %s", option->text, usage_of(&built_in_words[i]));
        return;
    }
    if (count > 0)
        diag_help(c->diags, "it takes %s", join_words(c->memory, count, entry->options, "and"));
}

void check_options(checker *c, const word *entry, const syntax *call)
{
    const syntax *seen[MAX_OPTIONS] = {0};
    for (long i = 0; i < call->items.count; i++) {
        const syntax *option = call->items.at[i];
        if (option->kind != SYNTAX_OPTION) continue;
        long at = 0;
        while (entry->options[at] && strcmp(entry->options[at], option->text) != 0) at++;
        if (!entry->options[at]) {
            report_unknown_option(c, entry, option);
        } else if (seen[at]) {
            diag_error(c->diags, option->text_span, "'%s' is given twice", option->text);
            diag_note(c->diags, seen[at]->span, "it is first given here");
        } else {
            seen[at] = option;
        }
    }
}

syntax_list positional_arguments(checker *c, const syntax *call)
{
    syntax_list arguments = {0};
    for (long i = 0; i < call->items.count; i++)
        if (call->items.at[i]->kind != SYNTAX_OPTION)
            arguments = list_add(c->memory, arguments, call->items.at[i]);
    return arguments;
}

/* The option of `entry` that takes the word `value`, for one written without its name. */
static const char *option_taking(const word *entry, const syntax *value)
{
    static const struct {
        const char *option;
        word_kind kind;
    } choices[] = {
        {"noise", WORD_NOISE}, {"scale", WORD_SCALE}, {"type", WORD_TYPE}, {"kernel", WORD_KERNEL}};
    for (long i = 0; i < COUNT_OF(choices); i++)
        if (word_has_option(entry, choices[i].option) && value->kind == SYNTAX_NAME &&
            find_word(choices[i].kind, value->text))
            return choices[i].option;
    return NULL;
}

void refuse_arguments(checker *c, const word *entry, const syntax *call, long allowed)
{
    const syntax_list arguments = positional_arguments(c, call);
    if (arguments.count <= allowed) return;
    const syntax *extra = arguments.at[allowed];
    diag_error(c->diags, extra->span, "'%s' takes %s", entry->name,
               allowed > 0 ? "one argument without a name" : "no argument without a name");
    const char *option = option_taking(entry, extra);
    if (option)
        diag_help(c->diags, "write '%s = %s'", option, extra->text);
    else
        diag_help(c->diags, "it is written %s", usage_of(entry));
}

const syntax *option_value(const syntax *call, const char *name)
{
    const syntax *option = find_option(call->items, name);
    return option ? option->items.at[0] : NULL;
}

int read_choice(checker *c, const syntax *call, const char *option, word_kind kind, int otherwise)
{
    const syntax *value = option_value(call, option);
    const word *entry = value ? expect_word(c, kind, value) : NULL;
    if (!entry) return otherwise;
    refuse_arguments(c, entry, value, 0);
    return entry->value;
}

long read_grouping(checker *c, const syntax *call, const char *option)
{
    const syntax *value = option_value(call, option);
    if (!value) return NO_SLOT;
    const char *wanted = pool_format(c->memory, "'%s' takes an input", option);
    const declared_name *input = expect_name(c, value, NAMES_INPUT, wanted);
    if (!input) return NO_SLOT;
    if (value->kind == SYNTAX_INDEX)
        diag_error(c->diags, value->span, "'%s' takes a whole input, of one column", option);
    return input->index;
}

bool read_whole(checker *c, const syntax *value, const char *what, long least, long most,
                long *number)
{
    const double read = value->kind == SYNTAX_NUMBER ? strtod(value->text, NULL) : -1;
    if (read >= (double)least && read <= (double)most && read == (double)(long)read) {
        *number = (long)read;
        return true;
    }
    diag_error(c->diags, value->span, "%s is a whole number from %ld to %ld, not '%.60s'", what,
               least, most, syntax_text(c->memory, value));
    if (value->kind == SYNTAX_NAME && !find_name(c, value->text, ~0) &&
        !word_of_any_kind(value->text))
        diag_help(c->diags, "a parameter is declared after the model's name: model NAME(%s = %ld)",
                  value->text, least + 2);
    return false;
}

typedef struct {
    checker *c;
    bool ard;
    long leaves, of_form[KERNEL_SUM];
} kernel_reader;

static graph_kernel read_leaf(kernel_reader *in, const syntax *value)
{
    graph_kernel leaf = {.form = KERNEL_RBF, .index = in->leaves++, .span = value->span};
    const word *entry = expect_word(in->c, WORD_KERNEL, value);
    if (!entry) return leaf;
    refuse_arguments(in->c, entry, value, 0);
    leaf.form = (kernel_form)entry->value;
    leaf.ard =
        word_has_option(entry, "ard") && read_choice(in->c, value, "ard", WORD_TRUTH, in->ard);
    const long copy = ++in->of_form[leaf.form];
    leaf.name = copy == 1 ? entry->name : pool_format(in->c->memory, "%s_%ld", entry->name, copy);
    return leaf;
}

static graph_kernel read_expression(kernel_reader *in, const syntax *value)
{
    if (value->kind != SYNTAX_SUM && value->kind != SYNTAX_PRODUCT) return read_leaf(in, value);
    graph_kernel joined = {.form = value->kind == SYNTAX_SUM ? KERNEL_SUM : KERNEL_PRODUCT,
                           .span = value->span};
    graph_kernel *operands = NULL;
    for (long i = 0; i < value->items.count && in->leaves <= MAX_KERNEL_LEAVES; i++) {
        const graph_kernel operand = read_expression(in, value->items.at[i]);
        if (operand.form != joined.form)
            *POOL_PUSH(in->c->memory, operands, joined.operand_count) = operand;
        for (long j = 0; operand.form == joined.form && j < operand.operand_count; j++)
            *POOL_PUSH(in->c->memory, operands, joined.operand_count) = operand.operands[j];
    }
    joined.operands = operands;
    return joined;
}

/* How many products the kernel is a sum of, once multiplied out. */
static long count_summands(const graph_kernel *kernel)
{
    long count = kernel->form != KERNEL_SUM;
    for (long i = 0; i < kernel->operand_count; i++) {
        const long more = count_summands(&kernel->operands[i]);
        count = kernel->form == KERNEL_SUM ? count + more : count * more;
    }
    return count;
}

const graph_kernel *read_kernel(checker *c, const syntax *call)
{
    kernel_reader in = {.c = c, .ard = read_choice(c, call, "ard", WORD_TRUTH, true)};
    const syntax usual = {.kind = SYNTAX_NAME, .text = "rbf", .span = call->span};
    const syntax *value = option_value(call, "kernel");
    graph_kernel *kernel = POOL_NEW(c->memory, graph_kernel, 1);
    *kernel = read_expression(&in, value ? value : &usual);
    if (in.leaves > MAX_KERNEL_LEAVES || count_summands(kernel) > MAX_KERNEL_LEAVES)
        diag_error(
            c->diags, kernel->span,
            "this kernel is too long: the limit is %d words, and as many summands once it is "
            "multiplied out",
            MAX_KERNEL_LEAVES);
    return kernel;
}

graph_network read_network(checker *c, const syntax *call)
{
    static const long usual[] = {128, 64};
    graph_network network = {
        COUNT_OF(usual), usual,
        (activation)read_choice(c, call, "activation", WORD_ACTIVATION, ACTIVATION_TANH)};
    const syntax *hidden = option_value(call, "hidden");
    if (!hidden) return network;
    const bool is_list = hidden->kind == SYNTAX_LIST;
    if (is_list && hidden->items.count > MAX_LAYERS) {
        diag_error(c->diags, hidden->span, "there are too many layers: the limit is %d",
                   MAX_LAYERS);
        return network;
    }
    network.depth = is_list ? hidden->items.count : 1;
    long *widths = POOL_NEW(c->memory, long, network.depth);
    for (long i = 0; i < network.depth; i++)
        read_whole(c, is_list ? hidden->items.at[i] : hidden, "a layer's width", 1, MAX_LAYER_WIDTH,
                   &widths[i]);
    network.widths = widths;
    return network;
}
