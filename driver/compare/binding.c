/* Which tables are read, and which model takes which. */
#include "driver/compare/comparison.h"
#include "driver/stack/append.h"
#include "runtime/base/vector.h"
#include "runtime/data/layout.h"
#include "runtime/io/number.h"

#include <string.h>
#include <sys/stat.h>

static const char *option(const comparison *work, const char *name)
{
    return cof_argument(&work->call->arguments, name);
}

static bool orders_rows(const char *name)
{
    return strcmp(name, "time") == 0 || strcmp(name, "sequence") == 0;
}

/* Adds the names that the models declare as views, and as inputs. */
static void declared_names(const comparison *work, word_list *views, word_list *inputs)
{
    for (long m = 0; m < work->candidate_count; m++) {
        const model_outline *model = work->candidates[m].outline;
        for (long i = 0; i < model->views.count; i++) words_add(views, model->views.items[i]);
        for (long i = 0; i < model->inputs.count; i++) words_add(inputs, model->inputs.items[i]);
    }
}

bool is_same_table(const cof_source *one, const cof_source *other)
{
    struct stat its, others;
    return stat(one->path, &its) == 0 && stat(other->path, &others) == 0 &&
           its.st_dev == others.st_dev && its.st_ino == others.st_ino &&
           strcmp(one->dataset ? one->dataset : "", other->dataset ? other->dataset : "") == 0;
}

const char *folds_file(const comparison *work)
{
    const char *folds = option(work, "folds");
    double count = 0;
    return folds && !cof_parse_number(folds, &count) ? folds : NULL;
}

/* The target is read first, since whether it holds labels decides which views the models take. */
static cof_status read_target(comparison *work, const cof_sources *sources, cof_table *table,
                              const cof_source **file)
{
    const char *name = option(work, "target");
    if (!name) return COF_OK;
    *file = cof_sources_find(sources, name);
    word_list views = {.arena = work->call->arena}, names = {.arena = work->call->arena};
    declared_names(work, &views, &names);
    if (!*file && sources->count == 1 && words_have(&views, name))
        *file = cof_sources_find(sources, sources->of[0].name);
    if (*file) return cof_table_read(work->call->arena, *file, table);
    names = (word_list){.arena = work->call->arena};
    for (long i = 0; i < sources->count; i++) words_add(&names, sources->of[i].name);
    return COF_FAIL(work->call->context,
                    "there is no table called '%s' to be the target; choose from %s, or give it as "
                    "%s=FILE",
                    name, words_join(&names, ", "), name);
}

/* `label_target` is NULL unless the target holds labels. */
static cof_status compile_variants(comparison *work, const cof_sources *sources,
                                   const char *label_target)
{
    cof_arena *arena = work->call->arena;
    word_list views = {.arena = arena}, inputs = {.arena = arena}, withheld = {.arena = arena};
    declared_names(work, &views, &inputs);
    for (long i = 0; i < inputs.count; i++)
        if (!words_have(&views, inputs.items[i])) words_add(&withheld, inputs.items[i]);
    if (!option(work, "views")) words_add(&withheld, label_target);
    for (long i = 0; i < work->categories.count; i++)
        words_add(&withheld, work->categories.items[i]);
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++) {
        name_list names;
        COF_TRY(views_from_data(work->call, row->outline, sources, &withheld, &names));
        compile_candidate(work, row, names);
    }
    return COF_OK;
}

/* A model that lacks one of its tables fails alone. */
static void check_slots_are_filled(const comparison *work, const cof_sources *sources)
{
    for (candidate *row = work->candidates; row < work->candidates + work->candidate_count; row++)
        for (long s = 0; row->graph && !row->failure && s < row->graph->slot_count; s++) {
            const graph_slot *slot = &row->graph->slots[s];
            if (cof_sources_find(sources, table_of_slot(work, row->graph, s))) continue;
            row->failure =
                cof_format(work->call->arena, "there is no table for %s '%s'; give it as %s=FILE",
                           slot->is_input ? "input" : "view", slot->name, slot->name);
        }
}

