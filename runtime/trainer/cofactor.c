#include "runtime/trainer/cofactor.h"

#include "runtime/infer/query.h"
#include "runtime/io/number.h"
#include "runtime/io/store/store.h"
#include "runtime/trainer/console.h"
#include "runtime/trainer/fitting.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* An opened fit with all that it points into. It is never moved. */
typedef struct {
    cof_archive archive;
    cof_arena arena;
    cof_fit opened;
} held_fit;

struct cofactor_fit {
    cof_context context;
    const cof_model *model;
    void (*listener)(void *closure, const char *text);
    void *closure;
    cof_archive heard;  /* the warnings of the call in progress, each passed on once */
    cof_arena settings; /* owns `options` */
    cof_arguments options;
    held_fit *held;        /* or NULL */
    cof_arena results;     /* of the last question */
    locale_t plain, hosts; /* the C locale, and the caller's during a call */
};

static void leave_locale(cofactor_fit *const *fit) { uselocale((*fit)->hosts); }

/* Until the scope is left, this thread reads and writes numbers as the command does. */
#define IN_PLAIN_LOCALE(fit)                                                                       \
    (fit)->hosts = uselocale((fit)->plain);                                                        \
    __attribute__((cleanup(leave_locale), unused)) cofactor_fit *const localised = (fit)

static void release(held_fit *held)
{
    if (!held) return;
    cof_archive_free(&held->archive);
    cof_arena_free(&held->arena);
    free(held);
}

static void pass_warning(void *listener, cof_severity severity, const char *text)
{
    cofactor_fit *fit = listener;
#pragma omp critical(cof_listener)
    if (severity == COF_WARNING && fit->listener && cof_hear_warning(&fit->heard, text)) {
        const locale_t own = uselocale(fit->hosts);
        fit->listener(fit->closure, text);
        uselocale(own);
    }
}

cofactor_fit *cofactor_new(const cofactor_model *model)
{
    cofactor_fit *fit = calloc(1, sizeof *fit);
    if (!fit) return NULL;
    *fit = (cofactor_fit){.context = {.listen = pass_warning, .listener = fit},
                          .model = model,
                          .heard.context = &fit->context,
                          .settings.context = &fit->context,
                          .results.context = &fit->context,
                          .plain = newlocale(LC_ALL_MASK, "C", (locale_t)0)};
    if (fit->plain &&
        cof_arguments_parse(&fit->settings, &cof_training_verb, 0, NULL, &fit->options) == COF_OK)
        return fit;
    cofactor_free(fit);
    return NULL;
}

void cofactor_free(cofactor_fit *fit)
{
    if (!fit) return;
    release(fit->held);
    cof_archive_free(&fit->heard);
    cof_arena_free(&fit->settings);
    cof_arena_free(&fit->results);
    if (fit->plain) freelocale(fit->plain);
    free(fit);
}

const char *cofactor_error(const cofactor_fit *fit) { return fit->context.error; }

void cofactor_on_warning(cofactor_fit *fit, void (*listener)(void *closure, const char *text),
                         void *closure)
{
    fit->listener = listener;
    fit->closure = closure;
}

/* The new value is given first, so the old ones, added as defaults, yield to it. */
static cof_status set_option(cofactor_fit *fit, const char *option, const char *value)
{
    cof_arena *arena = &fit->settings;
    cof_arguments options;
    const char *kept = cof_format(arena, "%s", value);
    COF_TRY(cof_arguments_parse(arena, &cof_training_verb, 0, NULL, &options));
    COF_TRY(cof_arguments_default(arena, &options, option, kept));
    for (long i = 0; i < fit->options.given_count; i++) {
        const cof_given *old = &fit->options.given[i];
        COF_TRY(cof_arguments_default(arena, &options, old->option->name, old->text));
    }
    fit->options = options;
    return COF_OK;
}

