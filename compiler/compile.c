#include "compiler/compile.h"

#include "compiler/check/catalogue.h"
#include "compiler/check/check.h"
#include "compiler/emit/emit.h"
#include "compiler/limits.h"
#include "compiler/plan/plan.h"
#include "compiler/syntax/parse.h"

#include <string.h>
#include <unistd.h>

struct compiler {
    pool memory;
    diagnostics diags;
    catalogue library;
};

compiler *compiler_new(const char *library, FILE *messages)
{
    pool memory = {0};
    compiler *session = POOL_NEW(&memory, compiler, 1);
    session->memory = memory;
    session->diags = (diagnostics){.memory = &session->memory, .stream = messages};
    session->library = (catalogue){
        &session->diags, library ? pool_format(&session->memory, "%s", library) : NULL, 0};
    return session;
}

void compiler_free(compiler *session)
{
    if (!session) return;
    pool memory = session->memory;
    pool_free(&memory);
}

const char *compiler_take_error(compiler *session)
{
    const char *error = session->diags.first_error;
    session->diags.first_error = NULL;
    return error;
}

static const source *new_source(compiler *session, const char *name, const char *text,
                                size_t length)
{
    source *made = POOL_NEW(&session->memory, source, 1);
    *made = (source){pool_format(&session->memory, "%s", name),
                     pool_text(&session->memory, text, length), (long)length};
    return made;
}

/* The names that a definition's statements of one kind declare. */
static name_list declared_names(pool *memory, const syntax *definition, syntax_kind kind,
                                bool *has_ellipsis)
{
    const char **names = NULL;
    long count = 0;
    for (long i = 0; i < definition->body.count; i++) {
        const syntax *statement = definition->body.at[i];
        for (long j = 0; statement->kind == kind && j < statement->items.count; j++) {
            const char *name = statement->items.at[j]->text;
            if (strcmp(name, "...") != 0)
                *POOL_PUSH(memory, names, count) = name;
            else if (has_ellipsis)
                *has_ellipsis = true;
        }
    }
    return (name_list){count, names};
}

static model_outline outline_of(pool *memory, const model_closure *closure)
{
    model_closure *kept = POOL_NEW(memory, model_closure, 1);
    *kept = *closure;
    model_outline outline = {.name = kept->named_at->text, .closure = kept};
    outline.views = declared_names(memory, kept->definition, SYNTAX_VIEW, &outline.takes_views);
    outline.inputs = declared_names(memory, kept->definition, SYNTAX_INPUT, NULL);

    model_setting *parameters = POOL_NEW(memory, model_setting, kept->parameters.count);
    buffer settings = {.memory = memory};
    for (long i = 0; i < kept->parameters.count; i++) {
        const syntax *option = kept->parameters.at[i];
        parameters[i] = (model_setting){option->text, syntax_text(memory, option->items.at[0])};
        if (find_option(kept->settings, option->text))
            buffer_add(&settings, "%s%s=%s", settings.length > 0 ? ", " : "", option->text,
                       parameters[i].value);
    }
    outline.parameter_count = kept->parameters.count;
    outline.parameters = parameters;
    outline.label = settings.length > 0
                        ? pool_format(memory, "%s(%s)", outline.name, settings.bytes)
                        : outline.name;
    return outline;
}

/* The names for `view ...`: those given that the model does not declare, or else two letters. */
static name_list data_views(compiler *session, const model_outline *model, name_list given)
{
    pool *memory = &session->memory;
    const char **names = NULL;
    long count = 0;
    if (given.count > MAX_SLOTS)
        diag_error(&session->diags, (span){0}, "there are too many views: the limit is %d",
                   MAX_SLOTS);
    for (long i = 0; i < given.count && given.count <= MAX_SLOTS; i++) {
        const char *name = pool_format(memory, "%s", given.items[i]);
        if (!is_plain_name(name))
            diag_error(&session->diags, (span){0},
                       "'%.80s' cannot name a view: use up to %d letters, digits and '_', with no "
                       "digit first",
                       name, MAX_NAME_BYTES);
        else if (lists((name_list){count, names}, name))
            diag_error(&session->diags, (span){0}, "view '%s' is named twice", name);
        else if (!lists(model->views, name) && !lists(model->inputs, name))
            *POOL_PUSH(memory, names, count) = name;
    }
    for (char letter = 'a'; given.count == 0 && count < 2 && letter <= 'z'; letter++) {
        const char *name = pool_text(memory, &letter, 1);
        if (!lists(model->views, name) && !lists(model->inputs, name))
            *POOL_PUSH(memory, names, count) = name;
    }
    return (name_list){count, names};
}

