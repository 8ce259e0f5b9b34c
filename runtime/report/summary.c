/* The summary, for a terminal and as JSON. */
#include "runtime/base/vector.h"
#include "runtime/io/output.h"
#include "runtime/report/grid.h"
#include "runtime/report/overview.h"
#include "runtime/report/report.h"

#include <stdlib.h>

COF_FIELD(ALL_WARNINGS, "summary_warnings", {COF_BY_ITEM}, .optional = true);

static cof_status print_panel(FILE *out, cof_context *context, const cof_panel *panel)
{
    COF_SCRATCH(scratch, context);
    const char *cut = NULL;
    cof_print_line(out, "\n", panel->title);
    if (panel->table.rows > 0) {
        cof_grid grid;
        COF_TRY(cof_panel_grid(&scratch, panel, &grid, &cut));
        cof_print_grid(out, 2, &grid);
    }
    cof_print_line(out, "  ", cut);
    cof_print_line(out, "  ", panel->note);
    return COF_OK;
}

static cof_status write_text(const void *content, FILE *out)
{
    const cof_findings *findings = content;
    fprintf(out, "Model %s", findings->fit->model->name);
    cof_print_line(out, ": ", cof_rows_sentence(findings));
    cof_print_line(out, "", cof_run_sentence(findings));
    cof_print_line(out, "", cof_roles_sentence(findings));
    for (const cof_panel *panel = findings->panels; panel; panel = panel->next)
        if (panel->shown & COF_IN_SUMMARY) COF_TRY(print_panel(out, findings->fit->context, panel));
    const json_t *warnings = json_object_get(findings->json, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        cof_print_line(out, i == 0 ? "\nWarnings\n  " : "  ",
                       json_string_value(json_array_get(warnings, i)));
    return cof_arena_status(findings->arena);
}

cof_status cof_summary_print(const cof_fit *fit, double threshold, bool json)
{
    COF_SCRATCH(scratch, fit->context);
    COF_FINDINGS(findings);
    COF_TRY(cof_findings_gather(&scratch, fit, threshold, &findings));
    if (json) return cof_json_write(fit->context, NULL, json_incref(findings.json));
    return cof_write_file(fit->context, NULL, write_text, &findings);
}

cof_status cof_summary_store(const cof_fit *fit)
{
    COF_SCRATCH(scratch, fit->context);
    COF_FINDINGS(findings);
    COF_TRY(cof_findings_gather(&scratch, fit, COF_DEFAULT_THRESHOLD, &findings));
    char *text = json_dumps(findings.json, 0);
    if (!text) return COF_FAIL(fit->context, "out of memory for the summary");
    cof_folder root = cof_root(fit->archive);
    cof_save_text(&root, &COF_SUMMARY, text);
    free(text);
    const json_t *warnings = json_object_get(findings.json, "warnings");
    const long count = root.size[COF_BY_ITEM] = (long)json_array_size(warnings);
    const char **texts = COF_NEW(&scratch, const char *, count);
    COF_TRY(cof_arena_status(&scratch));
    for (long i = 0; i < count; i++)
        texts[i] = json_string_value(json_array_get(warnings, (size_t)i));
    if (count > 0) cof_save_texts(&root, &ALL_WARNINGS, texts);
    return cof_archive_status(fit->archive);
}

cof_status cof_fit_repeat_warnings(cof_archive *fit)
{
    cof_folder root = cof_root(fit);
    const long count = cof_measure(&root, &ALL_WARNINGS);
    const char *const *texts = NULL;
    COF_TRY(cof_load_texts(&root, &ALL_WARNINGS, &texts));
    for (long i = 0; i < count; i++) cof_warn(fit->context, "%s", texts[i]);
    return COF_OK;
}
