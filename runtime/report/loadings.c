/* The table that a factor analysis is read from: each view's columns by its factors, standardised.
 */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

enum { MOST_SHOWN = 100 }; /* columns */

static bool is_about(const cof_map *map, long view)
{
    return map && map->node.spec->view == view && map->weights.loadings &&
           map->node.spec->family->is_gaussian;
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
    long D = 0;
    for (long s = 0; s < fit->model->node_count; s++)
        if (is_about(fit->maps[s], view)) D += fit->maps[s]->node.D;
    cof_table table;
    if (D == 0) return COF_OK;
    COF_TRY(cof_table_new(arena, name, D, COF_NEW(arena, const char *, D), Q + 1, &table));
    table.id_name = "column";
    for (long q = 0; q <= Q; q++)
        table.column_names[q] = q < Q ? findings->dimension_names[q] : "communality";
    json_t *communalities = json_object();
    if (D <= 10L * MOST_SHOWN)
        json_object_set(json_object_get(json_object_get(findings->json, "views"), name),
                        "communalities", communalities);
    cof_status status = COF_OK;
    for (long s = 0, first = 0; s < fit->model->node_count && status == COF_OK; s++) {
        const cof_map *map = fit->maps[s];
        if (!is_about(map, view)) continue;
        status = standardise(findings, map, table.values + first * (Q + 1));
        for (long d = 0; d < map->node.D; d++, first++) {
            table.ids[first] = map->node.layout->names[d];
            if (D > 10L * MOST_SHOWN) continue;
            json_object_set_new(communalities, table.ids[first],
                                cof_json_number(table.values[first * (Q + 1) + Q]));
        }
    }
    json_decref(communalities);
    COF_TRY(status);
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
