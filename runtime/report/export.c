/* A fit's tables as CSV, in the data's units. */
#include "runtime/analyse/structure.h"
#include "runtime/base/vector.h"
#include "runtime/io/index.h"
#include "runtime/io/output.h"
#include "runtime/report/labels.h"
#include "runtime/report/report.h"

#include <math.h>

static cof_status write_table(cof_context *context, const char *folder, cof_table table)
{
    table.id_name = NULL;
    return cof_tables_write(context, &(cof_tables){.count = 1, .tables = &table}, folder, "");
}

static cof_status write_latents(const cof_findings *findings, const char *folder)
{
    const cof_fit *fit = findings->fit;
    COF_SCRATCH(scratch, fit->context);
    cof_table table = {.name = "latents",
                       .rows = fit->rows,
                       .columns = fit->model->dimension_count,
                       .ids = fit->ids,
                       .column_names = findings->dimension_names,
                       .values = (double *)fit->mean};
    if (table.columns == 0 || !cof_fit_has_rows(fit)) return COF_OK;
    COF_TRY(write_table(fit->context, folder, table));
    table.name = "latents_sd";
    table.values = cof_doubles(&scratch, table.rows * table.columns);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < table.rows * table.columns; i++) table.values[i] = sqrt(fit->variance[i]);
    COF_TRY(write_table(fit->context, folder, table));
    table.name = "latents_weighted";
    cof_copy(table.rows * table.columns, fit->mean, table.values);
    COF_TRY(cof_weigh_latents(fit, table.rows, table.values));
    return write_table(fit->context, folder, table);
}

enum { INTERCEPT, NOISE, PER_COLUMN };

/* A node's rows of columns [D,PER_COLUMN]. `loadings` is NULL if it has none. */
static cof_status fill_columns(cof_arena *arena, const cof_map *map, const double *loadings,
                               double *columns)
{
    const cof_node *node = &map->node;
    double *f = cof_doubles(arena, node->D), *noise = cof_doubles(arena, node->D);
    double *centers = cof_doubles(arena, node->K), scale = 1;
    COF_TRY(cof_arena_status(arena));
    cof_likelihood_moments(&map->likelihood, f, noise);
    for (long k = 0; k < node->K; k++) cof_node_argument_coding(node, k, &centers[k], &scale);
    for (long d = 0; d < node->D; d++, columns += PER_COLUMN) {
        const double unit = cof_node_unit(node, d);
        const double center = node->coding->of[node->spec->view].center[node->layout->column[d]];
        columns[NOISE] =
            cof_likelihood_is_additive(&map->likelihood) ? noise[d] * unit * unit : NAN;
        columns[INTERCEPT] = !loadings ? NAN
                                       : center + unit * map->weights.intercept[d] -
                                             cof_dot(node->K, loadings + d * node->K, centers);
    }
    return COF_OK;
}

/* The loadings of its linear nodes go side by side, under all their arguments. */
static cof_status write_view(const cof_findings *findings, long slot, const char *folder)
{
    cof_arena *arena = findings->arena;
    const cof_view *view = &findings->fit->views[slot];
    const cof_names ids = {view->D, view->names};
    cof_index arguments = {.arena = arena};
    cof_table columns, loadings, *own = COF_NEW(arena, cof_table, view->count);
    if (view->D == 0) return COF_OK;
    COF_TRY(cof_panel_table(findings, "column", ids, PER_COLUMN,
                            (const char *[]){"intercept", "noise_variance"}, &columns));
    for (long p = 0; p < view->count; p++) {
        const cof_map *map = view->maps[p];
        if (map->weights.loadings)
            COF_TRY(cof_field_table(findings, &map->node, &COF_LOADINGS, (cof_names){0}, &own[p]));
        COF_TRY(cof_index_add_all(&arguments, own[p].columns, own[p].column_names, NULL));
        COF_TRY(
            fill_columns(arena, map, own[p].values, columns.values + view->first[p] * PER_COLUMN));
    }
    const long K = arguments.count;
    COF_TRY(cof_panel_table(findings, "column", ids, K, arguments.texts, &loadings));
    for (long p = 0; p < view->count; p++) {
        double *rows = loadings.values + view->first[p] * K;
        if (!own[p].values) cof_fill(view->maps[p]->node.D * K, NAN, rows);
        for (long k = 0; own[p].values && k < own[p].columns; k++)
            for (long d = 0, at = cof_index_find(&arguments, own[p].column_names[k]);
                 d < own[p].rows; d++)
                rows[d * K + at] = own[p].values[d * own[p].columns + k];
    }
    const char *name = findings->fit->model->slots[slot].name;
    loadings.name = cof_format(arena, "loadings_%s", name);
    columns.name = cof_format(arena, "columns_%s", name);
    COF_TRY(cof_arena_status(arena));
    if (K > 0) COF_TRY(write_table(arena->context, folder, loadings));
    return write_table(arena->context, folder, columns);
}

/* The declaration of each gives its file's name, PATH_NODE.csv, its headings and its units. */
static cof_status write_fields(const cof_findings *findings, const cof_node *node,
                               const char *folder)
{
    static const cof_field *const fields[] = {&COF_INCLUSION, &COF_NOISE_COVARIANCE,
                                              &COF_TOPIC_WORDS};
    const cof_folder own = cof_node_folder(node, findings->fit->archive);
    for (long i = 0; i < COF_COUNT(fields); i++) {
        if (!cof_held(&own, fields[i])) continue;
        const char *name = cof_format(findings->arena, "%s_%s", fields[i]->path,
                                      cof_node_title(findings->arena, node));
        cof_table table;
        COF_TRY(cof_field_table(findings, node, fields[i], (cof_names){0}, &table));
        table.name = name;
        COF_TRY(write_table(findings->fit->context, folder, table));
    }
    return COF_OK;
}

cof_status cof_export(const cof_fit *fit, double threshold, const cof_table *labels,
                      const char *folder)
{
    COF_SCRATCH(scratch, fit->context);
    COF_FINDINGS(findings);
    COF_TRY(cof_findings_gather(&scratch, fit, threshold, &findings));
    cof_labelling labelling;
    if (labels) COF_TRY(cof_describe_labels(&findings, labels, &labelling));
    COF_TRY(write_latents(&findings, folder));
    for (long view = 0; view < findings.structure.views; view++)
        COF_TRY(write_view(&findings, view, folder));
    for (long s = 0; s < fit->model->node_count; s++)
        COF_TRY(write_fields(&findings, &fit->nodes[s], folder));
    for (const cof_panel *panel = findings.panels; panel; panel = panel->next) {
        cof_table table = panel->table;
        table.name = panel->file;
        if (panel->file) COF_TRY(write_table(fit->context, folder, table));
    }
    return COF_OK;
}