static const graph_model *check_and_plan(compiler *session, const model_outline *model,
                                         name_list views)
{
    diagnostics *diags = &session->diags;
    const long errors = diags->errors;
    views = model->takes_views ? data_views(session, model, views) : (name_list){0};
    syntax_list statements;
    if (diags->errors > errors || !resolve(diags, model->closure, views, &statements)) return NULL;
    const source *base = model->closure->definition->span.source;
    diags->variant = model->closure->named_at->span;
    diags->base = base == diags->variant.source ? NULL : base;
    graph_model *graph = check(diags, model->closure, statements);
    const bool can_be_fitted = graph && plan(diags, graph);
    diags->base = NULL;
    return can_be_fitted ? graph : NULL;
}

const graph_model *compiler_check(compiler *session, const model_outline *model, name_list views)
{
    const graph_model *graph = check_and_plan(session, model, views);
    diag_flush(&session->diags);
    return graph;
}

/* Ends an opening that began with `errors` errors. After a new one the models are checked too, so
 * that one run shows all that is wrong. */
static bool finish_opening(compiler *session, closure_list closures, long errors,
                           model_list *models)
{
    model_outline *outlines = POOL_NEW(&session->memory, model_outline, closures.count);
    const bool is_sound = session->diags.errors == errors;
    for (long i = 0; i < closures.count; i++) {
        outlines[i] = outline_of(&session->memory, &closures.at[i]);
        if (!is_sound && i < MAX_CHECKED_AFTER_ERROR)
            check_and_plan(session, &outlines[i], (name_list){0});
    }
    diag_flush(&session->diags);
    *models = is_sound ? (model_list){closures.count, outlines} : (model_list){0};
    return is_sound;
}

void compiler_accept_saved(compiler *session) { session->diags.of_saved_fit = true; }

bool compiler_open_text(compiler *session, const char *origin, const char *text, size_t length,
                        model_list *models)
{
    const long errors = session->diags.errors;
    const size_t kept = length > MAX_SOURCE_BYTES ? MAX_SOURCE_BYTES + 1 : length;
    const source *copy = new_source(session, origin, text, kept);
    return finish_opening(session, define_models(&session->library, copy), errors, models);
}

/* FILE.cof:NAME(SETTINGS), of which the file or the name may be missing. */
typedef struct {
    const char *path, *name; /* or NULL */
    const char *settings;    /* the rest of the word, from its '(' */
} model_word;

static model_word split_word(pool *memory, const char *word)
{
    model_word parts = {0};
    const char *rest = word;
    for (const char *at = strstr(word, ".cof"); at; at = strstr(at + 1, ".cof"))
        if (!at[4] || (strchr(":(", at[4]) && !strchr(at, '/'))) rest = at + 4;
    if (rest > word) parts.path = pool_text(memory, word, (size_t)(rest - word));
    parts.settings = rest + strcspn(rest, "(");
    if (parts.path && *rest != ':') return parts;
    rest += parts.path != NULL;
    const char *end = parts.settings;
    while (*parts.settings && end > rest && end[-1] == ' ') end--;
    parts.name = pool_text(memory, rest, (size_t)(end - rest));
    return parts;
}

bool compiler_is_model(compiler *session, const char *word)
{
    const model_word parts = split_word(&session->memory, word);
    if (parts.path) return true;
    const bool is_a_file = *parts.settings && access(word, F_OK) == 0; /* fa(1).csv */
    return !is_a_file && library_has(&session->library, parts.name);
}

