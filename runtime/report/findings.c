#include "runtime/report/findings.h"

#include "runtime/io/output.h"

#include <math.h>
#include <string.h>

cof_status cof_add_panel(cof_findings *findings, cof_panel panel)
{
    cof_panel *copy = COF_NEW(findings->arena, cof_panel, 1), **end = &findings->panels;
    COF_TRY(cof_arena_status(findings->arena));
    while (*end) end = &(*end)->next;
    *copy = panel;
    copy->next = NULL;
    *end = copy;
    return COF_OK;
}

cof_status cof_panel_table(const cof_findings *findings, const char *id_name, cof_names ids,
                           long columns, const char *const *headings, cof_table *table)
{
    cof_arena *arena = findings->arena;
    if (!ids.names) ids.names = COF_NEW(arena, const char *, ids.count);
    cof_levels *levels = COF_NEW(arena, cof_levels, columns);
    COF_TRY(cof_table_new(arena, id_name, ids.count, ids.names, columns, table));
    table->id_name = id_name;
    table->levels = levels;
    for (long c = 0; headings && c < columns; c++) table->column_names[c] = headings[c];
    return COF_OK;
}

cof_status cof_field_table(const cof_findings *findings, const cof_node *node,
                           const cof_field *field, cof_names items, cof_table *table)
{
    if (field->axes[1] == COF_BY_COLUMN) items = (cof_names){node->D, node->layout->names};
    if (field->axes[1] == COF_BY_ARGUMENT)
        items = (cof_names){node->K, cof_node_argument_names(node, findings->arena)};
    *table = (cof_table){.id_name = "column",
                         .rows = node->D,
                         .columns = items.count,
                         .ids = node->layout->names,
                         .column_names = items.names};
    return cof_node_in_units(node, findings->arena, findings->fit->archive, field, items.count,
                             &table->values);
}

const char *cof_node_title(cof_arena *arena, const cof_node *node)
{
    if (node->model->slots[node->spec->view].cut_count == 1) return node->view;
    return cof_format(arena, "%s.%ld", node->view, node->spec->cut + 1);
}

json_t *cof_view_json(const cof_findings *findings, long view)
{
    return json_object_get(json_object_get(findings->json, "views"),
                           findings->fit->model->slots[view].name);
}

void cof_add_warning(cof_findings *findings, const char *text)
{
    json_t *warnings = json_object_get(findings->json, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_string_value(json_array_get(warnings, i)), text) == 0) return;
    json_array_append_new(warnings, json_string(text));
}

json_t *cof_json_number(double value) { return isfinite(value) ? json_real(value) : json_null(); }

json_t *cof_json_numbers(long count, const double *values)
{
    json_t *list = json_array();
    for (long i = 0; i < count; i++) json_array_append_new(list, cof_json_number(values[i]));
    return list;
}

void cof_json_set(json_t *object, const char *key, double value)
{
    json_object_set_new(object, key, cof_json_number(value));
}

json_t *cof_json_within(json_t *object, const char *key)
{
    if (!json_object_get(object, key)) json_object_set_new(object, key, json_object());
    return json_object_get(object, key);
}

static cof_status write_json(const void *json, FILE *out)
{
    json_dumpf(json, out, JSON_INDENT(2));
    fputc('\n', out);
    return COF_OK;
}

cof_status cof_json_write(cof_context *context, const char *path, json_t *json)
{
    if (!json) return COF_FAIL(context, "out of memory");
    const cof_status status = cof_write_file(context, path, write_json, json);
    json_decref(json);
    return status;
}