int cofactor_set(cofactor_fit *fit, const char *option, const char *value)
{
    IN_PLAIN_LOCALE(fit);
    return cof_exit_status(set_option(fit, option, value));
}

static cof_status check_table(cofactor_fit *fit, const cofactor_table *tables, long index)
{
    cof_context *context = &fit->context;
    const cofactor_table *table = &tables[index];
    if (!table->name || cof_slot_named(fit->model, table->name) == COF_NONE)
        return COF_FAIL_USAGE(context, "model '%s' has no view or input '%s'", fit->model->name,
                              table->name ? table->name : "");
    if (!table->values || table->rows < 1 || table->rows > COF_MAX_ROWS || table->columns < 1 ||
        table->columns > COF_MAX_COLUMNS)
        return COF_FAIL_USAGE(context,
                              "table '%s' needs values, in 1 to %d rows and 1 to %d columns",
                              table->name, COF_MAX_ROWS, COF_MAX_COLUMNS);
    if (table->rows != tables[0].rows)
        return COF_FAIL_USAGE(context, "table '%s' has %ld rows, but '%s' has %ld", table->name,
                              table->rows, tables[0].name, tables[0].rows);
    for (long i = 0; i < index; i++)
        if (strcmp(tables[i].name, table->name) == 0)
            return COF_FAIL_USAGE(context, "table '%s' is given twice", table->name);
    return COF_OK;
}

/* Points at the caller's arrays, which coding reads but does not consume. Leaves out the table of
 * `withheld`, which may be NULL. */
static cof_status borrow_tables(cofactor_fit *fit, cof_arena *arena, long count,
                                const cofactor_table *given, const char *withheld,
                                cof_tables *tables)
{
    cof_table *each = COF_NEW(arena, cof_table, count > 0 ? count : 1);
    COF_TRY(cof_arena_status(arena));
    long kept = 0;
    for (long i = 0; i < count; i++) {
        const cofactor_table *table = &given[i];
        COF_TRY(check_table(fit, given, i));
        if (withheld && strcmp(table->name, withheld) == 0) continue;
        each[kept++] = (cof_table){.name = table->name,
                                   .source = cof_format(arena, "table '%s'", table->name),
                                   .rows = table->rows,
                                   .columns = table->columns,
                                   .column_names = table->column_names
                                                       ? (const char **)table->column_names
                                                       : cof_counting_names(arena, table->columns),
                                   .values = (double *)table->values};
    }
    COF_TRY(cof_arena_status(arena));
    if (kept == 0)
        return COF_FAIL_USAGE(&fit->context, "at least one table is needed%s",
                              withheld ? ", besides the target's" : "");
    return cof_tables_join(arena, kept, each, tables);
}

static cof_status hold(cofactor_fit *fit, held_fit **held)
{
    *held = calloc(1, sizeof **held);
    if (!*held) return COF_FAIL(&fit->context, "out of memory");
    (*held)->archive.context = (*held)->arena.context = &fit->context;
    return COF_OK;
}

/* Takes over `held`: as the new fit if it was made with success, and otherwise to free it. */
static int replace_fit(cofactor_fit *fit, held_fit *held, cof_status status)
{
    release(status == COF_OK ? fit->held : held);
    if (status == COF_OK) fit->held = held;
    return cof_exit_status(status);
}

static cof_status train(cofactor_fit *fit, long count, const cofactor_table *given, held_fit **held)
{
    COF_SCRATCH(scratch, &fit->context);
    cof_settings settings;
    cof_tables tables;
    cof_archive_free(&fit->heard);
    COF_TRY(cof_settings_read(&scratch, fit->model, &fit->options, &settings));
    COF_TRY(borrow_tables(fit, &scratch, count, given, NULL, &tables));
    COF_TRY(hold(fit, held));
    COF_TRY(cof_fit_tables(fit->model, &tables, &settings, &(*held)->archive));
    COF_TRY(cof_fit_repeat_warnings(&(*held)->archive));
    return cof_fit_open(&(*held)->arena, fit->model, &(*held)->archive, &(*held)->opened);
}

