/* From the MODEL words and the grid of --set to the rows of the table. */
#include "driver/compare/comparison.h"
#include "runtime/base/vector.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MOST_VARIANTS = 1000 };

typedef struct {
    long count;
    model_setting *settings; /* [count] as given */
    word_list *values;       /* [count] the values of each */
    bool *used;              /* [count] some model has it */
} grid;

static cof_status too_many(cof_context *context)
{
    return COF_FAIL_USAGE(context, "that makes more than %d variants; compare fewer at a time",
                          MOST_VARIANTS);
}

/* Adds one value, or each of a range such as 1..8. */
static cof_status add_values(word_list *values, const char *name, const char *text)
{
    cof_context *context = values->arena->context;
    char *dots = NULL, *end = NULL;
    const long first = strtol(text, &dots, 10);
    if (dots == text || strncmp(dots, "..", 2) != 0) {
        if (!text[strspn(text, " ")])
            return COF_FAIL_USAGE(context, "--set %s has an empty value in its list", name);
        words_add(values, text + strspn(text, " "));
        return COF_OK;
    }
    const long last = strtol(dots + 2, &end, 10);
    if (*end || end == dots + 2 || first < 0 || last < first)
        return COF_FAIL_USAGE(context,
                              "--set %s=%s is no range; write whole numbers, the smaller first, as "
                              "in %s=1..8",
                              name, text, name);
    if (last - first >= MOST_VARIANTS) return too_many(context);
    for (long step = 0; step <= last - first; step++)
        words_add(values, cof_format(values->arena, "%ld", first + step));
    return COF_OK;
}

/* Commas inside brackets belong to a value: hidden=[64,32],[16]. */
static cof_status expand_values(cof_arena *arena, model_setting setting, word_list *values)
{
    *values = (word_list){.arena = arena};
    const char *start = setting.value;
    long depth = 0;
    for (const char *at = start;; at++) {
        depth += (*at == '[' || *at == '(') - (*at == ']' || *at == ')');
        if (*at && (*at != ',' || depth > 0)) continue;
        const char *text = cof_copy_text(arena, start, (size_t)(at - start));
        COF_TRY(cof_arena_status(arena));
        COF_TRY(add_values(values, setting.name, text));
        if (!*at) return cof_arena_status(arena);
        start = at + 1;
    }
}

static cof_status read_grid(invocation *call, grid *axes)
{
    COF_TRY(read_settings(call, &axes->count, &axes->settings));
    axes->values = COF_NEW(call->arena, word_list, axes->count);
    axes->used = COF_NEW(call->arena, bool, axes->count);
    COF_TRY(cof_arena_status(call->arena));
    for (long i = 0; i < axes->count; i++)
        COF_TRY(expand_values(call->arena, axes->settings[i], &axes->values[i]));
    return COF_OK;
}

/* A model given twice is one row. Two of one name from different places are told apart by that. */
static cof_status add_variant(comparison *work, const char *word, const model_outline *model,
                              const char **origins)
{
    cof_arena *arena = work->call->arena;
    const char *name = model->label, *suffix = strstr(word, ".cof");
    const char *origin = cof_copy_text(arena, word, suffix ? (size_t)(suffix - word) + 4 : 0);
    COF_TRY(cof_arena_status(arena));
    for (long i = 0; i < work->candidate_count; i++) {
        candidate *other = &work->candidates[i];
        if (strcmp(other->outline->label, model->label) != 0) continue;
        if (strcmp(origins[i], origin) == 0) return COF_OK;
        if (*origins[i]) other->name = cof_format(arena, "%s:%s", origins[i], model->label);
        if (*origin) name = cof_format(arena, "%s:%s", origin, model->label);
    }
    if (work->candidate_count == MOST_VARIANTS) return too_many(arena->context);
    origins[work->candidate_count] = origin;
    work->candidates[work->candidate_count++] =
        (candidate){.name = name, .outline = model, .warnings = {.arena = arena}};
    return cof_arena_status(arena);
}

/* The first --set varies slowest. */
static cof_status add_grid(comparison *work, const char *word, const model_outline *model,
                           const grid *axes, const char **origins)
{
    long points = 1;
    for (long i = 0; i < axes->count; i++) {
        if (!outline_has_parameter(model, axes->settings[i].name)) continue;
        axes->used[i] = true;
        points *= axes->values[i].count;
        if (points > MOST_VARIANTS) return too_many(work->call->context);
    }
    for (long point = 0; point < points; point++) {
        const model_outline *variant = model;
        for (long i = 0, stride = points; i < axes->count; i++) {
            const word_list *values = &axes->values[i];
            if (values->count == 0 || !outline_has_parameter(model, axes->settings[i].name))
                continue;
            stride = cof_max(stride / values->count, 1);
            const model_setting setting = {axes->settings[i].name,
                                           values->items[point / stride % values->count]};
            variant = compiler_vary(work->call->session, variant, setting);
            if (!variant) return compiler_said_why(work->call);
        }
        COF_TRY(add_variant(work, word, variant, origins));
    }
    return COF_OK;
}

/* A word that names no file is more likely a misspelt model than a missing table. */
static bool means_model(invocation *call, const char *word)
{
    if (compiler_is_model(call->session, word)) return true;
    return !strpbrk(word, "./=:") && access(word, F_OK) != 0 &&
           compiler_suggest_model(call->session, word);
}

static cof_status check_grid_is_used(const comparison *work, const grid *axes)
{
    word_list known = {.arena = work->call->arena};
    for (long m = 0; m < work->candidate_count; m++) {
        const model_outline *model = work->candidates[m].outline;
        for (long p = 0; p < model->parameter_count; p++)
            if (!words_have(&known, model->parameters[p].name))
                words_add(&known, model->parameters[p].name);
    }
    for (long i = 0; i < axes->count; i++)
        if (!axes->used[i])
            return COF_FAIL_USAGE(
                work->call->context, "none of the models has a parameter '%s'; they have %s",
                axes->settings[i].name, known.count > 0 ? words_join(&known, ", ") : "none at all");
    return COF_OK;
}

cof_status list_variants(comparison *work, word_list *data)
{
    invocation *call = work->call;
    grid axes;
    COF_TRY(read_grid(call, &axes));
    work->candidates = COF_NEW(call->arena, candidate, MOST_VARIANTS + MOST_ADDED_ROWS);
    const char **origins = COF_NEW(call->arena, const char *, MOST_VARIANTS);
    COF_TRY(cof_arena_status(call->arena));
    for (long i = 0; i < call->arguments.operand_count; i++) {
        const char *word = call->arguments.operands[i];
        model_list models = {0};
        if (means_model(call, word))
            COF_TRY(open_models(call, word, &models));
        else
            words_add(data, word);
        for (long m = 0; m < models.count; m++)
            COF_TRY(add_grid(work, word, &models.items[m], &axes, origins));
    }
    COF_TRY(cof_arena_status(call->arena));
    if (data->count == 0)
        return COF_FAIL_USAGE(call->context,
                              "compare needs DATA: name=FILE, FILE, or a folder of tables");
    if (work->candidate_count > 0) return check_grid_is_used(work, &axes);
    if (axes.count > 0)
        return COF_FAIL_USAGE(call->context, "--set needs a MODEL to vary: a .cof file, or a name "
                                             "that `cofactor models` lists");
    return list_lineup(work);
}
