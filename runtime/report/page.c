/* A fit's report, from top to bottom. */
#include "runtime/base/vector.h"
#include "runtime/io/output.h"
#include "runtime/report/figures.h"
#include "runtime/report/grid.h"
#include "runtime/report/overview.h"
#include "runtime/report/report.h"

static cof_status write_warnings(const cof_page *page)
{
    const json_t *warnings = json_object_get(page->findings->json, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        cof_html_element(page->out, "p", "warning", json_string_value(json_array_get(warnings, i)));
    return COF_OK;
}

static cof_status write_panels(const cof_page *page)
{
    for (const cof_panel *panel = page->findings->panels; panel; panel = panel->next) {
        if (!(panel->shown & COF_IN_REPORT)) continue;
        COF_SCRATCH(scratch, page->findings->fit->context);
        cof_grid grid;
        const char *cut = NULL;
        COF_TRY(cof_panel_grid(&scratch, panel, &grid, &cut));
        cof_html_section(page->out, panel->title, panel->note);
        if (panel->table.rows > 0) cof_html_grid(page->out, &grid);
        if (cut) cof_html_element(page->out, "p", "note", cut);
        cof_html_section_close(page->out);
    }
    return COF_OK;
}

static cof_status write_model(const cof_page *page)
{
    const cof_model *model = page->findings->fit->model;
    cof_html_section(page->out, "Model", model->inference);
    cof_html_element(page->out, "pre", NULL, model->source);
    cof_html_section_close(page->out);
    return COF_OK;
}

static cof_status write_page(const void *content, FILE *out)
{
    static cof_figure *const nodes[] = {write_warnings,     cof_draw_paths,     cof_draw_pairs,
                                        cof_draw_structure, cof_draw_relevance, cof_draw_split,
                                        cof_draw_latents,   cof_draw_columns,   cof_draw_curves,
                                        write_panels,       cof_draw_trace,     write_model};
    cof_page page = *(const cof_page *)content;
    const cof_findings *findings = page.findings;
    const char *title = cof_format(findings->arena, "Fit of %s", findings->fit->model->name);
    const char *rows = cof_rows_sentence(findings), *run = cof_run_sentence(findings);
    COF_TRY(cof_arena_status(findings->arena));
    page.out = out;
    cof_html_open(out, title, cof_format(findings->arena, "%s; %s.", rows, run));
    for (long i = 0; i < COF_COUNT(nodes); i++) COF_TRY(nodes[i](&page));
    cof_html_close(out);
    return cof_arena_status(findings->arena);
}

cof_status cof_report_write(const cof_fit *fit, double threshold, const cof_table *labels,
                            const char *path)
{
    COF_SCRATCH(scratch, fit->context);
    COF_FINDINGS(findings);
    cof_labelling labelling;
    COF_TRY(cof_findings_gather(&scratch, fit, threshold, &findings));
    if (labels) COF_TRY(cof_describe_labels(&findings, labels, &labelling));
    const cof_page page = {NULL, &findings, labels ? &labelling : NULL};
    return cof_write_file(fit->context, path, write_page, &page);
}
