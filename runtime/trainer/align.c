/* The verb `align`. */
#include "runtime/align/align.h"

#include "runtime/analyse/inferred.h"
#include "runtime/base/vector.h"
#include "runtime/io/index.h"
#include "runtime/io/output.h"
#include "runtime/io/store/store.h"
#include "runtime/trainer/command.h"

#include <math.h>
#include <string.h>

enum { MATCH, PROBABILITY, OWN, MOST_NAMED = 20 };

/* The fit's rows: those of the first view, each with its partner, then the second's that have none.
 */
typedef struct {
    long count;
    long *of[2];               /* [count] each view's row, or COF_NONE */
    double *probability, *own; /* [count] of that pair, and of the one with the same id; or NaN */
    bool *known;               /* [count] the pair is the one with the same id */
} layout;

static cof_status lay_out(cof_arena *arena, const cof_unpaired *tables,
                          const cof_alignment *alignment, layout *rows)
{
    const long most = tables->rows[0] + tables->rows[1];
    *rows = (layout){tables->of[0].rows,
                     {COF_NEW(arena, long, most), COF_NEW(arena, long, most)},
                     cof_doubles(arena, most),
                     cof_doubles(arena, most),
                     COF_NEW(arena, bool, most)};
    bool *taken = COF_NEW(arena, bool, tables->of[1].rows);
    COF_TRY(cof_arena_status(arena));
    for (long n = 0; n < most; n++) {
        rows->of[0][n] = n < rows->count ? n : COF_NONE;
        rows->of[1][n] = COF_NONE;
        rows->probability[n] = rows->own[n] = NAN;
    }
    const bool swapped = tables->slot[0] == 1;
    for (long i = 0; i < tables->rows[0]; i++) {
        const long j = alignment->partner[i], same = tables->known[i];
        if (same != COF_NONE) rows->own[swapped ? same : i] = alignment->own[i];
        if (j == COF_NONE) continue;
        const long n = swapped ? j : i;
        rows->of[1][n] = swapped ? i : j;
        rows->probability[n] = alignment->probability[i];
        rows->known[n] = j == same;
        taken[rows->of[1][n]] = true;
    }
    for (long j = 0; j < tables->of[1].rows; j++)
        if (!taken[j]) rows->of[1][rows->count++] = j;
    return COF_OK;
}

static cof_status record(const cof_unpaired *tables, const cof_alignment *alignment,
                         const layout *rows, cof_archive *fit)
{
    COF_SCRATCH(scratch, fit->context);
    const long N = rows->count;
    const char **match = COF_NEW(&scratch, const char *, N);
    double *probability = cof_doubles(&scratch, N), *own = cof_doubles(&scratch, N);
    double *places = cof_doubles(&scratch, 4 * N);
    COF_TRY(cof_arena_status(&scratch));
    cof_fill(4 * N, NAN, places);
    for (long n = 0; n < N; n++) {
        match[n] = isnan(rows->probability[n]) ? "" : tables->of[1].ids[rows->of[1][n]];
        probability[n] = rows->known[n] ? NAN : rows->probability[n];
        own[n] = rows->known[n] ? NAN : rows->own[n];
        for (long v = 0; v < 2; v++)
            if (rows->of[v][n] != COF_NONE)
                cof_copy(2, alignment->places[tables->slot[v]] + 2 * rows->of[v][n],
                         places + 4 * n + 2 * v);
    }
    cof_inferred_save(fit, N, &(cof_inferred_pairs){match, probability, own, places});
    return cof_archive_status(fit);
}

/* A row of the second view alone may have the id of one of the first. */
static cof_status separate_ids(cof_arena *arena, const char *view, const cof_tables *joined)
{
    cof_index seen = {.arena = arena};
    for (long n = 0; n < joined->rows; n++) {
        while (joined->ids[n] && cof_index_find(&seen, joined->ids[n]) >= 0)
            joined->ids[n] = cof_format(arena, "%s (%s)", joined->ids[n], view);
        COF_TRY(cof_arena_status(arena));
        cof_index_add(&seen, joined->ids[n]);
    }
    return cof_arena_status(arena);
}

static cof_status watch(void *console, cof_run *run)
{
    cof_console_progress(console, run);
    return COF_OK;
}

