/* The rows of the table that no command line names. The library's compare/lineup lists them. */
#include "driver/compare/comparison.h"
#include "runtime/base/vector.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { LINE_SIZE = 512, MOST_LINES = MOST_ADDED_ROWS / 2 };

cof_status open_own_model(const comparison *work, const char *word, const model_outline **model)
{
    invocation *call = work->call;
    model_list models;
    if (strstr(word, ".cof:"))
        word = cof_format(call->arena, "%s/compare/%s", call->home.models, word);
    COF_TRY(cof_arena_status(call->arena));
    COF_TRY(open_models(call, word, &models));
    *model = &models.items[0];
    return COF_OK;
}

void compile_candidate(const comparison *work, candidate *row, name_list views)
{
    compiler *session = work->call->session;
    compiler_take_error(session);
    row->graph = compiler_check(session, row->outline, views);
    if (row->graph) {
        row->code = (generated_code){row->graph->name, compiler_emit(session, row->graph)};
        return;
    }
    row->failure = compiler_take_error(session);
    if (!row->failure) row->failure = "it does not compile";
}

/* LEAST_ROWS MOST_ROWS ITERATIONS MODEL */
static cof_status read_line(comparison *work, char *line, candidate *row)
{
    *row = (candidate){.warnings = {.arena = work->call->arena}};
    row->least_rows = strtol(line, &line, 10);
    row->most_rows = strtol(line, &line, 10);
    row->iterations = strtol(line, &line, 10);
    line += strspn(line, " ");
    const char *word = cof_copy_text(work->call->arena, line, strcspn(line, "\n"));
    COF_TRY(cof_arena_status(work->call->arena));
    COF_TRY(open_own_model(work, word, &row->outline));
    row->name = row->outline->label;
    row->method = row->outline->takes_views ? BY_MODEL : BY_REGRESSION;
    return COF_OK;
}

/* Adds the lines of one method. */
static cof_status read_lineup(comparison *work, method how)
{
    const char *path = cof_format(work->call->arena, "%s/compare/lineup", work->call->home.models);
    FILE *file = path ? fopen(path, "r") : NULL;
    if (!file)
        return COF_FAIL(work->call->context, "cannot read the line-up in %s/compare: %s",
                        work->call->home.models, strerror(errno));
    cof_status status = COF_OK;
    char line[LINE_SIZE];
    for (long added = 0;
         status == COF_OK && added < MOST_LINES && fgets(line, sizeof line, file);) {
        if (strchr("#\n", *line)) continue;
        candidate *row = &work->candidates[work->candidate_count];
        status = read_line(work, line, row);
        added += row->method == how;
        work->candidate_count += row->method == how;
    }
    fclose(file);
    return status;
}

cof_status list_lineup(comparison *work)
{
    work->by_lineup = true;
    return read_lineup(work, BY_MODEL);
}

void size_lineup(comparison *work)
{
    long kept = 0;
    for (const candidate *row = work->candidates; row < work->candidates + work->candidate_count;
         row++)
        if (work->training_rows >= row->least_rows &&
            (row->most_rows == 0 || work->training_rows <= row->most_rows))
            work->candidates[kept++] = *row;
    work->candidate_count = kept;
}

cof_status add_lineup_regressions(comparison *work)
{
    const long first = work->candidate_count;
    if (work->metric.form == METRIC_LOG_DENSITY && work->targets[0].is_label) return COF_OK;
    COF_TRY(read_lineup(work, BY_REGRESSION));
    size_lineup(work);
    for (long e = first; e < work->candidate_count; e++)
        compile_candidate(work, &work->candidates[e], (name_list){0});
    return COF_OK;
}