static closure_list pick_model(compiler *session, closure_list all, model_word parts)
{
    const char **names = POOL_NEW(&session->memory, const char *, all.count);
    for (long i = 0; i < all.count; i++) {
        names[i] = all.at[i].named_at->text;
        if (strcmp(names[i], parts.name) == 0) return (closure_list){1, &all.at[i]};
    }
    diag_error(&session->diags, (span){0}, "%s has no model '%s'; it has %s", parts.path,
               parts.name, join_words(&session->memory, all.count, names, "and"));
    return (closure_list){0};
}

static closure_list find_models(compiler *session, model_word parts)
{
    diagnostics *diags = &session->diags;
    const long errors = diags->errors;
    if (parts.path) {
        const source *text = read_source(diags, parts.path);
        const closure_list all = text ? define_models(&session->library, text) : (closure_list){0};
        return parts.name && diags->errors == errors ? pick_model(session, all, parts) : all;
    }
    model_closure *model = POOL_NEW(&session->memory, model_closure, 1);
    if (!library_has(&session->library, parts.name))
        diag_error(diags, (span){0}, "the library has no model '%s'", parts.name);
    else if (library_model(&session->library, parts.name, model))
        return (closure_list){1, model};
    return (closure_list){0};
}

static bool apply_settings(compiler *session, model_closure *model, syntax_list options)
{
    syntax_list all = {0};
    for (long i = 0; i < model->settings.count; i++)
        all = list_add(&session->memory, all, model->settings.at[i]);
    for (long i = 0; i < options.count; i++) all = list_add(&session->memory, all, options.at[i]);
    model->settings = all;
    return set_parameters(&session->diags, model, options);
}

bool compiler_open(compiler *session, const char *word, model_list *models)
{
    const long errors = session->diags.errors;
    const model_word parts = split_word(&session->memory, word);
    const closure_list found = find_models(session, parts);
    if (*parts.settings) {
        const source *text = new_source(session, "<command line>", word, strlen(word));
        const syntax *given =
            parse(&session->diags, text, parts.settings - word, PARSE_SETTINGS).tree;
        for (long i = 0; given && i < found.count; i++)
            apply_settings(session, &found.at[i], given->items);
    }
    return finish_opening(session, found, errors, models);
}

name_list compiler_library(compiler *session) { return library_names(&session->library); }

const char *compiler_suggest_model(compiler *session, const char *word)
{
    const name_list names = compiler_library(session);
    speller spelling = {.word = pool_text(&session->memory, word, strcspn(word, "("))};
    for (long i = 0; i < names.count; i++) speller_offer(&spelling, names.items[i]);
    return spelling.best;
}

bool outline_has_parameter(const model_outline *model, const char *name)
{
    return find_option(model->closure->parameters, name) != NULL;
}

const model_outline *compiler_vary(compiler *session, const model_outline *model,
                                   model_setting setting)
{
    pool *memory = &session->memory;
    const char *word = pool_format(memory, "%s=%s", setting.name, setting.value);
    const source *text = new_source(session, "--set", word, strlen(word));
    syntax *option = parse(&session->diags, text, 0, PARSE_SETTING).tree;
    model_closure varied = *model->closure;
    model_outline *outline = NULL;
    if (option && apply_settings(session, &varied, (syntax_list){1, &option})) {
        outline = POOL_NEW(memory, model_outline, 1);
        *outline = outline_of(memory, &varied);
    }
    diag_flush(&session->diags);
    return outline;
}

const char *compiler_explain(compiler *session, const graph_model *model)
{
    return explain(&session->memory, model);
}

const char *compiler_emit(compiler *session, const graph_model *model)
{
    return emit(&session->memory, model);
}

const char *compiler_format(compiler *session, const char *path, bool *changed)
{
    const source *text = read_source(&session->diags, path);
    const char *formatted = text ? format_source(&session->diags, text) : NULL;
    *changed = formatted && strcmp(formatted, text->text) != 0;
    diag_flush(&session->diags);
    return formatted;
}
