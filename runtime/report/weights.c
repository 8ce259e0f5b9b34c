/* The raw weights of the gp maps' kernels. */
#include "runtime/base/vector.h"
#include "runtime/io/index.h"
#include "runtime/kernels/kernel.h"
#include "runtime/report/overview.h"

#include <math.h>

/* One factor of one node's kernel. */
typedef struct {
    const cof_node_spec *spec;
    const char *name; /* the view's; with the node and the factor where there are several */
    long K;
    const char **arguments; /* [K] */
    const double *weights;  /* [K] */
} weighting;

static long count_weighted(const cof_node_spec *spec)
{
    long count = 0;
    for (long f = 0; spec->kernel && f < spec->kernel->factor_count; f++) {
        const cof_kernel_factor *factor = &spec->kernel->factors[f];
        count += factor->ard && factor->word != COF_KERNEL_BIAS && factor->word != COF_KERNEL_WHITE;
    }
    return count;
}

/* Appends the node's weightings to `all`, which has `count`. */
static cof_status read_weights(cof_findings *findings, long s, weighting *all, long *count)
{
    const cof_fit *fit = findings->fit;
    const cof_node *node = &fit->nodes[s];
    const cof_node_spec *spec = node->spec;
    const cof_folder folder = cof_node_folder(node, fit->archive);
    const char *view = cof_node_title(findings->arena, node);
    const char **arguments = cof_node_argument_names(node, findings->arena);
    double *theta = cof_doubles(findings->arena, cof_kernel_size(spec->kernel, node->K));
    COF_TRY(cof_arena_status(findings->arena));
    COF_TRY(cof_kernel_get(spec->kernel, node->K, &folder, theta));
    for (long f = 0; f < spec->kernel->factor_count; f++) {
        const cof_kernel_factor *factor = &spec->kernel->factors[f];
        if (!factor->ard || factor->word == COF_KERNEL_BIAS || factor->word == COF_KERNEL_WHITE)
            continue;
        weighting *next = &all[(*count)++];
        *next = (weighting){spec, view, node->K, arguments,
                            theta + cof_kernel_locate(spec->kernel, node->K, f).weights};
        if (count_weighted(spec) > 1)
            next->name = cof_format(findings->arena, "%s.%s", view, factor->name);
    }
    return cof_arena_status(findings->arena);
}

static void add_json(const cof_findings *findings, const weighting *each)
{
    const json_t *dimensions = json_object_get(findings->json, "dimensions");
    for (long k = 0; k < each->spec->dimension_count; k++) {
        json_t *dimension = json_array_get(dimensions, (size_t)each->spec->dimensions[k]);
        cof_json_set(cof_json_within(dimension, "weights"), each->name, each->weights[k]);
    }
}

cof_status cof_describe_kernels(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    long most = 0, count = 0;
    for (long s = 0; s < model->node_count; s++) most += count_weighted(&model->nodes[s]);
    if (most == 0) return COF_OK;
    weighting *all = COF_NEW(findings->arena, weighting, most);
    COF_TRY(cof_arena_status(findings->arena));
    for (long s = 0; s < model->node_count; s++)
        if (count_weighted(&model->nodes[s]) > 0) COF_TRY(read_weights(findings, s, all, &count));

    cof_index rows = {.arena = findings->arena};
    for (long c = 0; c < count; c++)
        COF_TRY(cof_index_add_all(&rows, all[c].K, all[c].arguments, NULL));
    cof_table table;
    COF_TRY(cof_panel_table(findings, "dimension", (cof_names){rows.count, rows.texts}, count, NULL,
                            &table));
    cof_fill(rows.count * count, NAN, table.values);
    for (long c = 0; c < count; c++) {
        table.column_names[c] = all[c].name;
        for (long k = 0; k < all[c].K; k++)
            table.values[cof_index_find(&rows, all[c].arguments[k]) * count + c] =
                all[c].weights[k];
        add_json(findings, &all[c]);
    }
    return cof_add_panel(
        findings,
        (cof_panel){"Kernel weights",
                    "Inverse squared lengthscales. A small weight can still matter: judge "
                    "by relevance.",
                    table, COF_IN_SUMMARY | COF_IN_REPORT, "weights", .style = COF_SIGNIFICANT});
}
