/* Relevance, the variance split and the training trace. */
#include "runtime/base/vector.h"
#include "runtime/report/figures.h"
#include "runtime/report/overview.h"
#include "runtime/report/svg.h"

#include <math.h>

long *cof_rank_dimensions(cof_arena *arena, const cof_findings *findings, long view, long *count)
{
    const cof_structure *structure = &findings->structure;
    const long Q = findings->fit->model->dimension_count, V = structure->views;
    double *keys = cof_doubles(arena, Q);
    long *order = COF_NEW(arena, long, Q);
    *count = 0;
    if (!keys || !order) return NULL;
    for (long q = 0; q < Q; q++) {
        for (long v = 0; v < V; v++)
            if (structure->on[q * V + v] && (view == COF_NONE || v == view))
                keys[q] -= structure->relevance[q * V + v];
        *count += keys[q] < 0;
    }
    cof_sort_order(Q, keys, order);
    return order;
}

enum { ROW = 21, ROLE_WIDTH = 74, VIEWS_ACROSS = 8, MOST_DIMENSIONS = 100 };

typedef struct {
    long count;
    long *rows; /* [count] dimensions */
    double largest, name_room;
} relevance_chart;

static void draw_relevance_of(const cof_page *page, const relevance_chart *chart, long first_view,
                              long views)
{
    const cof_structure *structure = &page->findings->structure;
    FILE *out = page->out;
    const double left = chart->name_room + 14 + ROLE_WIDTH;
    const double width = (COF_PAGE_WIDTH - left) / (double)views, longest = width - 56;
    cof_svg_open(out, COF_PAGE_WIDTH, (double)(chart->count + 1) * ROW + 2,
                 "Relevance of each dimension to each view");
    for (long v = 0; v < views; v++)
        cof_svg_text(out, left + (double)v * width, ROW / 2.0, width - 8, "strong",
                     page->findings->fit->model->slots[first_view + v].name);
    for (long i = 0; chart->rows && i < chart->count; i++) {
        const long q = chart->rows[i];
        const double y = ((double)i + 1.5) * ROW;
        const char *role = cof_role_names[structure->role[q]];
        cof_svg_line(out, 0, y - ROW / 2.0, COF_PAGE_WIDTH, y - ROW / 2.0, "rule");
        cof_svg_text(out, 0, y, chart->name_room, "strong", page->findings->dimension_names[q]);
        cof_svg_text(out, left - ROLE_WIDTH, y, ROLE_WIDTH, "soft",
                     cof_role_text(page->findings, structure->role[q]));
        for (long v = 0; v < views; v++) {
            const long at = q * structure->views + first_view + v;
            const double x = left + (double)v * width, relevance = structure->relevance[at];
            const double length = fmax(1, longest * relevance / chart->largest);
            cof_svg_bar(out, x, y, length, ROW - 8, structure->on[at] ? role : "off");
            if (structure->on[at])
                cof_svg_number(out, x + length + 5, y, "soft", "%.3f", relevance);
        }
    }
    cof_svg_close(out);
}

cof_status cof_draw_relevance(const cof_page *page)
{
    const cof_findings *findings = page->findings;
    const long Q = findings->fit->model->dimension_count, V = findings->structure.views;
    if (Q == 0) return COF_OK;
    COF_SCRATCH(scratch, findings->fit->context);
    long on = 0;
    relevance_chart chart = {.rows = cof_rank_dimensions(&scratch, findings, COF_NONE, &on),
                             .largest = 1e-9,
                             .name_room = cof_svg_room(Q, findings->dimension_names, 200)};
    chart.count = cof_min(cof_min(Q, cof_max(on, 12)), MOST_DIMENSIONS);
    for (long i = 0; i < Q * V; i++)
        chart.largest = fmax(chart.largest, findings->structure.relevance[i]);
    chart.largest = fmax(chart.largest, 10 * findings->threshold);
    const char *note =
        cof_format(&scratch,
                   "The share of each view's variance that a dimension drives. Above "
                   "%g it is on there%s.",
                   findings->threshold,
                   V > 1 ? ": in two or more views it is shared, unless chance would do as much, "
                           "and otherwise private"
                         : "");
    const char *rest = cof_format(&scratch, "%ld more %s not shown.", Q - chart.count,
                                  on > chart.count ? "of less relevance are" : "are off, and");
    COF_TRY(cof_arena_status(&scratch));
    cof_html_section(page->out, "Relevance", note);
    for (long v = 0; v < V; v += VIEWS_ACROSS)
        draw_relevance_of(page, &chart, v, cof_min(VIEWS_ACROSS, V - v));
    if (chart.count < Q) cof_html_element(page->out, "p", "note", rest);
    cof_html_section_close(page->out);
    return COF_OK;
}