static cof_status train(const cof_command *command, const cof_unpaired *tables, const layout *rows,
                        const cof_settings *settings, cof_archive *fit)
{
    COF_SCRATCH(scratch, command->context);
    const cof_model *model = command->model;
    const long *const listed[2] = {rows->of[tables->slot[0]], rows->of[tables->slot[1]]};
    cof_tables joined;
    cof_coding coding;
    cof_data data;
    COF_TRY(cof_unpaired_join(&scratch, tables, rows->count, listed, &joined));
    COF_TRY(separate_ids(&scratch, model->slots[1].name, &joined));
    COF_TRY(cof_coding_learn(&scratch, model->slot_count, model->slots, &joined, &coding));
    COF_TRY(cof_data_code(&scratch, &coding, &joined, true, &data));
    COF_RUN(run);
    COF_TRY(cof_run_create(&scratch, model, &data, settings, &run));
    run.origin = command->started;
    command->console->next_progress = 0;
    COF_TRY(cof_run_continue(&run, watch, command->console));
    cof_console_activity(command->console, "measuring relevance and calibrating");
    return cof_fit_from_run(&run, fit);
}

static cof_status write_pairs(const cof_command *command, const cof_unpaired *tables,
                              const layout *rows, bool suspect)
{
    const char *headings[] = {"match", "probability", "own"};
    cof_levels levels[] = {{tables->of[1].rows, tables->of[1].ids}, {0}, {0}};
    cof_table table;
    COF_TRY(cof_table_new(command->arena, "pairs", tables->of[0].rows, tables->of[0].ids,
                          suspect ? OWN + 1 : OWN, &table));
    table.column_names = headings;
    table.levels = levels;
    for (long n = 0; n < table.rows; n++) {
        double *row = table.values + n * table.columns;
        row[MATCH] = rows->of[1][n] == COF_NONE ? NAN : (double)rows->of[1][n];
        row[PROBABILITY] = rows->probability[n];
        if (suspect) row[OWN] = rows->own[n];
    }
    return cof_table_write(command->context, &table, cof_argument(&command->arguments, "pairs"));
}

static void announce(cof_context *context, const cof_unpaired *tables, const layout *rows,
                     bool suspect)
{
    long inferred = 0, sure = 0, suspects = 0;
    for (long n = 0; n < tables->of[0].rows; n++) {
        if (rows->known[n]) continue;
        inferred += !isnan(rows->probability[n]);
        sure += rows->probability[n] > COF_SURE;
        if (isnan(rows->own[n]) || ++suspects > MOST_NAMED) continue;
        if (rows->of[1][n] == COF_NONE)
            cof_note(context, "'%.60s' fits no row of '%s'", tables->of[0].ids[n],
                     tables->of[1].name);
        else
            cof_note(context, "'%.60s' goes with '%.60s' of '%s' (probability %.2f)",
                     tables->of[0].ids[n], tables->of[1].ids[rows->of[1][n]], tables->of[1].name,
                     rows->probability[n]);
    }
    if (suspect)
        cof_note(context, "%ld of the %ld known pairs look wrong", suspects, tables->known_count);
    if (inferred > 0)
        cof_note(context, "%ld pairs were inferred, %ld of them with a probability above %g",
                 inferred, sure, COF_SURE);
}

static void show_progress(void *closure, double done, const char *activity)
{
    const cof_command *command = closure;
    cof_console_share(command->console, cof_clock() - command->started, done, activity);
}

cof_status cof_command_align(cof_command *command)
{
    const cof_model *model = command->model;
    const char *path = cof_argument(&command->arguments, "output");
    if (strcmp(path, "-") == 0)
        return COF_FAIL_USAGE(command->context, "a fit cannot go to standard output; name a file");
    COF_TRY(cof_align_check_model(command->context, model));
    COF_TRY(cof_store_check_writable(command->context, path));
    cof_align_options options = {.suspect = cof_argument(&command->arguments, "suspect") != NULL,
                                 .progress = show_progress,
                                 .closure = command};
    cof_sources sources;
    cof_table *each = NULL;
    cof_unpaired tables;
    cof_alignment alignment;
    layout rows;
    COF_TRY(cof_settings_read(command->arena, model, &command->arguments, &options.settings));
    COF_TRY(cof_command_sources(command, true, &sources));
    COF_TRY(cof_tables_read_apart(command->arena, &sources, &each));
    COF_TRY(cof_unpaired_open(command->arena, model, each, options.suspect, &tables));
    COF_TRY(cof_align(command->arena, &tables, &options, &alignment));
    COF_TRY(lay_out(command->arena, &tables, &alignment, &rows));
    COF_TRY(write_pairs(command, &tables, &rows, options.suspect));
    announce(command->context, &tables, &rows, options.suspect);

    COF_ARCHIVE(fit, command->context);
    COF_TRY(record(&tables, &alignment, &rows, &fit));
    COF_TRY(train(command, &tables, &rows, &options.settings, &fit));
    COF_TRY(cof_store_write(&fit, path));
    COF_TRY(cof_fit_repeat_warnings(&fit));
    cof_note_stored_rows(&fit, path);
    cof_note(command->context, "the fit to these pairs is saved in %s", path);
    return COF_OK;
}
