#include "runtime/report/labels.h"

#include "runtime/base/vector.h"

#include <math.h>

enum { LABEL, KIND, ROWS, R2, CORRELATION, P, ADJUSTED, COLUMNS, MOST_SHOWN = 12 };

static cof_status tabulate(const cof_findings *findings, const cof_labelling *labelling,
                           cof_table *table)
{
    static const char *headings[COLUMNS] = {"label",       "kind", "rows",      "r2",
                                            "correlation", "p",    "p_adjusted"};
    static const char *kinds[] = {"number", "category"};
    const cof_associations *all = &labelling->associations;
    COF_TRY(cof_panel_table(findings, "dimension", (cof_names){all->count, NULL}, COLUMNS, headings,
                            table));
    table->levels[LABEL] = (cof_levels){labelling->table.columns, labelling->table.column_names};
    table->levels[KIND] = (cof_levels){COF_COUNT(kinds), kinds};
    for (long i = 0; i < all->count; i++) {
        const cof_association *each = &all->of[i];
        const double row[COLUMNS] = {
            (double)each->label, each->categorical, (double)each->rows, each->r2,
            each->correlation,   each->p,           each->adjusted};
        table->ids[i] = findings->dimension_names[each->dimension];
        cof_copy(COLUMNS, row, table->values + i * COLUMNS);
    }
    return COF_OK;
}

cof_status cof_describe_labels(cof_findings *findings, const cof_table *labels,
                               cof_labelling *labelling)
{
    const cof_fit *fit = findings->fit;
    cof_arena *arena = findings->arena;
    bool *on = COF_NEW(arena, bool, fit->model->dimension_count);
    if (!cof_fit_has_rows(fit))
        return COF_FAIL_USAGE(fit->context, "the fit is of a matrix, so it has no rows to label");
    labelling->table = *labels;
    COF_TRY(cof_arena_status(arena));
    COF_TRY(cof_table_align(arena, &labelling->table, fit->rows, fit->ids));
    for (long q = 0; q < fit->model->dimension_count; q++)
        on[q] = findings->structure.role[q] != COF_OFF;
    COF_TRY(cof_associate(arena, fit, on, &labelling->table, &labelling->associations));
    const cof_associations *all = &labelling->associations;
    cof_panel whole = {.title = "Associations with the labels", .file = "associations"};
    COF_TRY(tabulate(findings, labelling, &whole.table));

    cof_panel strongest = {whole.title, .table = whole.table, .shown = COF_IN_REPORT,
                           .style = COF_SIGNIFICANT};
    strongest.table.rows = cof_min(all->significant, MOST_SHOWN);
    strongest.note = cof_format(
        arena,
        "%ld of %ld pairs of a dimension and a label go together beyond chance (adjusted p below "
        "%g).%s export --labels writes them all.",
        all->significant, all->count, COF_ASSOCIATION_LEVEL,
        all->significant ? " These are the strongest; r2 is the share of the dimension's variance."
                         : "");
    cof_panel *rest = findings->panels;
    findings->panels = NULL;
    COF_TRY(cof_add_panel(findings, strongest));
    COF_TRY(cof_add_panel(findings, whole));
    findings->panels->next->next = rest;
    return COF_OK;
}
