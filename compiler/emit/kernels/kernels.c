#include "compiler/emit/kernels/kernels.h"

#include "compiler/emit/kernels/leaves.h"
#include "compiler/print.h"
#include "compiler/words.h"

#include <string.h>

/* The lines of psi.c.in. */
static const char *const psi_template[] = {
#include "compiler/emit/kernels/psi.inc"
};

/* The value of `kernel` without its operand `omitted`, in brackets if it is a sum in a product. */
static const char *value_text(pool *memory, const graph_kernel *kernel, long omitted, bool nested)
{
    if (kernel->operand_count == 0) return pool_format(memory, "k_%s", kernel->name);
    const bool is_sum = kernel->form == KERNEL_SUM;
    buffer text = {.memory = memory};
    for (long i = 0; i < kernel->operand_count; i++) {
        if (i == omitted) continue;
        if (text.length > 0) buffer_add(&text, is_sum ? " + " : " * ");
        buffer_add(&text, "%s", value_text(memory, &kernel->operands[i], -1, true));
    }
    return pool_format(memory, is_sum && nested ? "(%s)" : "%s", buffer_text(&text));
}

static void add_leaves(pool *memory, flat_kernel *flat, kernel_leaf leaf, bool outermost)
{
    const graph_kernel *kernel = leaf.kernel;
    if (kernel->operand_count == 0) *POOL_PUSH(memory, flat->leaves, flat->leaf_count) = leaf;
    for (long i = 0; i < kernel->operand_count; i++) {
        kernel_leaf operand = {&kernel->operands[i], leaf.summand, false, leaf.adjoint};
        if (kernel->form == KERNEL_PRODUCT) {
            operand.multiplies = i > 0;
            operand.adjoint =
                pool_format(memory, "%s * %s", leaf.adjoint, value_text(memory, kernel, i, true));
        } else if (outermost) {
            operand.summand = i;
        }
        add_leaves(memory, flat, operand, false);
    }
}

/* Fills the template's two kinds of blank: SYMBOL_name and ARGUMENT_COUNT. */
static void emit_template_line(writer *out, const flat_kernel *flat, const char *line)
{
    static const char symbol[] = "SYMBOL_", count[] = "ARGUMENT_COUNT";
    buffer text = {.memory = out->memory};
    while (*line) {
        if (strncmp(line, symbol, strlen(symbol)) == 0) {
            line += strlen(symbol);
            const int length = (int)strspn(line, "abcdefghijklmnopqrstuvwxyz0123456789_");
            buffer_add(&text, "kernel_%.*s_%s", length, line, flat->symbol);
            line += length;
        } else if (strncmp(line, count, strlen(count)) == 0) {
            line += strlen(count);
            buffer_add(&text, "%s", flat->K ? pool_format(out->memory, "%ld", flat->K) : "job->K");
        } else {
            buffer_add(&text, "%c", *line++);
        }
    }
    emit_line(out, "%s", buffer_text(&text));
}

static void emit_factors(writer *out, const flat_kernel *flat)
{
    emit_open(out, "static const cof_kernel_factor kernel_factors_%s[] =", flat->symbol);
    for (long i = 0; i < flat->leaf_count; i++) {
        const kernel_leaf *leaf = &flat->leaves[i];
        emit_line(out, "{%s, %s, .ard = %s, .summand = %ld, .multiplies = %s},",
                  c_constant(out, "kernel_", word_name(WORD_KERNEL, (int)leaf->kernel->form)),
                  c_string(out, leaf->kernel->name), leaf->kernel->ard ? "true" : "false",
                  leaf->summand, leaf->multiplies ? "true" : "false");
    }
    emit_close_with(out, ";");
}

static void define_kernel(writer *out, const graph_kernel *kernel, const char *symbol, long K,
                          bool uncertain)
{
    flat_kernel flat = {.symbol = symbol, .K = K, .value = value_text(out->memory, kernel, -1, 0)};
    add_leaves(out->memory, &flat, (kernel_leaf){.kernel = kernel, .adjoint = "dC"}, true);
    emit_include(out, "runtime/kernels/loops.h");
    emit_covariance_loops(out, &flat);

    bool needs_psi = false;
    for (long i = 0; i < flat.leaf_count; i++)
        needs_psi |= uncertain && flat.leaves[i].kernel->form == KERNEL_RBF;
    if (needs_psi) emit_include(out, "runtime/kernels/tiles.h");
    for (long i = 0; needs_psi && i < COUNT_OF(psi_template); i++)
        emit_template_line(out, &flat, psi_template[i]);

    emit_blank(out);
    emit_factors(out, &flat);
    emit_open(out, "static const cof_kernel kernel_%s =", symbol);
    emit_line(out, "%ld, kernel_factors_%s, &kernel_covariance_%s, %s", flat.leaf_count, symbol,
              symbol, needs_psi ? pool_format(out->memory, "&kernel_psi_%s", symbol) : "NULL");
    emit_close_with(out, ";");
}

const char *emit_kernel(writer *out, kernel_list *emitted, kernel_use use)
{
    const char *text = pool_format(out->memory, "%s %ld %d", kernel_text(out->memory, use.kernel),
                                   use.arguments, use.uncertain);
    long place = 0;
    while (place < emitted->count && strcmp(emitted->texts[place], text) != 0) place++;
    const char *symbol = pool_format(out->memory, "%ld", place + 1);
    if (place == emitted->count) {
        *POOL_PUSH(out->memory, emitted->texts, emitted->count) = text;
        define_kernel(out, use.kernel, symbol, use.arguments, use.uncertain);
    }
    return pool_format(out->memory, "&kernel_%s", symbol);
}
