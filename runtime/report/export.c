/* A fit's tables as CSV, in the data's units. */
#include "runtime/analyse/weighted.h"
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

/* A view's tables, each with a row for every modelled column. */
typedef struct {
    cof_index arguments;
    cof_table loadings, columns;
} view_tables;

static void fill_linear(const cof_map *map, const char **arguments, long first, view_tables *tables)
{
    const cof_node *node = &map->node;
    const cof_linear_weights *weights = &map->weights;
    const cof_slot_coding *coding = &node->coding->of[node->spec->view];
    double *columns = tables->columns.values + first * PER_COLUMN;
    for (long d = 0; d < node->D; d++) {
        const long c = node->layout->column[d];
        columns[d * PER_COLUMN + INTERCEPT] =
            coding->center[c] + coding->scale[c] * weights->intercept[d];
    }
    for (long k = 0; k < node->K; k++) {
        const long place = cof_index_find(&tables->arguments, arguments[k]);
        double center = 0, scale = 1;
        cof_node_argument_coding(node, k, &center, &scale);
        for (long d = 0; d < node->D; d++) {
            const double loading =
                weights->loadings[d * node->K + k] * coding->scale[node->layout->column[d]] / scale;
            tables->loadings.values[(first + d) * tables->loadings.columns + place] = loading;
            columns[d * PER_COLUMN + INTERCEPT] -= loading * center;
        }
    }
}

static cof_status fill_columns(cof_arena *arena, const cof_map *map, long first, cof_table *columns)
{
    const cof_node *node = &map->node;
    double *f = cof_doubles(arena, node->D), *noise = cof_doubles(arena, node->D);
    COF_TRY(cof_arena_status(arena));
    cof_likelihood_moments(&map->likelihood, f, noise);
    const double *scale = node->coding->of[node->spec->view].scale;
    for (long d = 0; d < node->D; d++) {
        double *row = columns->values + (first + d) * PER_COLUMN;
        columns->ids[first + d] = node->layout->names[d];
        row[INTERCEPT] = NAN;
        row[NOISE] = cof_likelihood_is_additive(&map->likelihood)
                         ? noise[d] * cof_square(scale[node->layout->column[d]])
                         : NAN;
    }
    return COF_OK;
}

static bool is_about(const cof_map *map, long view) { return map && map->node.spec->view == view; }

static cof_status write_view(const cof_fit *fit, long view, const char *folder)
{
    COF_SCRATCH(scratch, fit->context);
    const long S = fit->model->node_count;
    view_tables tables = {.arguments = {.arena = &scratch}};
    const char ***arguments = COF_NEW(&scratch, const char **, S); /* of the linear nodes */
    COF_TRY(cof_arena_status(&scratch));
    long D = 0;
    for (long s = 0; s < S; s++) {
        if (!is_about(fit->maps[s], view)) continue;
        const cof_node *node = &fit->maps[s]->node;
        D += node->D;
        if (!fit->maps[s]->weights.loadings) continue;
        arguments[s] = cof_node_argument_names(node, &scratch);
        COF_TRY(cof_arena_status(&scratch));
        COF_TRY(cof_index_add_all(&tables.arguments, node->K, arguments[s], NULL));
    }
    if (D == 0) return COF_OK;
    const char *name = fit->model->slots[view].name, **ids = COF_NEW(&scratch, const char *, D);
    COF_TRY(cof_table_new(&scratch, cof_format(&scratch, "columns_%s", name), D, ids, PER_COLUMN,
                          &tables.columns));
    COF_TRY(cof_table_new(&scratch, cof_format(&scratch, "loadings_%s", name), D, ids,
                          tables.arguments.count, &tables.loadings));
    tables.columns.column_names[INTERCEPT] = "intercept";
    tables.columns.column_names[NOISE] = "noise_variance";
    tables.loadings.column_names = tables.arguments.texts;
    for (long s = 0, first = 0; s < S; s++) {
        const cof_map *map = fit->maps[s];
        if (!is_about(map, view)) continue;
        COF_TRY(fill_columns(&scratch, map, first, &tables.columns));
        if (arguments[s])
            fill_linear(map, arguments[s], first, &tables);
        else
            cof_fill(map->node.D * tables.loadings.columns, NAN,
                     tables.loadings.values + first * tables.loadings.columns);
        first += map->node.D;
    }
    if (tables.loadings.columns > 0) COF_TRY(write_table(fit->context, folder, tables.loadings));
    return write_table(fit->context, folder, tables.columns);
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
        COF_TRY(write_view(fit, view, folder));
    for (const cof_panel *panel = findings.panels; panel; panel = panel->next) {
        cof_table table = panel->table;
        table.name = panel->file;
        if (panel->file) COF_TRY(write_table(fit->context, folder, table));
    }
    return COF_OK;
}
