/* What families fitted for each column: cut points, and dispersions. */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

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
    json_t *json = cof_view_json(findings, node->spec->view);
    for (long d = 0; d < node->D; d++) {
        double *cut = table.values + d * (most + 1);
        const long count = likelihood->family->cut_points(likelihood, d, cut);
        for (long j = 0; map->weights.intercept && j < count; j++)
            cut[j] -= map->weights.intercept[d];
        json_object_set_new(cof_json_within(json, "cut_points"), table.ids[d],
                            cof_json_numbers(count, cut));
        cut[most] = likelihood->dispersion[d * likelihood->P];
        cof_json_set(cof_json_within(json, "style"), table.ids[d], cut[most]);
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
    const char *file = cof_format(arena, "dispersions_%s", cof_node_title(arena, node));
    return cof_add_panel(findings, (cof_panel){.table = table, .file = file});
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