cof_status cof_draw_split(const cof_page *page)
{
    enum { BAR = 28, PREDICTABLE_ROOM = 120 };
    static const char *const paints[COF_SPLIT_PARTS] = {"var(--shared)", "var(--private)",
                                                        "var(--inputs)", "var(--noise)"};
    const cof_model *model = page->findings->fit->model;
    const cof_structure *structure = &page->findings->structure;
    FILE *out = page->out;
    double room = 0, totals[COF_SPLIT_PARTS] = {0};
    for (long v = 0; v < structure->views; v++)
        room = fmax(room, cof_svg_room(1, &model->slots[v].name, 200));
    const double left = room + 14,
                 width = COF_PAGE_WIDTH - left - (structure->views > 1 ? PREDICTABLE_ROOM : 0);
    cof_html_section(out, "Variance",
                     structure->views > 1
                         ? "How each view's variance divides. A shared dimension need not be a "
                           "known one: 'predictable' is what the other views tell."
                         : "How the view's variance divides.");
    cof_svg_open(out, COF_PAGE_WIDTH, (double)structure->views * BAR, "Each view's variance split");
    for (long v = 0; v < structure->views; v++) {
        const double y = ((double)v + 0.5) * BAR;
        double x = left;
        char text[COF_NUMBER_SIZE];
        cof_svg_text(out, 0, y, room, "strong", model->slots[v].name);
        for (long part = 0; part < COF_SPLIT_PARTS; part++) {
            const double share = structure->split[v * COF_SPLIT_PARTS + part];
            const char *style = part < COF_SPLIT_PARTS - 1 ? "middle white" : "middle";
            cof_svg_bar(out, x, y, share * width, BAR - 6, cof_split_names[part]);
            if (share * width > 34) {
                snprintf(text, sizeof text, "%.0f%%", fmin(100 * share, 100));
                cof_svg_text(out, x + share * width / 2, y, width, style, text);
            }
            x += share * width;
            totals[part] += share;
        }
        const double predictable = page->findings->predictable[v];
        snprintf(text, sizeof text, "%.0f%% predictable", 100 * predictable);
        if (!isnan(predictable))
            cof_svg_text(out, left + width + 10, y, COF_PAGE_WIDTH, "soft", text);
    }
    cof_svg_close(out);
    fputs("<div class=\"row legend\">", out);
    for (long part = 0; part < COF_SPLIT_PARTS; part++)
        if (totals[part] > 0) cof_html_key(out, paints[part], cof_split_text(page->findings, part));
    fputs("</div>\n", out);
    cof_html_section_close(out);
    return COF_OK;
}

cof_status cof_draw_trace(const cof_page *page)
{
    enum { EVALUATIONS = 1, OBJECTIVE, WIDTH, MOST_POINTS = 1000, HEIGHT = 240 };
    const cof_fit *fit = page->findings->fit;
    cof_folder root = cof_root(fit->archive);
    root.size[COF_BY_OUTPUT] = WIDTH;
    const double *trace = NULL;
    const long T = cof_measure(&root, &COF_TRACE), points = cof_min(T, MOST_POINTS);
    COF_TRY(cof_load(&root, &COF_TRACE, &trace));
    if (T < 3) return COF_OK;

    /* The first steps would dwarf the rest, which shows whether the run has settled. */
    const double *last = trace + (T - 1) * WIDTH, early = trace[T / 20 * WIDTH + OBJECTIVE];
    const cof_axis x = cof_axis_over(0, last[EVALUATIONS], 96, COF_PAGE_WIDTH - 20);
    const cof_axis y =
        cof_axis_over(fmin(early, last[OBJECTIVE]), fmax(early, last[OBJECTIVE]), HEIGHT - 42, 6);
    FILE *out = page->out;
    cof_html_section(out, "Training",
                     "The best objective so far. A flat end means it has settled.");
    cof_svg_open(out, COF_PAGE_WIDTH, HEIGHT, "The objective during training");
    cof_svg_axes(out, &x, "evaluations", &y, cof_objective_name(fit->model->objective));
    fputs("<polyline class=\"line shared\" points=\"", out);
    for (long i = 0; i < points; i++) {
        const double *row = trace + i * (T - 1) / (points - 1) * WIDTH;
        if (row[OBJECTIVE] >= y.low && row[OBJECTIVE] <= y.high)
            fprintf(out, "%.1f,%.1f ", cof_axis_place(&x, row[EVALUATIONS]),
                    cof_axis_place(&y, row[OBJECTIVE]));
    }
    fputs("\"/>\n", out);
    cof_svg_close(out);
    cof_html_section_close(out);
    return COF_OK;
}