static cof_status check_some_model_stands(const comparison *work)
{
    for (long m = 0; m < work->candidate_count; m++)
        if (!work->candidates[m].failure) return COF_OK;
    if (!work->candidates[0].graph) return compiler_said_why(work->call);
    return COF_FAIL(work->call->context, "%s: %s", work->candidates[0].name,
                    work->candidates[0].failure);
}

/* Reads the sources that have a use, but for `read_source`, whose table is `read`. */
static cof_status read_tables(comparison *work, const cof_sources *sources,
                              const cof_source *read_source, const cof_table *read)
{
    cof_arena *arena = work->call->arena;
    cof_table *tables = COF_NEW(arena, cof_table, sources->count);
    COF_TRY(cof_arena_status(arena));
    long count = 0;
    for (const cof_source *file = sources->of; file < sources->of + sources->count; file++) {
        const bool is_read = read_source && file == read_source;
        const char *role = is_read ? "target" : role_of(work, file->name);
        if (!role && orders_rows(file->name)) role = "row order";
        if (!role && !file->from_folder)
            return COF_FAIL(arena->context,
                            "none of the models can use '%s' (%s); leave it out, or name it in "
                            "--views or --target",
                            file->name, file->label);
        if (!role) {
            cof_note(arena->context, "skipped %s: none of the models uses it", file->label);
            continue;
        }
        cof_note(arena->context, "%s %s: %s", role, file->name, file->label);
        if (is_read)
            tables[count++] = *read;
        else
            COF_TRY(cof_table_read(arena, file, &tables[count++]));
    }
    COF_TRY(cof_tables_join(arena, count, tables, &work->tables));
    work->training_rows = work->tables.rows;
    return COF_OK;
}

static cof_status read_test_rows(comparison *work, const cof_read_options *options)
{
    cof_arena *arena = work->call->arena;
    long count = 0;
    const char **words = cof_argument_list(arena, &work->call->arguments, "test", &count);
    cof_slot *slots = COF_NEW(arena, cof_slot, work->tables.count);
    COF_TRY(cof_arena_status(arena));
    if (count == 0) return COF_OK;
    for (long i = 0; i < work->tables.count; i++) {
        const char *name = work->tables.tables[i].name, *role = role_of(work, name);
        slots[i] = (cof_slot){.name = name,
                              .is_input = role ? strcmp(role, "input") == 0 : orders_rows(name)};
    }
    cof_sources named, bound;
    cof_tables test;
    cof_note(arena->context, "test rows:");
    COF_TRY(cof_sources_resolve(arena, count, words, options, &named));
    COF_TRY(cof_sources_bind(arena, &named, work->tables.count, slots, false, &bound));
    COF_TRY(cof_tables_read(arena, &bound, &test));
    return append_rows(arena, &work->tables, &test);
}

/* Whether the command line gives the whole of a folder's file a role by naming it. */
static bool is_named_apart(const cof_sources *named, const cof_source *file)
{
    for (const cof_source *other = named->of; other < named->of + named->count; other++)
        if (!other->from_folder && !other->picks && is_same_table(other, file)) return true;
    return false;
}

/* A file that is named, as a table or in --group or --folds, is not taken from its folder as well,
 * unless the target or a model asks for it by the name that it has there. */
static cof_status drop_second_roles(const comparison *work, cof_sources *sources)
{
    cof_arena *arena = work->call->arena;
    cof_sources splitting[2] = {0};
    const char *const words[] = {option(work, "group"), folds_file(work)};
    for (long i = 0; i < COF_COUNT(words); i++)
        if (words[i]) COF_TRY(cof_sources_resolve(arena, 1, &words[i], NULL, &splitting[i]));
    word_list wanted = {.arena = arena};
    declared_names(work, &wanted, &wanted);
    words_add(&wanted, option(work, "target"));
    if (option(work, "views")) words_split(&wanted, option(work, "views"), ", ");
    for (long i = sources->count - 1; i >= 0; i--) {
        cof_source *file = &sources->of[i];
        if (!file->from_folder || words_have(&wanted, file->name) || orders_rows(file->name))
            continue;
        if (!is_named_apart(sources, file) && !is_named_apart(&splitting[0], file) &&
            !is_named_apart(&splitting[1], file))
            continue;
        cof_note(arena->context, "skipped %s in its folder: it is named for another role",
                 file->label);
        memmove(file, file + 1, (size_t)(--sources->count - i) * sizeof *file);
    }
    return cof_arena_status(arena);
}

