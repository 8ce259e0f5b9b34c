/* The table that a factor analysis is read from: each view's columns by its factors, standardised.
 */
#include "runtime/base/vector.h"
#include "runtime/model/groups.h"
#include "runtime/report/overview.h"

#include <math.h>

enum { MOST_SHOWN = 100 }; /* columns */

static const double LOGISTIC_VARIANCE = COF_PI * COF_PI / 3;

/* A binary or ordinal cell is a cut of f plus logistic noise, and that sum stands for it. */
static bool is_cut(const cof_map *map)
{
    return map->node.spec->family->support == COF_PROBABILITIES;
}

static bool has_loadings(const cof_map *map)
{
    return map->weights.loadings && (map->node.spec->family->is_gaussian || is_cut(map));
}

/* The correlation of two dimensions: the prior's or, where layers join them, that over the rows. */
static double correlation_of(const cof_fit *fit, const double *mean, const double *variance, long a,
                             long b)
{
    const long Q = fit->model->dimension_count;
    if (a == b || !cof_model_is_deep(fit->model)) return fit->correlation[a * Q + b];
    double sum = 0;
    for (long n = 0; n < fit->rows; n++)
        sum += (fit->mean[n * Q + a] - mean[a]) * (fit->mean[n * Q + b] - mean[b]);
    return sum / ((double)fit->rows * sqrt(variance[a] * variance[b]));
}

/* Fills the node's rows of all [D,Q + 1], whose last column is the communality. Where the solver
 * left no standardised loadings, a normal column's variance is the one that it had in training. */
static cof_status standardise(const cof_findings *findings, const cof_map *map, double *all)
{
    const cof_fit *fit = findings->fit;
    const cof_node *node = &map->node;
    const long Q = fit->model->dimension_count, K = node->spec->dimension_count;
    const long *at = node->spec->dimensions;
    COF_SCRATCH(scratch, fit->context);
    double *mean = cof_doubles(&scratch, Q), *variance = cof_doubles(&scratch, Q);
    double *R = cof_doubles(&scratch, K * K), *w = cof_doubles(&scratch, K);
    const double *saved = NULL, *total = NULL;
    COF_TRY(cof_arena_status(&scratch));
    COF_TRY(cof_node_load(node, &scratch, fit->archive, &COF_STANDARDISED, &saved));
    if (!saved) {
        COF_TRY(cof_node_load(node, &scratch, fit->archive, &COF_COLUMN_VARIANCE, &total));
        cof_fit_latent_moments(fit, mean, variance);
    }
    for (long i = 0; i < K * K; i++)
        R[i] = correlation_of(fit, mean, variance, at[i / K], at[i % K]);
    for (long d = 0; d < node->D; d++) {
        double *row = all + d * (Q + 1), common = 0;
        for (long k = 0, i = d * node->K; k < K; k++, i++)
            w[k] = saved ? saved[i] : map->weights.loadings[i] * sqrt(variance[at[k]]);
        for (long i = 0; i < K * K; i++)
            if (R[i] != 0) common += w[i / K] * R[i] * w[i % K];
        const double whole = saved ? 1 : is_cut(map) ? common + LOGISTIC_VARIANCE : total[d];
        cof_fill(Q, NAN, row);
        for (long k = 0; k < K; k++) row[at[k]] = w[k] / sqrt(whole);
        row[Q] = common / whole;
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

static const char *note_of(cof_findings *findings, bool has_cuts)
{
    const json_t *rotation = json_object_get(findings->json, "rotation");
    const bool grouped = cof_grouping(findings->fit->model) != COF_NONE;
    return cof_format(findings->arena,
                      "%s%s%sA communality is the share of a column's variance that the factors "
                      "explain.%s%s",
                      rotation ? "Rotation: " : "", rotation ? json_string_value(rotation) : "",
                      rotation ? ". " : "", grouped ? " These are averages over the groups." : "",
                      has_cuts ? " For ordinal and binary columns, they are of the logistic "
                                 "response behind the levels."
                               : "");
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
    bool has_cuts = false;
    for (long s = 0; s < fit->model->node_count; s++)
        has_cuts |= fit->maps[s] && fit->model->nodes[s].view == view &&
                    has_loadings(fit->maps[s]) && is_cut(fit->maps[s]);
    const bool is_read = fit->model->objective == COF_LOGLIK || cof_lists_paths(fit) ||
                         findings->structure.views == 1;
    return cof_add_panel(
        findings, (cof_panel){cof_format(arena, "Standardised loadings of %s", name),
                              note_of(findings, has_cuts), table,
                              is_read && D <= MOST_SHOWN ? COF_IN_SUMMARY | COF_IN_REPORT : 0,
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
