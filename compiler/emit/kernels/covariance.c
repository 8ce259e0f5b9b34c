/* The loops that evaluate a kernel expression, and its gradient, in one pass over the arguments.
 *
 * A leaf NAME sums r_NAME over the arguments, takes the function f_NAME of it, and scales that
 * by its variance to give k_NAME. In a formula below, @ stands for the name, and # for the index
 * of its weight. */
#include "compiler/emit/kernels/leaves.h"

#include <string.h>

typedef struct {
    const char *summand;  /* of r, over its weight; NULL if the leaf has no weights */
    const char *before;   /* a declaration that f needs, or NULL */
    const char *function; /* f */
    const char *slope;    /* df / dr */
    const char *along_x;  /* d summand / dx, and minus that along z unless `along_z` is set */
    const char *along_z;
} formulas;

static const formulas formulas_of[] = {
    [KERNEL_RBF] = {"d * d", NULL, "cof_vec_exp(-r_@ / 2)", "-0.5 * f_@", "2 * d", NULL},
    [KERNEL_LINEAR] = {"x[q] * z", NULL, "r_@", "1", "z", "x[q]"},
    [KERNEL_MATERN32] = {"d * d", "s_@ = cof_vec_sqrt(3 * r_@), e_@ = cof_vec_exp(-s_@)",
                         "(1 + s_@) * e_@", "-1.5 * e_@", "2 * d", NULL},
    [KERNEL_MATERN52] = {"d * d", "s_@ = cof_vec_sqrt(5 * r_@), e_@ = cof_vec_exp(-s_@)",
                         "(1 + s_@ + s_@ * s_@ / 3) * e_@", "-5.0 / 6 * (1 + s_@) * e_@", "2 * d",
                         NULL},
    [KERNEL_PERIODIC] = {"cof_vec_sin_squared(COF_PI / theta[p_@#] * d)", NULL,
                         "cof_vec_exp(-2 * r_@)", "-2 * f_@",
                         "COF_PI / theta[p_@#] * cof_vec_sin(2 * COF_PI / theta[p_@#] * d)", NULL},
    [KERNEL_BIAS] = {.function = "cof_splat(1)"},
    [KERNEL_WHITE] = {.function = "cof_strip_same(strip, i, j)"}};

static const formulas *of(const kernel_leaf *leaf) { return &formulas_of[leaf->kernel->form]; }

static const kernel_leaf *end_of(const flat_kernel *flat)
{
    return flat->leaves + flat->leaf_count;
}

/* One line about one leaf, with its blanks filled. */
static PRINTF_LIKE(3) void emit_about(writer *out, const kernel_leaf *leaf, const char *format, ...)
{
    FORMAT_ARGUMENTS(pattern, out->memory);
    buffer line = {.memory = out->memory};
    for (const char *c = pattern; *c; c++) {
        if (*c == '@')
            buffer_add(&line, "%s", leaf->kernel->name);
        else if (*c == '#')
            buffer_add(&line, "%s", leaf->kernel->ard ? " + q" : "");
        else
            buffer_add(&line, "%c", *c);
    }
    emit_line(out, "%s", buffer_text(&line));
}

static bool any_summand_has(const flat_kernel *flat, const char *text)
{
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++)
        if (of(leaf)->summand && strstr(of(leaf)->summand, text)) return true;
    return false;
}

static bool has_weights(const flat_kernel *flat) { return any_summand_has(flat, ""); }

/* Where each leaf's variance, weights and periods stand in theta, as cof_kernel_locate has it. */
static void emit_places(writer *out, const flat_kernel *flat)
{
    const char *next = "0";
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++) {
        const bool has[] = {!leaf->multiplies, of(leaf)->summand != NULL,
                            leaf->kernel->form == KERNEL_PERIODIC};
        buffer places = {.memory = out->memory};
        for (long i = 0; i < COUNT_OF(has); i++) {
            if (!has[i]) continue;
            const char *name = pool_format(out->memory, "%c_%s", "vwp"[i], leaf -> kernel -> name);
            buffer_add(&places, "%s%s = %s", places.length > 0 ? ", " : "", name, next);
            next = pool_format(out->memory, "%s + %s", name, i && leaf->kernel->ard ? "K" : "1");
        }
        if (places.length > 0) emit_line(out, "const long %s;", buffer_text(&places));
    }
}

static void open_arguments(writer *out, const flat_kernel *flat)
{
    emit_open(out, "for (long q = 0; q < K; q++)");
    emit_line(out, "const cof_vec z = *cof_vec_at(strip->Z + q * COF_STRIP + j)%s;",
              any_summand_has(flat, "* d") ? ", d = x[q] - z" : "");
}

