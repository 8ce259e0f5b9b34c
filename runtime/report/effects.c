/* The columns that each dimension moves most, for a map of any kind. */
#include "runtime/analyse/sobol.h"
#include "runtime/base/vector.h"
#include "runtime/report/figures.h"
#include "runtime/report/overview.h"
#include "runtime/report/svg.h"

#include <math.h>

enum {
    CARD_WIDTH = 236,
    ROW = 17,
    TOP_COLUMNS = 8,
    PROBES = 16,
    MOST_CARDS = 32,
    CARDS_ACROSS = 4
};

/* effect [D] is the change in the map's output for one standard deviation of dimension q: its root
 * mean square over some training rows, with the sign of its mean. */
static cof_status measure_effect(const cof_fit *fit, const cof_map *map, long q, double *effect)
{
    COF_SCRATCH(scratch, fit->context);
    const long Q = fit->model->dimension_count, K = map->node.K, D = map->node.D;
    const long probes = map->weights.loadings ? 1 : PROBES;
    double *latent = cof_doubles(&scratch, 2 * probes * Q),
           *X = cof_doubles(&scratch, 2 * probes * K);
    double *certain = cof_doubles(&scratch, 2 * probes * K),
           *f = cof_doubles(&scratch, 2 * probes * D);
    const double *variance = cof_sobol_variances(&scratch, fit);
    COF_TRY(cof_arena_status(&scratch));
    const double spread = sqrt(variance[q]);
    for (long i = 0; i < 2 * probes; i++) {
        cof_copy(Q, fit->mean + i / 2 * fit->rows / probes * Q, latent + i * Q);
        latent[i * Q + q] += i % 2 ? spread / 2 : -spread / 2;
    }
    cof_node_arguments(&map->node, NULL, 0, 2 * probes, latent, X);
    const cof_rows rows = {.count = 2 * probes, .mean = X, .variance = certain};
    COF_TRY(map->kind->predict(map, fit->context, &rows, f, NULL));
    for (long d = 0; d < D; d++) {
        double sum = 0, squares = 0;
        for (long i = 0; i < probes; i++) {
            const double change = f[(2 * i + 1) * D + d] - f[2 * i * D + d];
            sum += change;
            squares += change * change;
        }
        effect[d] = isfinite(squares) ? copysign(sqrt(squares / (double)probes), sum) : 0;
    }
    return COF_OK;
}

/* unit [D] = 1 / each column's standard deviation; or 1, on the scale of a link. */
static cof_status measure_units(const cof_fit *fit, const cof_map *map, double *unit)
{
    cof_fill(map->node.D, 1, unit);
    if (map->likelihood.family->support != COF_NUMBERS) return COF_OK;
    COF_SCRATCH(scratch, fit->context);
    cof_exemplars exemplars;
    cof_sobol spread;
    COF_TRY(cof_exemplars_load(&scratch, fit, &exemplars));
    COF_TRY(cof_sobol_open(&scratch, fit, &exemplars, map, &spread));
    for (long d = 0; d < map->node.D; d++)
        unit[d] = spread.columns.total[d] > 0 ? 1 / sqrt(spread.columns.total[d]) : 0;
    return COF_OK;
}

/* A view's modelled columns, over all its nodes. */
typedef struct {
    long count;
    const char **names;
    double *unit, *effect, *keys;
    long *order;
} column_list;

static cof_status rank_columns(const cof_fit *fit, long view, long q, column_list *list)
{
    const cof_view *own = &fit->views[view];
    for (long p = 0; p < own->count; p++)
        COF_TRY(measure_effect(fit, own->maps[p], q, list->effect + own->first[p]));
    for (long d = 0; d < list->count; d++) {
        list->effect[d] *= list->unit[d];
        list->keys[d] = -fabs(list->effect[d]);
    }
    cof_sort_order(list->count, list->keys, list->order);
    return COF_OK;
}

static void draw_card(const cof_page *page, long q, const column_list *list)
{
    const char *role = cof_role_names[page->findings->structure.role[q]], *names[TOP_COLUMNS];
    const double largest = fabs(list->effect[list->order[0]]);
    long count = 0;
    for (; count < cof_min(list->count, TOP_COLUMNS) && list->keys[list->order[count]] < 0; count++)
        names[count] = list->names[list->order[count]];
    const double room = fmax(cof_svg_room(count, names, 112), 28),
                 reach = (CARD_WIDTH - room - 58) / 2;
    const double zero = room + 8 + reach, height = (double)(count + 1) * ROW + 10;
    FILE *out = page->out;
    cof_svg_open(out, CARD_WIDTH, height, "The columns that a dimension moves most");
    cof_svg_text(out, 0, ROW / 2.0, CARD_WIDTH - 60, "strong", page->findings->dimension_names[q]);
    cof_svg_text(out, CARD_WIDTH - 8, ROW / 2.0, 60, "soft end",
                 cof_role_text(page->findings, page->findings->structure.role[q]));
    cof_svg_line(out, 0, ROW + 1, CARD_WIDTH - 8, ROW + 1, "frame");
    for (long i = 0; i < count; i++) {
        const double y = ((double)i + 1.5) * ROW + 4, effect = list->effect[list->order[i]];
        cof_svg_text(out, 0, y, room, "", names[i]);
        cof_svg_bar(out, zero, y, reach * effect / largest, ROW - 6, role);
        cof_svg_number(out, CARD_WIDTH - 8, y, "soft end", fabs(effect) < 10 ? "%.2f" : "%.0f",
                       effect);
    }
    cof_svg_line(out, zero, ROW + 1, zero, height - 6, "frame");
    cof_svg_close(out);
}

/* `opened` tells whether the section has begun. */
static cof_status draw_view(const cof_page *page, long view, long most, bool *opened)
{
    const cof_fit *fit = page->findings->fit;
    COF_SCRATCH(scratch, fit->context);
    const cof_view *own = &fit->views[view];
    const long D = own->D;
    long on = 0;
    const long *ranked = cof_rank_dimensions(&scratch, page->findings, view, &on);
    column_list list = {D,
                        own->names,
                        .unit = cof_doubles(&scratch, D),
                        cof_doubles(&scratch, D),
                        cof_doubles(&scratch, D),
                        COF_NEW(&scratch, long, D)};
    COF_TRY(cof_arena_status(&scratch));
    if (D == 0 || on == 0) return COF_OK;
    for (long p = 0; p < own->count; p++)
        COF_TRY(measure_units(fit, own->maps[p], list.unit + own->first[p]));
    if (!*opened)
        cof_html_section(
            page->out, "Top columns",
            "How many of its own standard deviations a column moves for one of each leading "
            "dimension. For a linear map these are the standardised loadings. Columns that are not "
            "normal move on the scale of their link.");
    *opened = true;
    cof_html_element(page->out, "h3", NULL, fit->model->slots[view].name);
    fputs("<div class=\"row\">\n", page->out);
    for (long i = 0; i < cof_min(on, most); i++) {
        COF_TRY(rank_columns(fit, view, ranked[i], &list));
        draw_card(page, ranked[i], &list);
    }
    fputs("</div>\n", page->out);
    return COF_OK;
}

cof_status cof_draw_columns(const cof_page *page)
{
    const long V = page->findings->structure.views;
    const long lines = cof_min(2, cof_max(1, MOST_CARDS / CARDS_ACROSS / V));
    bool opened = false;
    for (long view = 0; view < V; view++)
        COF_TRY(draw_view(page, view, lines * CARDS_ACROSS, &opened));
    if (opened) cof_html_section_close(page->out);
    return COF_OK;
}
