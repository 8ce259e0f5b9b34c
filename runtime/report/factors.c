/* What is known of the latent dimensions themselves: their correlations, and how well other starts
 * find them again. */
#include "runtime/analyse/depth.h"
#include "runtime/base/vector.h"
#include "runtime/report/overview.h"

#include <math.h>

static cof_status describe_correlations(cof_findings *findings, const cof_latent *latent)
{
    enum { WITH, CORRELATION, ERROR, COLUMNS };
    static const char *const headings[COLUMNS] = {"with", "correlation", "se"};
    const cof_folder folder = cof_latent_folder(latent, findings->fit->archive);
    const long K = latent->size, Q = findings->fit->model->dimension_count, pairs = K * (K - 1) / 2;
    const double *correlation = NULL, *errors = NULL;
    COF_TRY(cof_load(&folder, &COF_CORRELATION, &correlation));
    COF_TRY(cof_load(&folder, &COF_CORRELATION_SE, &errors));
    if (pairs == 0 || !correlation) return COF_OK;

    cof_table table;
    COF_TRY(cof_panel_table(findings, "dimension", (cof_names){pairs, NULL}, COLUMNS, headings,
                            &table));
    table.levels[WITH] = (cof_levels){Q, findings->dimension_names};
    if (!json_object_get(findings->json, "correlations"))
        json_object_set_new(findings->json, "correlations", json_array());
    for (long i = 0, n = 0; i < K; i++) {
        for (long j = i + 1; j < K; j++, n++) {
            double *row = table.values + n * COLUMNS;
            table.ids[n] = findings->dimension_names[latent->offset + i];
            row[WITH] = (double)(latent->offset + j);
            row[CORRELATION] = correlation[i * K + j];
            row[ERROR] = errors ? errors[i * K + j] : NAN;
            json_array_append_new(json_object_get(findings->json, "correlations"),
                                  json_pack("{s:s, s:s, s:o, s:o}", "dimension", table.ids[n],
                                            "with", findings->dimension_names[latent->offset + j],
                                            "correlation", cof_json_number(row[CORRELATION]), "se",
                                            cof_json_number(row[ERROR])));
        }
    }
    return cof_add_panel(
        findings,
        (cof_panel){cof_format(findings->arena, "Correlations of %s", latent->name), NULL, table,
                    COF_IN_SUMMARY | COF_IN_REPORT,
                    .file = cof_format(findings->arena, "correlations_%s", latent->name)});
}

static cof_status describe_stability(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    const json_t *dimensions = json_object_get(findings->json, "dimensions");
    cof_table table;
    const cof_names names = {model->dimension_count, findings->dimension_names};
    COF_TRY(
        cof_panel_table(findings, "dimension", names, 1, (const char *[]){"stability"}, &table));
    for (const cof_latent *l = model->latents; l < model->latents + model->latent_count; l++) {
        const cof_folder folder = cof_latent_folder(l, findings->fit->archive);
        const double *stability = NULL;
        COF_TRY(cof_load(&folder, &COF_STABILITY, &stability));
        if (!stability) return COF_OK;
        for (long q = l->offset; q < l->offset + l->size; q++) {
            table.values[q] =
                findings->structure.role[q] == COF_OFF ? NAN : stability[q - l->offset];
            json_object_set_new(json_array_get(dimensions, (size_t)q), "stability",
                                cof_json_number(table.values[q]));
        }
    }
    return cof_add_panel(
        findings,
        (cof_panel){"Stability",
                    "Each dimension's mean correlation with its match in the other starts.", table,
                    COF_IN_SUMMARY | COF_IN_REPORT, .file = "stability"});
}

static cof_status describe_hidden(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    const long Q = model->dimension_count;
    const json_t *dimensions = json_object_get(findings->json, "dimensions");
    double *own = cof_doubles(findings->arena, Q);
    cof_table table;
    COF_TRY(cof_panel_table(findings, "dimension", (cof_names){Q, NULL}, 1,
                            (const char *[]){"from_parents"}, &table));
    COF_TRY(cof_own_shares(findings->fit, own));
    table.rows = 0;
    for (long q = 0; q < Q; q++) {
        const cof_latent *latent = cof_latent_of(model, q);
        if (!cof_latent_is_hidden(latent) || cof_node_has_paths(&latent->node) ||
            findings->structure.role[q] == COF_OFF)
            continue;
        table.ids[table.rows] = findings->dimension_names[q];
        table.values[table.rows++] = 1 - own[q];
        json_object_set_new(json_array_get(dimensions, (size_t)q), "from_parents",
                            cof_json_number(1 - own[q]));
    }
    if (table.rows == 0) return COF_OK;
    return cof_add_panel(
        findings, (cof_panel){"Hidden layers",
                              "The share of a dimension that its parents explain. Near 1 it passes "
                              "them on; near 0 it is a source of its own.",
                              table, COF_IN_SUMMARY | COF_IN_REPORT, .file = "hidden_layers"});
}

cof_status cof_describe_factors(cof_findings *findings)
{
    const cof_model *model = findings->fit->model;
    for (long i = 0; i < model->latent_count && !cof_lists_paths(findings->fit); i++)
        COF_TRY(describe_correlations(findings, &model->latents[i]));
    if (cof_model_is_deep(model)) COF_TRY(describe_hidden(findings));
    return model->latent_count > 0 ? describe_stability(findings) : COF_OK;
}