int cofactor_train(cofactor_fit *fit, long count, const cofactor_table *tables)
{
    IN_PLAIN_LOCALE(fit);
    held_fit *held = NULL;
    const cof_status status = train(fit, count, tables, &held);
    return replace_fit(fit, held, status);
}

int cofactor_load(cofactor_fit *fit, const char *path)
{
    IN_PLAIN_LOCALE(fit);
    held_fit *held = NULL;
    cof_status status = hold(fit, &held);
    if (status == COF_OK)
        status = cof_fit_load(&held->arena, fit->model, path, &held->archive, &held->opened);
    return replace_fit(fit, held, status);
}

static cof_status require_fit(cofactor_fit *fit)
{
    if (fit->held) return COF_OK;
    return COF_FAIL_USAGE(&fit->context, "there is no fit yet; train or load one first");
}

int cofactor_save(cofactor_fit *fit, const char *path)
{
    IN_PLAIN_LOCALE(fit);
    const cof_status status = require_fit(fit);
    return cof_exit_status(status == COF_OK ? cof_store_write(&fit->held->archive, path) : status);
}

const char *cofactor_summary(cofactor_fit *fit)
{
    if (require_fit(fit) != COF_OK) return NULL;
    const cof_folder root = cof_root(&fit->held->archive);
    const char *json = NULL;
    return cof_load_text(&root, &COF_SUMMARY, &json) == COF_OK ? json : NULL;
}

/* A predicted label becomes the number that it spells, or NaN. */
static cofactor_table public_table(const cof_table *table)
{
    for (long c = 0; c < table->columns; c++)
        for (long n = 0; cof_table_is_text(table, c) && n < table->rows; n++) {
            double *cell = &table->values[n * table->columns + c];
            if (!isnan(*cell) && !cof_parse_number(table->levels[c].names[(long)*cell], cell))
                *cell = NAN;
        }
    return (cofactor_table){table->name, table->rows, table->columns, table->values,
                            table->column_names};
}

/* Predicts `target`, or embeds if that is NULL. The last results are freed at the end, since they
 * may be among the tables. */
static cof_status answer(cofactor_fit *fit, long count, const cofactor_table *given,
                         const char *target, cofactor_table *mean, cofactor_table *sd)
{
    IN_PLAIN_LOCALE(fit);
    COF_TRY(require_fit(fit));
    cof_archive_free(&fit->heard);
    const cof_fit *opened = &fit->held->opened;
    COF_SCRATCH(arena, &fit->context);
    cof_question question = {.sd = sd != NULL};
    cof_tables tables;
    cof_data data;
    cof_prediction result;
    if (target && cof_find_target(&fit->context, fit->model, target, &question.target) != COF_OK)
        return COF_USAGE;
    COF_TRY(borrow_tables(fit, &arena, count, given, target, &tables));
    COF_TRY(cof_data_code(&arena, &opened->coding, &tables, false, &data));
    COF_TRY(target ? cof_predict(&arena, opened, &data, &question, &result)
                   : cof_embed(&arena, opened, &data, &result.mean, &result.sd));
    *mean = public_table(&result.mean);
    if (sd) *sd = public_table(&result.sd);
    const cof_arena earlier = fit->results;
    fit->results = arena;
    arena = earlier;
    return COF_OK;
}

int cofactor_predict(cofactor_fit *fit, long count, const cofactor_table *tables,
                     const char *target, cofactor_table *mean, cofactor_table *sd)
{
    return cof_exit_status(answer(fit, count, tables, target ? target : "", mean, sd));
}

int cofactor_embed(cofactor_fit *fit, long count, const cofactor_table *tables,
                   cofactor_table *mean, cofactor_table *sd)
{
    return cof_exit_status(answer(fit, count, tables, NULL, mean, sd));
}
