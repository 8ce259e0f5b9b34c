#include "runtime/report/listing.h"

#include "runtime/base/vector.h"

#include <math.h>
#include <string.h>

enum { MOST_SHOWN = 100 };
enum { ON, ESTIMATE, ERROR, Z, STANDARDISED, STANDARDISED_ERROR, P, LOWER, UPPER, GROUP, COLUMNS };
static const char *const headings[COLUMNS] = {
    NULL, "estimate", "se", "z", "standardised", "standardised_se", "p", "lower", "upper", "group"};

static const double Z_95 = 1.959963984540054;
static const double ROUNDING = 1e-9; /* a standardised error below this is that of a constant */

void cof_listing_add(cof_listing *list, cof_estimate row)
{
    if (list->count == list->room) {
        cof_estimate *larger = COF_NEW(list->arena, cof_estimate, 2 * list->room + 64);
        if (!larger) return;
        if (list->count > 0) memcpy(larger, list->rows, (size_t)list->count * sizeof row);
        list->rows = larger;
        list->room = 2 * list->room + 64;
    }
    list->rows[list->count++] = row;
}

static void fill_row(const cof_estimate *each, long n, double *row)
{
    const double se = each->se > 0 ? each->se : NAN;
    row[ON] = row[GROUP] = (double)n;
    row[ESTIMATE] = each->estimate;
    row[ERROR] = se;
    row[Z] = each->estimate / se;
    row[STANDARDISED] = each->standardised;
    row[STANDARDISED_ERROR] = each->standardised_se > ROUNDING ? each->standardised_se : NAN;
    row[P] = erfc(fabs(row[Z]) / sqrt(2));
    row[LOWER] = each->estimate - Z_95 * se;
    row[UPPER] = each->estimate + Z_95 * se;
}

/* The list with the columns `order` [width], less the group if there is none. */
static cof_status tabulate(const cof_findings *findings, const cof_listing *list, long width,
                           const int *order, cof_table *table)
{
    cof_arena *arena = list->arena;
    const long N = list->count, most = width;
    const char **on = COF_NEW(arena, const char *, N), **groups = COF_NEW(arena, const char *, N);
    width -= !list->rows->group;
    COF_TRY(
        cof_panel_table(findings, list->name_heading, (cof_names){N, NULL}, width, NULL, table));
    for (long n = 0; n < N; n++) {
        double row[COLUMNS];
        fill_row(&list->rows[n], n, row);
        table->ids[n] = list->rows[n].name;
        on[n] = list->rows[n].on;
        groups[n] = list->rows[n].group;
        for (long i = 0, c = 0; i < most; i++) {
            if (order[i] == GROUP && width < most) continue;
            table->column_names[c] = order[i] == ON ? list->on_heading : headings[order[i]];
            if (order[i] == ON || order[i] == GROUP)
                table->levels[c] = (cof_levels){N, order[i] == ON ? on : groups};
            table->values[n * width + c++] = row[order[i]];
        }
    }
    return COF_OK;
}

static json_t *json_of(const cof_listing *list)
{
    json_t *all = json_array();
    for (const cof_estimate *each = list->rows; each < list->rows + list->count; each++) {
        double row[COLUMNS];
        fill_row(each, 0, row);
        json_t *own =
            json_pack("{s:s, s:s}", list->name_heading, each->name, list->on_heading, each->on);
        if (each->group) json_object_set_new(own, headings[GROUP], json_string(each->group));
        for (long c = ESTIMATE; c < GROUP; c++) cof_json_set(own, headings[c], row[c]);
        json_array_append_new(all, own);
    }
    return all;
}

cof_status cof_listing_show(cof_findings *findings, const cof_listing *list, cof_panel panel,
                            json_t *json, const char *key)
{
    static const int saved[] = {ON, ESTIMATE, ERROR, Z,    STANDARDISED, STANDARDISED_ERROR,
                                P,  LOWER,    UPPER, GROUP};
    static const int shown[] = {ON, GROUP, ESTIMATE, ERROR,        Z,
                                P,  LOWER, UPPER,    STANDARDISED, STANDARDISED_ERROR};
    static const int bare[] = {ON, GROUP, ESTIMATE, STANDARDISED};
    COF_TRY(cof_arena_status(list->arena));
    if (list->count == 0) return COF_OK;
    if (list->count <= COF_MOST_LISTED) json_object_set_new(json, key, json_of(list));
    COF_TRY(tabulate(findings, list, COLUMNS, saved, &panel.table));
    COF_TRY(cof_add_panel(findings, panel));
    if (list->count > MOST_SHOWN) {
        const char *note = cof_format(list->arena, "There are %ld; export writes them as %s.csv.",
                                      list->count, panel.file);
        return cof_add_panel(findings, (cof_panel){panel.title, note, .shown = COF_IN_SUMMARY});
    }
    bool has_errors = false;
    for (long n = 0; n < list->count; n++) has_errors |= list->rows[n].se > 0;
    COF_TRY(tabulate(findings, list, has_errors ? COLUMNS : COF_COUNT(bare),
                     has_errors ? shown : bare, &panel.table));
    panel.file = NULL;
    panel.shown = COF_IN_SUMMARY | COF_IN_REPORT;
    return cof_add_panel(findings, panel);
}

cof_status cof_show_view_estimates(cof_findings *findings, long view, const cof_listing *list)
{
    const char *name = findings->fit->model->slots[view].name;
    const cof_panel panel = {cof_format(list->arena, "Estimates for %s", name),
                             "'lower' and 'upper' bound the 95% interval.",
                             .file = cof_format(list->arena, "estimates_%s", name)};
    return cof_listing_show(findings, list, panel, cof_view_json(findings, view), "estimates");
}

cof_status cof_show_covariances(cof_findings *findings, const cof_listing *list)
{
    const cof_panel panel = {"Residual covariances", "Standardised, each is a correlation.",
                             .file = "residual_covariances"};
    return cof_listing_show(findings, list, panel, findings->json, "residual_covariances");
}

const char *cof_column_title(const cof_findings *findings, const cof_node *node, long d)
{
    if (findings->structure.views == 1) return node->layout->names[d];
    return cof_format(findings->arena, "%s.%s", node->view, node->layout->names[d]);
}