/* A table is the sole one if it is all that `view ...` could take. */
static const char *sole_table(const comparison *work, const cof_sources *sources,
                              const char *label_target)
{
    cof_context silent = {0};
    COF_SCRATCH(scratch, &silent);
    cof_names names;
    word_list views = {.arena = &scratch}, inputs = {.arena = &scratch};
    declared_names(work, &views, &inputs);
    if (label_target && words_have(&views, label_target)) return NULL;
    words_add(&inputs, label_target);
    if (cof_sources_views(&scratch, sources, NULL, (cof_names){inputs.count, inputs.items},
                          &names) != COF_OK ||
        names.count != 1 || option(work, "views"))
        return NULL;
    const cof_source *file = cof_sources_find(sources, names.names[0]);
    return file ? file->name : NULL;
}

/* Text with numbers among it is a slip, and text that seldom repeats is a name. */
static bool has_categories(const cof_table *table)
{
    bool found = false;
    for (long c = 0; c < table->columns; c++) {
        if (!cof_table_is_text(table, c)) continue;
        const cof_levels *levels = &table->levels[c];
        double truth[MOST_CLASSES];
        if (levels->count > cof_min(table->rows / 2, MOST_CLASSES)) return false;
        for (long l = 0; l < levels->count; l++)
            if (cof_parse_number(levels->names[l], truth)) return false;
        found |= !cof_levels_are_truths(levels, truth);
    }
    return found;
}

/* The line-up's views are normal, so tables with categories are left to its regressions, provided
 * that the models keep something to predict from. */
static cof_status set_categories_apart(comparison *work, const cof_sources *sources,
                                       const char *aim, const char *label_target)
{
    word_list apart = {.arena = work->call->arena};
    long kept = 0;
    for (const cof_table *table = work->tables.tables;
         table < work->tables.tables + work->tables.count; table++) {
        if (strcmp(table->name, aim) == 0 || !role_of(work, table->name)) continue;
        if (has_categories(table))
            words_add(&apart, table->name);
        else
            kept++;
    }
    if (apart.count == 0 || kept == 0) return COF_OK;
    work->categories = apart;
    cof_note(work->call->context, "only the regressions take %s, which holds categories",
             words_join(&apart, ", "));
    return compile_variants(work, sources, label_target);
}

cof_status bind_tables(comparison *work, const word_list *data)
{
    cof_read_options options;
    cof_sources sources;
    cof_table target_table;
    const cof_source *target_source = NULL;
    COF_TRY(cof_arguments_for_reading(work->call->arena, &work->call->arguments, &options));
    COF_TRY(cof_sources_resolve(work->call->arena, data->count, data->items, &options, &sources));
    COF_TRY(drop_second_roles(work, &sources));
    work->sources = sources;
    COF_TRY(read_target(work, &sources, &target_table, &target_source));

    const char *label_target =
        target_source && holds_labels(work, &target_table) ? target_source->name : NULL;
    work->sole = sole_table(work, &sources, label_target);
    COF_TRY(compile_variants(work, &sources, label_target));
    if (target_source && !label_target && holds_labels(work, &target_table))
        COF_TRY(compile_variants(work, &sources, target_source->name)); /* a model says so */
    check_slots_are_filled(work, &sources);
    COF_TRY(check_some_model_stands(work));

    COF_TRY(read_tables(work, &sources, target_source, &target_table));
    if (work->by_lineup && target_source && !option(work, "views"))
        COF_TRY(set_categories_apart(work, &sources, target_source->name, label_target));
    COF_TRY(read_test_rows(work, &options));
    size_lineup(work);
    return choose_targets(work, target_source ? target_source->name : NULL);
}
