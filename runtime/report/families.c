/* What families fitted for each column: cut points, and dispersions. */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

/* The object `key` of the view's JSON, which has an entry for each column. */
static json_t *by_column(const cof_findings *findings, const cof_node *node, const char *key)
{
    json_t *view = cof_view_json(findings, node->spec->view);
    if (view && !json_object_get(view, key)) json_object_set_new(view, key, json_object());
    return json_object_get(view, key);
}

static cof_status describe_cut_points(cof_findings *findings, const cof_map *map)
{
    cof_arena *arena = findings->arena;
    const cof_likelihood *likelihood = &map->likelihood;
    const cof_node *node = &map->node;
    const long most = likelihood->P;
    cof_table table;
    COF_TRY(cof_panel_table(findings, "column", (cof_names){node->D, node->layout->names}, most + 1,
                            NULL, &table));
    for (long j = 0; j < most; j++) table.column_names[j] = cof_format(arena, "cut.%ld", j + 1);
    table.column_names[most] = "style";
    cof_fill(node->D * (most + 1), NAN, table.values);
    for (long d = 0; d < node->D; d++) {
        double *cut = table.values + d * (most + 1);
        const long count = likelihood->family->cut_points(likelihood, d, cut);
        json_t *list = json_array();
        for (long j = 0; j < count; j++) {
            if (map->weights.intercept) cut[j] -= map->weights.intercept[d];
            json_array_append_new(list, cof_json_number(cut[j]));
        }
        json_object_set_new(by_column(findings, node, "cut_points"), table.ids[d], list);
        cut[most] = likelihood->dispersion[d * likelihood->P];
        json_object_set_new(by_column(findings, node, "style"), table.ids[d],
                            cof_json_number(cut[most]));
    }
    const char *title = cof_node_title(arena, node);
    COF_TRY(cof_arena_status(arena));
    return cof_add_panel(
        findings,
        (cof_panel){cof_format(arena, "Cut points of %s", title),
                    "An answer is above level j with the log odds f - cut.j; a linear map's "
                    "intercept is in the cut points. Style is how much their spread varies between "
                    "rows, as the standard deviation of its logarithm.",
                    table, COF_IN_SUMMARY | COF_IN_REPORT,
                    .file = cof_format(arena, "cut_points_%s", title)});
}

static cof_status describe_dispersions(cof_findings *findings, const cof_map *map)
{
    cof_arena *arena = findings->arena;
    const cof_node *node = &map->node;
    cof_table table;
    COF_TRY(cof_panel_table(findings, "column", (cof_names){node->D, node->layout->names}, 1,
                            (const char *[]){"dispersion"}, &table));
    cof_copy(node->D, map->likelihood.dispersion, table.values);
    const char *title = cof_node_title(arena, node);
    COF_TRY(cof_arena_status(arena));
    return cof_add_panel(findings,
                         (cof_panel){cof_format(arena, "Dispersions of %s", title), NULL, table, 0,
                                     .file = cof_format(arena, "dispersions_%s", title)});
}

cof_status cof_describe_families(cof_findings *findings)
{
    for (long s = 0; s < findings->fit->model->node_count; s++) {
        const cof_map *map = findings->fit->maps[s];
        if (!map || !map->likelihood.family->prior) continue;
        COF_TRY(map->likelihood.family->cut_points ? describe_cut_points(findings, map)
                                                   : describe_dispersions(findings, map));
    }
    return COF_OK;
}
