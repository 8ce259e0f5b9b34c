#include "runtime/report/score.h"

#include "runtime/io/output.h"
#include "runtime/report/findings.h"

#include <string.h>

static cof_status print_score(cof_context *context, const cof_score *scored,
                              const cof_score_output *output)
{
    const long rows = output->rows;
    const double per_row = scored->total / (double)rows;
    if (!output->json) {
        const char *kind = strcmp(scored->kind, "bound") == 0 ? "a lower bound" : scored->kind;
        printf("log density %.10g over %ld row%s, %.6g a row (%s)\n", scored->total, rows,
               rows == 1 ? "" : "s", per_row, kind);
        return COF_OK;
    }
    json_t *json =
        json_pack("{s:f, s:f, s:I, s:s, s:s?}", "log_density", scored->total, "per_row", per_row,
                  "rows", (json_int_t)rows, "kind", scored->kind, "target", output->target);
    if (!json) return COF_FAIL(context, "the log density of these rows is not finite");
    return cof_json_write(context, NULL, json);
}

cof_status cof_score_write(cof_context *context, const cof_score *scored,
                           const cof_score_output *output)
{
    if (output->path) {
        const cof_table rows = {.name = "score",
                                .rows = output->rows,
                                .columns = 1,
                                .ids = output->ids,
                                .column_names = (const char *[]){"log_density"},
                                .values = scored->of_row};
        COF_TRY(cof_table_write(context, &rows, output->path));
        if (strcmp(output->path, "-") == 0) return COF_OK;
    }
    return print_score(context, scored, output);
}
