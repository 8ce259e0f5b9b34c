/* The table that a factor analysis is read from: each view's columns by its factors, standardised.
 */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

enum { MOST_SHOWN = 100 }; /* columns */

static bool has_loadings(const cof_map *map)
{
    return map->weights.loadings && map->node.spec->family->is_gaussian;
}

/* Fills the node's rows of all [D,Q + 1], whose last column is the communality. Where the solver
 * left no standardised loadings, a column's variance is the one that it had in training. */
static cof_status standardise(const cof_findings *findings, const cof_map *map, double *all)
{
    const cof_fit *fit = findings->fit;
    const cof_node *node = &map->node;
    const long Q = fit->model->dimension_count, K = node->spec->dimension_count;
    const long *at = node->spec->dimensions;
    COF_SCRATCH(scratch, fit->context);
    double *mean = cof_doubles(&scratch, Q), *variance = cof_doubles(&scratch, Q);
    const double *saved = NULL, *total = NULL;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_node_load(node, &scratch, fit->archive, &COF_STANDARDISED, &saved));
    if (!saved) {
        COF_TRY(cof_node_load(node, &scratch, fit->archive, &COF_COLUMN_VARIANCE, &total));
        cof_fit_latent_moments(fit, mean, variance);
    }
    for (long d = 0; d < node->D; d++) {
        double *row = all + d * (Q + 1);
        cof_fill(Q, NAN, row);
        for (long k = 0, i = d * node->K; k < K; k++, i++)
            row[at[k]] =
                saved ? saved[i] : map->weights.loadings[i] * sqrt(variance[at[k]] / total[d]);
        for (long k = 0; k < K; k++)
            for (long l = 0; l < K; l++) {
                const double r = fit->correlation[at[k] * Q + at[l]];
                if (r != 0) row[Q] += row[at[k]] * r * row[at[l]];
            }
    }
    return COF_OK;
}

/* Keeps the factors that the view takes and, unless the model says which they are, that are on. */
static cof_status keep_factors(const cof_findings *findings, long view, cof_table *table)
{
    const long Q = table->columns - 1, V = findings->structure.views;
    long *kept = COF_NEW(findings->arena, long, Q + 1), count = 0;
    COF_TRY(cof_arena_status(findings->arena));
    for (long q = 0; q <= Q; q++) {
        bool taken = false;
        for (long d = 0; d < table->rows; d++) taken |= !isnan(table->values[d * (Q + 1) + q]);
        if (taken && (q == Q || findings->fit->model->objective == COF_LOGLIK ||
                      findings->structure.on[q * V + view]))
            kept[count++] = q;
    }
    return cof_table_keep_columns(findings->arena, table, count, kept);
}

static const char *note_of(cof_findings *findings)
{
    const json_t *rotation = json_object_get(findings->json, "rotation");
    bool grouped = false;
    for (long i = 0; i < cof_node_total(findings->fit->model); i++) {
        const cof_node_spec *spec = cof_node_at(findings->fit->model, i);
        grouped |= spec->map_by != COF_NONE || (spec->by != COF_NONE && !spec->kernel);
    }
    return cof_format(findings->arena,
                      "%s%s%sA communality is the share of a column's variance that the factors "
                      "explain.%s",
                      rotation ? "Rotation: " : "", rotation ? json_string_value(rotation) : "",
                      rotation ? ". " : "", grouped ? " These are averages over the groups." : "");
}

static cof_status describe_view(cof_findings *findings, long view)
{
    const cof_fit *fit = findings->fit;
    const long Q = fit->model->dimension_count;
    const char *name = fit->model->slots[view].name;
    cof_arena *arena = findings->arena;
    const cof_view *own = &fit->views[view];
    cof_table table;
    COF_TRY(cof_panel_table(findings, "column", (cof_names){own->D, NULL}, Q + 1, NULL, &table));
    for (long q = 0; q <= Q; q++)
        table.column_names[q] = q < Q ? findings->dimension_names[q] : "communality";
    long D = 0;
    for (long p = 0; p < own->count; p++) {
        const cof_map *map = own->maps[p];
        if (!has_loadings(map)) continue;
        COF_TRY(standardise(findings, map, table.values + D * (Q + 1)));
        for (long d = 0; d < map->node.D; d++) table.ids[D++] = map->node.layout->names[d];
    }
    table.rows = D;
    if (D > 0 && D <= 10L * MOST_SHOWN) {
        json_t *communalities = json_object();
        for (long d = 0; d < D; d++)
            json_object_set_new(communalities, table.ids[d],
                                cof_json_number(table.values[d * (Q + 1) + Q]));
        json_object_set_new(cof_view_json(findings, view), "communalities", communalities);
    }
    COF_TRY(keep_factors(findings, view, &table));
    if (table.columns < 2) return COF_OK;
    const bool is_read = fit->model->objective == COF_LOGLIK || findings->structure.views == 1;
    return cof_add_panel(
        findings,
        (cof_panel){cof_format(arena, "Standardised loadings of %s", name), note_of(findings),
                    table, is_read && D <= MOST_SHOWN ? COF_IN_SUMMARY | COF_IN_REPORT : 0,
                    cof_format(arena, "standardised_%s", name), .style = COF_HEAT});
}

cof_status cof_describe_loadings(cof_findings *findings)
{
    const cof_folder root = cof_root(findings->fit->archive);
    const char *rotation = NULL;
    if (findings->fit->model->dimension_count == 0) return COF_OK;
    if (cof_held(&root, &COF_ROTATION)) COF_TRY(cof_load_text(&root, &COF_ROTATION, &rotation));
    if (rotation) json_object_set_new(findings->json, "rotation", json_string(rotation));
    for (long v = 0; v < findings->structure.views; v++) COF_TRY(describe_view(findings, v));
    return COF_OK;
}