/* Opens a function and its two loops, and computes every leaf's value there. */
static void open_loops(writer *out, const flat_kernel *flat, const char *name)
{
    emit_function(out, "static void kernel_%s_%s(const cof_strip *strip)", name, flat->symbol);
    if (has_weights(flat))
        emit_line(out, "const long K = %s;",
                  flat->K ? pool_format(out->memory, "%ld", flat->K) : "strip->K");
    emit_places(out, flat);
    emit_line(out, "const double *theta = strip->theta;");
    emit_open(out, "for (long i = 0; i < strip->count; i++)");
    if (has_weights(flat)) emit_line(out, "const double *x = strip->X + i * K;");
    emit_open(out, "for (long j = 0; j < COF_STRIP; j += COF_LANES)");
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++)
        if (of(leaf)->summand) emit_about(out, leaf, "cof_vec r_@ = {0};");
    if (has_weights(flat)) {
        open_arguments(out, flat);
        for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++)
            if (of(leaf)->summand)
                emit_about(out, leaf, "r_@ += theta[w_@#] * %s;", of(leaf)->summand);
        emit_close(out);
    }
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++) {
        if (of(leaf)->before) emit_about(out, leaf, "const cof_vec %s;", of(leaf)->before);
        emit_about(out, leaf, "const cof_vec f_@ = %s;", of(leaf)->function);
    }
}

static void close_loops(writer *out)
{
    for (int depth = 0; depth < 3; depth++) emit_close(out);
}

static void emit_scaled(writer *out, const kernel_leaf *leaf)
{
    emit_about(out, leaf, "const cof_vec k_@ = %sf_@;", leaf->multiplies ? "" : "theta[v_@] * ");
}

static void emit_argument_gradients(writer *out, const flat_kernel *flat)
{
    open_arguments(out, flat);
    emit_line(out, "cof_vec dx = {0}, dz = {0};");
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++) {
        const formulas *own = of(leaf);
        if (!own->summand) continue;
        emit_about(out, leaf, "*cof_strip_d_theta(strip, w_@#, j) += dr_@ * %s;", own->summand);
        emit_about(out, leaf, "const cof_vec dx_@ = dr_@ * theta[w_@#] * %s;", own->along_x);
        if (leaf->kernel->form == KERNEL_PERIODIC)
            emit_about(out, leaf, "*cof_strip_d_theta(strip, p_@#, j) -= dx_@ * d / theta[p_@#];");
        emit_about(out, leaf, "dx += dx_@;");
        if (own->along_z)
            emit_about(out, leaf, "dz += dr_@ * theta[w_@#] * %s;", own->along_z);
        else
            emit_about(out, leaf, "dz -= dx_@;");
    }
    emit_line(out, "*cof_vec_at(strip->dZ + q * COF_STRIP + j) += dz;");
    emit_line(out, "if (strip->dX) strip->dX[i * K + q] += cof_vec_sum(dx);");
    emit_close(out);
}

/* Whether a product above some other leaf needs this one's value. */
static bool is_a_factor(writer *out, const flat_kernel *flat, const kernel_leaf *leaf)
{
    const char *name = pool_format(out->memory, "k_%s", leaf->kernel->name);
    for (const kernel_leaf *other = flat->leaves; other < end_of(flat); other++) {
        if (other->multiplies && !of(other)->summand) continue; /* it has no gradient */
        for (const char *at = other->adjoint; (at = strstr(at, name)) != NULL; at++)
            if (at[strlen(name)] == '\0' || strchr(" )", at[strlen(name)])) return true;
    }
    return false;
}

static void emit_backprop(writer *out, const flat_kernel *flat)
{
    open_loops(out, flat, "backprop");
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++)
        if (is_a_factor(out, flat, leaf)) emit_scaled(out, leaf);
    emit_line(out, "const cof_vec dC = *cof_vec_at(strip->C + i * COF_STRIP + j);");
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++) {
        if (!leaf->multiplies)
            emit_about(out, leaf, "*cof_strip_d_theta(strip, v_@, j) += %s * f_@;", leaf->adjoint);
        if (of(leaf)->summand)
            emit_about(out, leaf, "const cof_vec dr_@ = %s%s * (%s);", leaf->adjoint,
                       leaf->multiplies ? "" : " * theta[v_@]", of(leaf)->slope);
    }
    if (has_weights(flat))
        emit_argument_gradients(out, flat);
    else
        emit_line(out, "(void)theta;");
    close_loops(out);
}

void emit_covariance_loops(writer *out, const flat_kernel *flat)
{
    emit_comment(out, "The covariance %s, and its gradient.", flat->value);
    open_loops(out, flat, "forward");
    for (const kernel_leaf *leaf = flat->leaves; leaf < end_of(flat); leaf++)
        emit_scaled(out, leaf);
    emit_line(out, "*cof_vec_at(strip->C + i * COF_STRIP + j) = %s;", flat->value);
    close_loops(out);
    emit_backprop(out, flat);
    emit_open(out, "static const cof_covariance_loops kernel_covariance_%s =", flat->symbol);
    emit_line(out, "kernel_forward_%s, kernel_backprop_%s", flat->symbol, flat->symbol);
    emit_close_with(out, ";");
}
