/* Single loadings, in the data's units: with standard errors where they were fitted by maximum
 * likelihood, and with inclusion probabilities under a sparse prior. */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

enum { MOST_LISTED = 5000 }; /* more loadings than this are left to `export` */
enum { ON, ESTIMATE, ERROR, Z, STANDARDISED, STANDARDISED_ERROR, COLUMNS };
static const char *const headings[COLUMNS] = {"on", "estimate",     "se",
                                              "z",  "standardised", "standardised_se"};

static double entry(const double *values, long at) { return values ? values[at] : NAN; }

static double *add_row(cof_table *table, const char *column, const char *on, double estimate,
                       double error)
{
    const long n = table->rows++;
    double *row = table->values + n * COLUMNS;
    table->ids[n] = column;
    table->levels[ON].names[n] = on;
    cof_copy(COLUMNS, (double[]){(double)n, estimate, error, estimate / error, NAN, NAN}, row);
    return row;
}

static cof_status add_loadings(cof_findings *findings, const cof_map *map, cof_table *table)
{
    const cof_node *node = &map->node;
    if (node->K == 0) return COF_OK; /* every input was constant */
    const double *errors = NULL, *standardised = NULL, *its_errors = NULL;
    const double *scale = node->coding->of[node->spec->view].scale;
    cof_archive *fit = findings->fit->archive;
    const char **arguments = cof_node_argument_names(node, findings->arena);
    COF_TRY(cof_arena_status(findings->arena));
    COF_TRY(cof_node_load(node, findings->arena, fit, &COF_LOADINGS_SE, &errors));
    COF_TRY(cof_node_load(node, findings->arena, fit, &COF_STANDARDISED, &standardised));
    COF_TRY(cof_node_load(node, findings->arena, fit, &COF_STANDARDISED_SE, &its_errors));
    for (long k = 0; k < node->K; k++) {
        double center = 0, own_scale = 1;
        cof_node_argument_coding(node, k, &center, &own_scale);
        for (long d = 0; d < node->D; d++) {
            const double unit = scale[node->layout->column[d]] / own_scale;
            const long at = d * node->K + k;
            double *row = add_row(table, node->layout->names[d], arguments[k],
                                  unit * map->weights.loadings[at], unit * entry(errors, at));
            row[STANDARDISED] = entry(standardised, at);
            row[STANDARDISED_ERROR] = entry(its_errors, at);
        }
    }
    return COF_OK;
}

static cof_status add_noise(cof_findings *findings, const cof_map *map, cof_table *table)
{
    const cof_node *node = &map->node;
    const double *errors = NULL, *scale = node->coding->of[node->spec->view].scale;
    COF_TRY(cof_node_load(node, findings->arena, findings->fit->archive, &COF_NOISE_SE, &errors));
    for (long d = 0; d < node->D; d++) {
        const double unit = cof_square(scale[node->layout->column[d]]);
        add_row(table, node->layout->names[d], "noise variance",
                unit * map->likelihood.dispersion[d], unit * entry(errors, d));
    }
    return COF_OK;
}

static void add_json(const cof_findings *findings, const char *view, const cof_table *table)
{
    json_t *list = json_array();
    for (long n = 0; n < table->rows; n++) {
        json_t *row = json_pack("{s:s, s:s}", "column", table->ids[n], headings[ON],
                                table->levels[ON].names[n]);
        for (long c = ESTIMATE; c < COLUMNS; c++)
            json_object_set_new(row, headings[c], cof_json_number(table->values[n * COLUMNS + c]));
        json_array_append_new(list, row);
    }
    json_object_set_new(json_object_get(json_object_get(findings->json, "views"), view),
                        "estimates", list);
}

static bool is_about(const cof_map *map, long view)
{
    return map && map->node.spec->view == view && map->weights.loadings && map->kind->evidence;
}

static cof_status describe_view(cof_findings *findings, long view)
{
    const cof_fit *fit = findings->fit;
    const long S = fit->model->node_count;
    const char *name = fit->model->slots[view].name;
    cof_arena *arena = findings->arena;
    long count = 0;
    for (long s = 0; s < S; s++)
        if (is_about(fit->maps[s], view))
            count += fit->maps[s]->node.D * (fit->maps[s]->node.K + 1);
    if (count == 0) return COF_OK;
    cof_table table;
    cof_levels *levels = COF_NEW(arena, cof_levels, COLUMNS);
    const char **on = COF_NEW(arena, const char *, count);
    COF_TRY(
        cof_table_new(arena, name, count, COF_NEW(arena, const char *, count), COLUMNS, &table));
    levels[ON] = (cof_levels){count, on};
    table.levels = levels;
    table.id_name = "column";
    table.column_names = (const char **)headings;
    table.rows = 0;
    for (long s = 0; s < S; s++)
        if (is_about(fit->maps[s], view)) COF_TRY(add_loadings(findings, fit->maps[s], &table));
    for (long s = 0; s < S; s++)
        if (is_about(fit->maps[s], view)) COF_TRY(add_noise(findings, fit->maps[s], &table));
    if (count <= MOST_LISTED) add_json(findings, name, &table);
    const char *file = cof_format(arena, "estimates_%s", name);
    const char *title = cof_format(arena, "Estimates for %s", name);
    if (count <= 100)
        return cof_add_panel(findings, (cof_panel){title, NULL, table,
                                                   COF_IN_SUMMARY | COF_IN_REPORT, .file = file});
    COF_TRY(cof_add_panel(findings, (cof_panel){title, NULL, table, 0, .file = file}));
    const char *note =
        cof_format(arena, "There are %ld; export writes them as %s.csv.", count, file);
    return cof_add_panel(findings, (cof_panel){title, note, .shown = COF_IN_SUMMARY});
}

static cof_status describe_inclusion(cof_findings *findings, const cof_node *node)
{
    const double *inclusion = NULL;
    const char *name = cof_node_title(findings->arena, node);
    COF_TRY(
        cof_node_load(node, findings->arena, findings->fit->archive, &COF_INCLUSION, &inclusion));
    if (!inclusion) return COF_OK;
    const cof_table table = {.rows = node->D,
                             .columns = node->K,
                             .ids = node->layout->names,
                             .column_names = cof_node_argument_names(node, findings->arena),
                             .values = (double *)inclusion};
    return cof_add_panel(
        findings,
        (cof_panel){.table = table, .file = cof_format(findings->arena, "inclusion_%s", name)});
}

cof_status cof_describe_estimates(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    for (long v = 0; model->objective == COF_LOGLIK && v < findings->structure.views; v++)
        COF_TRY(describe_view(findings, v));
    for (long s = 0; s < model->node_count; s++) {
        const cof_node node = cof_node_of(model, &findings->fit->coding, s);
        COF_TRY(describe_inclusion(findings, &node));
    }
    return COF_OK;
}
