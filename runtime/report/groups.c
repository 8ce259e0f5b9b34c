/* How groups of rows differ in their factors and their noise; see model/groups.h. */
#include "runtime/model/groups.h"
#include "runtime/base/linalg.h"
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

/* An object with the value of each group. */
static json_t *by_group(cof_names groups, const double *values)
{
    json_t *object = json_object();
    for (long g = 0; g < groups.count; g++)
        json_object_set_new(object, groups.names[g], cof_json_number(values[g]));
    return object;
}

static cof_status describe_variances(cof_findings *findings, cof_names groups)
{
    const cof_model *model = findings->fit->model;
    const long Q = model->dimension_count, G = groups.count;
    bool differ = false;
    for (long i = 0; i < model->latent_count; i++) differ |= model->latents[i].node.by != COF_NONE;
    if (!differ) return COF_OK;
    cof_table table;
    COF_TRY(cof_panel_table(findings, "dimension", (cof_names){Q, findings->dimension_names}, G,
                            groups.names, &table));
    cof_transpose(G, Q, findings->fit->group_variance, table.values);
    for (long q = 0; q < Q; q++)
        json_object_set_new(
            json_array_get(json_object_get(findings->json, "dimensions"), (size_t)q),
            "group_variance", by_group(groups, table.values + q * G));
    return cof_add_panel(
        findings,
        (cof_panel){"Variance in each group",
                    "Each dimension's is 1 over all rows; near 0, it is off in that group.", table,
                    COF_IN_SUMMARY | COF_IN_REPORT, .file = "group_variances"});
}

/* Adds the node's noise in each group to ratio [G], as a multiple of that over all rows. */
static cof_status add_noise(cof_findings *findings, const cof_map *map, cof_names groups,
                            double *ratio)
{
    const cof_node *node = &map->node;
    const double *own = map->likelihood.group_dispersion, *all = map->likelihood.dispersion;
    const double share = 1 / (double)findings->fit->views[node->spec->view].D;
    for (long i = 0; i < groups.count * node->D; i++)
        ratio[i / node->D] += share * (own[i] / all[i % node->D] - 1);
    cof_panel panel = {.file = cof_format(findings->arena, "group_noise_%s",
                                          cof_node_title(findings->arena, node))};
    COF_TRY(cof_field_table(findings, node, &COF_GROUP_NOISE, groups, &panel.table));
    return cof_add_panel(findings, panel);
}

/* A row for each group: its size, and the noise of each view that has `by`. */
static cof_status describe_noises(cof_findings *findings, cof_names groups)
{
    const cof_fit *fit = findings->fit;
    const long V = findings->structure.views, G = groups.count;
    const char **headings = COF_NEW(findings->arena, const char *, V + 1);
    double *columns = cof_doubles(findings->arena, (V + 1) * G);
    COF_TRY(cof_arena_status(findings->arena));
    long count = 1;
    headings[0] = "rows";
    for (long g = 0; g < G; g++) columns[g] = round(fit->group_rows[g]);
    json_object_set_new(findings->json, "group_rows", by_group(groups, columns));
    for (long v = 0; v < V; v++) {
        double *ratio = columns + count * G;
        cof_fill(G, 1, ratio);
        for (long p = 0; p < fit->views[v].count; p++) {
            if (!fit->views[v].maps[p]->likelihood.group_dispersion) continue;
            COF_TRY(add_noise(findings, fit->views[v].maps[p], groups, ratio));
            headings[count] = cof_format(findings->arena, "noise.%s", fit->model->slots[v].name);
        }
        if (!headings[count]) continue;
        json_object_set_new(cof_view_json(findings, v), "group_noise", by_group(groups, ratio));
        count++;
    }
    cof_table table;
    COF_TRY(cof_panel_table(findings, "group", groups, count, headings, &table));
    cof_transpose(count, G, columns, table.values);
    const char *note = "A view's noise variance, as a multiple of that over all rows.";
    return cof_add_panel(findings, (cof_panel){"Groups", count > 1 ? note : NULL, table,
                                               COF_IN_SUMMARY | COF_IN_REPORT, .file = "groups"});
}

cof_status cof_describe_groups(cof_findings *findings)
{
    const cof_fit *fit = findings->fit;
    if (!fit->group_rows) return COF_OK;
    const cof_names groups = cof_group_names(fit->model, &fit->coding);
    COF_TRY(describe_noises(findings, groups));
    return describe_variances(findings, groups);
}
