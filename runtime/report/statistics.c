/* Numbers about a fit as a whole: fit indices, canonical correlations and stress. */
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

static const struct {
    const cof_field *field;
    const char *label;
    bool is_count;
} indices[] = {{&COF_FREE_PARAMETERS, "free parameters", true},
               {&COF_CHI_SQUARE, "chi-square", false},
               {&COF_DEGREES_OF_FREEDOM, "degrees of freedom", true},
               {&COF_P_VALUE, "p", false},
               {&COF_CFI, "CFI", false},
               {&COF_TLI, "TLI", false},
               {&COF_RMSEA, "RMSEA", false},
               {&COF_RMSEA_LOWER, "RMSEA, 90% interval from", false},
               {&COF_RMSEA_UPPER, "RMSEA, 90% interval to", false},
               {&COF_SRMR, "SRMR", false},
               {&COF_AIC, "AIC", false},
               {&COF_BIC, "BIC", false},
               {&COF_FREE_ROTATIONS, "free rotations", true},
               {&COF_UNIDENTIFIED, "unidentified parameters", true}};

/* The fit's own notes, and what a count of free rotations means, as one paragraph. */
static cof_status join_notes(cof_findings *findings, cof_folder *folder, json_t *json,
                             const char **note)
{
    const long count = cof_measure(folder, &COF_STATISTICS_NOTES);
    const char *const *texts = NULL;
    json_t *notes = json_array();
    json_object_set_new(json, "notes", notes);
    COF_TRY(cof_load_texts(folder, &COF_STATISTICS_NOTES, &texts));
    for (long i = 0; i < count; i++) json_array_append_new(notes, json_string(texts[i]));
    if (json_number_value(json_object_get(json, "rotations")) > 0)
        json_array_append_new(notes, json_string("The factors are free up to rotation: every "
                                                 "rotation of them fits equally well."));
    *note = NULL;
    for (size_t i = 0; i < json_array_size(notes); i++)
        *note = cof_format(findings->arena, "%s%s%s", *note ? *note : "", *note ? " " : "",
                           json_string_value(json_array_get(notes, i)));
    return cof_arena_status(findings->arena);
}

static cof_status describe_indices(cof_findings *findings, cof_folder *folder, json_t *json)
{
    const char *note = NULL;
    bool *is_count = COF_NEW(findings->arena, bool, COF_COUNT(indices));
    cof_table table;
    COF_TRY(cof_panel_table(findings, "statistic", (cof_names){COF_COUNT(indices), NULL}, 1,
                            (const char *[]){"value"}, &table));
    table.rows = 0;
    for (long i = 0; i < COF_COUNT(indices); i++) {
        const double *value = NULL;
        COF_TRY(cof_load(folder, indices[i].field, &value));
        if (!value) continue;
        cof_json_set(json, indices[i].field->path, *value);
        is_count[table.rows] = indices[i].is_count;
        table.ids[table.rows] = indices[i].label;
        table.values[table.rows++] = *value;
    }
    COF_TRY(join_notes(findings, folder, json, &note));
    return cof_add_panel(findings, (cof_panel){"Fit", note, table, COF_IN_SUMMARY | COF_IN_REPORT,
                                               "statistics", COF_MIXED, .is_count = is_count});
}

/* A direction weighs a view's centred columns, in their own units. */
static cof_status describe_directions(cof_findings *findings, const cof_node *node, cof_names pairs)
{
    const char *name = cof_node_title(findings->arena, node);
    cof_table table;
    COF_TRY(cof_field_table(findings, node, &COF_CANONICAL_DIRECTIONS, pairs, &table));
    return cof_add_panel(
        findings, (cof_panel){cof_format(findings->arena, "Canonical directions of %s", name),
                              "Weights of the centred columns; each variate has variance 1.", table,
                              COF_IN_SUMMARY, cof_format(findings->arena, "directions_%s", name),
                              .style = COF_SIGNIFICANT});
}

static cof_status describe_canonical(cof_findings *findings, cof_folder *folder, json_t *json)
{
    const long pairs = cof_measure(folder, &COF_CANONICAL_CORRELATIONS);
    const double *correlations = NULL;
    COF_TRY(cof_load(folder, &COF_CANONICAL_CORRELATIONS, &correlations));
    const cof_names numbers = {pairs, cof_counting_names(findings->arena, pairs)};
    cof_table table;
    COF_TRY(cof_panel_table(findings, "pair", numbers, 1, (const char *[]){"correlation"}, &table));
    cof_copy(pairs, correlations, table.values);
    json_object_set_new(json, "canonical_correlations", cof_json_numbers(pairs, correlations));
    COF_TRY(cof_add_panel(findings, (cof_panel){"Canonical correlations", NULL, table,
                                                COF_IN_SUMMARY | COF_IN_REPORT,
                                                .file = "canonical_correlations"}));
    for (long s = 0; s < findings->fit->model->node_count; s++)
        COF_TRY(describe_directions(findings, &findings->fit->nodes[s], numbers));
    return COF_OK;
}

static cof_status describe_stress(cof_findings *findings, const cof_node *node)
{
    const cof_folder folder = cof_node_folder(node, findings->fit->archive);
    double stress = 0;
    if (!cof_held(&folder, &COF_STRESS)) return COF_OK;
    COF_TRY(cof_load_number(&folder, &COF_STRESS, &stress));
    cof_json_set(cof_view_json(findings, node->spec->view), "stress", stress);
    return cof_add_panel(
        findings,
        (cof_panel){cof_format(findings->arena, "Stress of %s: %.4f", node->view, stress),
                    "How far the latent distances are from the view's; 0 keeps them exactly.",
                    .shown = COF_IN_SUMMARY | COF_IN_REPORT});
}

cof_status cof_describe_statistics(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    for (long s = 0; s < model->node_count; s++)
        COF_TRY(describe_stress(findings, &findings->fit->nodes[s]));
    cof_folder folder = cof_statistics_folder(findings->fit->archive);
    const bool has_indices = cof_held(&folder, &COF_FREE_PARAMETERS);
    const bool is_canonical = cof_held(&folder, &COF_CANONICAL_CORRELATIONS);
    if (!has_indices && !is_canonical) return COF_OK;
    json_t *json = cof_json_within(findings->json, "statistics");
    if (!json) return COF_FAIL(findings->fit->context, "out of memory");
    if (has_indices) COF_TRY(describe_indices(findings, &folder, json));
    return is_canonical ? describe_canonical(findings, &folder, json) : COF_OK;
}
