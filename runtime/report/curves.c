/* The R2 of a panel of columns against its size. */
#include "runtime/analyse/select.h"
#include "runtime/base/vector.h"
#include "runtime/infer/batch.h"
#include "runtime/report/figures.h"
#include "runtime/report/svg.h"

#include <math.h>

enum { MOST_CURVES = 6, LONGEST = 20, NAMED = 10, WIDTH = 485, HEIGHT = 260, NAME_ROOM = 150 };

static void draw_curve(FILE *out, const char *title, const cof_selection *selection)
{
    const cof_table *table = &selection->columns;
    const double *cumulative = table->values + table->columns - 1, whole = selection->predictable;
    const cof_axis x = {0, (double)cof_max(table->rows, 5) + 0.5, 54, WIDTH - NAME_ROOM - 16};
    const cof_axis y = {0, 1.12 * whole, HEIGHT - 42, 26};
    cof_svg_open(out, WIDTH, HEIGHT, title);
    cof_svg_text(out, 0, 10, WIDTH, "strong", title);
    cof_svg_axes(out, &x, "columns", &y, "R2");
    const double ceiling = cof_axis_place(&y, whole);
    cof_svg_line(out, x.from, ceiling, x.to, ceiling, "line private");
    cof_svg_text(out, x.from + 5, ceiling - 9, WIDTH, "soft", "all columns");
    double across = x.from, up = y.from;
    fputs("<g class=\"shared\">", out);
    for (long k = 0; k < table->rows; k++) {
        const double next_across = cof_axis_place(&x, (double)k + 1);
        const double next_up = cof_axis_place(&y, cumulative[k * table->columns]);
        cof_svg_line(out, across, up, next_across, next_up, "line");
        across = next_across;
        up = next_up;
        fprintf(out, "<circle cx=\"%.1f\" cy=\"%.1f\" r=\"3\" class=\"solid\">", across, up);
        cof_html_element(out, "title", NULL, table->ids[k]);
        fputs("</circle>\n", out);
    }
    fputs("</g>\n", out);
    for (long k = 0; k < cof_min(table->rows, NAMED); k++) {
        const double line = y.to + 9 + 19.5 * (double)k;
        cof_svg_number(out, x.to + 24, line, "soft end", "%.0f", (double)k + 1);
        cof_svg_text(out, x.to + 30, line, NAME_ROOM - 16, "", table->ids[k]);
    }
    cof_svg_close(out);
}

static bool share_dimensions(const cof_findings *findings, long from, long target)
{
    const cof_structure *structure = &findings->structure;
    const long V = structure->views;
    if (from == target || !(findings->predictable[target] > 0)) return false;
    for (long q = 0; q < findings->fit->model->dimension_count; q++)
        if (structure->on[q * V + from] && structure->on[q * V + target])
            return cof_view_is_mapped(findings->fit, from);
    return false;
}

cof_status cof_draw_curves(const cof_page *page)
{
    const cof_fit *fit = page->findings->fit;
    const long V = page->findings->structure.views;
    long drawn = 0;
    for (long pair = 0; pair < V * V && drawn < MOST_CURVES; pair++) {
        const long from = pair / V, target = pair % V;
        if (!share_dimensions(page->findings, from, target)) continue;
        COF_SCRATCH(scratch, fit->context);
        cof_selection selection;
        const char *title = cof_format(&scratch, "%s, for %s", fit->model->slots[from].name,
                                       fit->model->slots[target].name);
        COF_TRY(cof_select(&scratch, fit, from, target, LONGEST, &selection));
        if (!(selection.predictable > 0)) continue;
        if (drawn++ == 0) {
            cof_html_section(page->out, "Panels",
                             "How much of one view the best few columns of another predict "
                             "together, in the order of select --jointly.");
            fputs("<div class=\"row\">\n", page->out);
        }
        draw_curve(page->out, title, &selection);
    }
    if (drawn == 0) return COF_OK;
    fputs("</div>\n", page->out);
    cof_html_section_close(page->out);
    return COF_OK;
}
