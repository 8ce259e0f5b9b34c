#include "runtime/report/findings.h"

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

void cof_add_warning(cof_findings *findings, const char *text)
{
    json_t *warnings = json_object_get(findings->json, "warnings");
    for (size_t i = 0; i < json_array_size(warnings); i++)
        if (strcmp(json_string_value(json_array_get(warnings, i)), text) == 0) return;
    json_array_append_new(warnings, json_string(text));
}

json_t *cof_json_number(double value) { return isfinite(value) ? json_real(value) : json_null(); }
