#include "compiler/check/catalogue.h"

#include "compiler/limits.h"
#include "compiler/syntax/parse.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One byte past the limit is enough for the parser to refuse it. */
const source *read_source(diagnostics *diags, const char *path)
{
    FILE *file = fopen(path, "rb");
    pool scratch = {0};
    char *bytes = POOL_NEW(&scratch, char, MAX_SOURCE_BYTES + 1);
    const size_t length = file ? fread(bytes, 1, MAX_SOURCE_BYTES + 1, file) : 0;
    const int fault = !file || ferror(file) ? errno : 0;
    if (file) fclose(file);
    bytes = pool_text(diags->memory, bytes, length);
    pool_free(&scratch);
    if (fault) {
        diag_error(diags, (span){0}, "cannot read '%s': %s", path, strerror(fault));
        return NULL;
    }
    source *text = POOL_NEW(diags->memory, source, 1);
    *text = (source){pool_format(diags->memory, "%s", path), bytes, (long)length};
    return text;
}

static const model_closure *find_closure(closure_list models, const char *name)
{
    for (long i = 0; i < models.count; i++)
        if (strcmp(models.at[i].named_at->text, name) == 0) return &models.at[i];
    return NULL;
}

static const char *library_path(const catalogue *library, const char *name)
{
    return pool_format(library->diags->memory, "%s/%s.cof", library->folder, name);
}

bool library_has(const catalogue *library, const char *name)
{
    return library->folder && is_plain_name(name) && access(library_path(library, name), F_OK) == 0;
}

name_list library_names(const catalogue *library)
{
    pool *memory = library->diags->memory;
    struct dirent **entries = NULL;
    const int found = library->folder ? scandir(library->folder, &entries, NULL, alphasort) : 0;
    const char **names = NULL;
    long count = 0;
    for (int i = 0; i < found; i++) {
        const char *file = entries[i]->d_name, *dot = strchr(file, '.');
        if (dot && dot > file && strcmp(dot, ".cof") == 0)
            *POOL_PUSH(memory, names, count) = pool_text(memory, file, (size_t)(dot - file));
        free(entries[i]);
    }
    free(entries);
    return (name_list){count, names};
}

bool library_model(catalogue *library, const char *name, model_closure *model)
{
    const char *path = library_path(library, name);
    if (library->depth == MAX_NESTING) {
        diag_error(library->diags, (span){0}, "%s is a variant of itself", path);
        return false;
    }
    const long errors = library->diags->errors;
    const source *text = read_source(library->diags, path);
    if (!text) return false;
    library->depth++;
    const model_closure *found = find_closure(define_models(library, text), name);
    library->depth--;
    if (library->diags->errors > errors) return false;
    if (found)
        *model = *found;
    else
        diag_error(library->diags, (span){0}, "%s does not define the model '%s'", path, name);
    return found != NULL;
}

static bool are_distinct(diagnostics *diags, syntax_list options)
{
    if (options.count > MAX_PARAMETERS) {
        diag_error(diags, options.at[MAX_PARAMETERS]->span,
                   "there are too many parameters: the limit is %d", MAX_PARAMETERS);
        return false;
    }
    for (long i = 0; i < options.count; i++) {
        const syntax *first = find_option(options, options.at[i]->text);
        if (first == options.at[i]) continue;
        diag_error(diags, options.at[i]->text_span, "parameter '%s' is given twice", first->text);
        diag_note(diags, first->span, "it is first given here");
        return false;
    }
    return true;
}

static void report_unknown_parameter(diagnostics *diags, const model_closure *model,
                                     const syntax *option)
{
    const syntax_list known = model->parameters;
    const char **names = POOL_NEW(diags->memory, const char *, known.count);
    speller spelling = {.word = option->text};
    for (long i = 0; i < known.count; i++) speller_offer(&spelling, names[i] = known.at[i]->text);
    diag_error(diags, option->text_span, "model '%s' has no parameter '%s'", model->named_at->text,
               option->text);
    if (!diag_suggest(diags, &spelling))
        diag_help(diags, "it has %s",
                  known.count > 0 ? join_words(diags->memory, known.count, names, "and") : "none");
}

bool set_parameters(diagnostics *diags, model_closure *model, syntax_list options)
{
    if (!are_distinct(diags, options)) return false;
    const long errors = diags->errors;
    for (long i = 0; i < options.count; i++)
        if (!find_option(model->parameters, options.at[i]->text))
            report_unknown_parameter(diags, model, options.at[i]);
    syntax_list parameters = {0};
    for (long i = 0; i < model->parameters.count; i++) {
        syntax *old = model->parameters.at[i], *given = find_option(options, old->text);
        parameters = list_add(diags->memory, parameters, given ? given : old);
    }
    model->parameters = parameters;
    return diags->errors == errors;
}

static void report_unknown_model(const catalogue *library, const syntax *file,
                                 const syntax *variant)
{
    const syntax *base = variant->body.at[0];
    const name_list names = library_names(library);
    speller spelling = {.word = base->text};
    for (long i = 0; i < file->body.count; i++) {
        const syntax *other = file->body.at[i];
        if (other == variant) continue;
        speller_offer(&spelling, other->text);
        if (strcmp(other->text, base->text) != 0) continue;
        if (other->span.first < variant->span.first) return; /* its own error has been shown */
        diag_error(library->diags, base->text_span, "model '%s' is defined after this variant",
                   base->text);
        diag_note(library->diags, other->text_span, "move it above");
        return;
    }
    for (long i = 0; i < names.count; i++) speller_offer(&spelling, names.items[i]);
    diag_error(library->diags, base->text_span, "there is no model '%s' above or in the library",
               base->text);
    diag_suggest(library->diags, &spelling);
}

static bool define_variant(catalogue *library, closure_list earlier, const syntax *file,
                           const syntax *variant, model_closure *model)
{
    const syntax *base = variant->body.at[0];
    const model_closure *found = find_closure(earlier, base->text);
    if (found) {
        *model = *found;
    } else if (!library_has(library, base->text)) {
        report_unknown_model(library, file, variant);
        return false;
    } else if (!library_model(library, base->text, model)) {
        return false;
    }
    const bool fits = set_parameters(library->diags, model, base->items);
    model->named_at = variant;
    return fits;
}

static bool may_define(diagnostics *diags, closure_list earlier, const syntax *definition)
{
    const model_closure *same = find_closure(earlier, definition->text);
    if (same) {
        diag_error(diags, definition->text_span, "model '%s' is already defined", definition->text);
        diag_note(diags, same->named_at->text_span, "it is defined here");
    } else if (!is_plain_name(definition->text)) {
        diag_error(diags, definition->text_span, "a model's name cannot have a dot");
    } else {
        return are_distinct(diags, definition->items);
    }
    return false;
}

static bool has_broken_statement(const syntax *block)
{
    for (long i = 0; i < block->body.count; i++)
        if (has_broken_statement(block->body.at[i])) return true;
    return block->kind == SYNTAX_BROKEN;
}

closure_list define_models(catalogue *library, const source *text)
{
    diagnostics *diags = library->diags;
    const parse_result parsed = parse(diags, text, 0, PARSE_FILE);
    const syntax *file = parsed.tree;
    closure_list models = {0};
    if (!file) return models;
    if (file->body.count == 0) {
        diag_error(diags, (span){text, 0, 0}, "there is no model in this file");
        diag_help(diags, "write one as 'model NAME { ... }'");
    } else if (file->body.count > MAX_MODELS) {
        diag_error(diags, file->body.at[MAX_MODELS]->text_span,
                   "there are too many models: the limit is %d in a file", MAX_MODELS);
        return models;
    }
    for (long i = 0; i < file->body.count; i++) {
        const syntax *definition = file->body.at[i];
        model_closure model = {.definition = definition,
                               .named_at = definition,
                               .parameters = definition->items,
                               .has_errors = has_broken_statement(definition)};
        if (may_define(diags, models, definition) &&
            (definition->kind == SYNTAX_MODEL ||
             define_variant(library, models, file, definition, &model)))
            *POOL_PUSH(diags->memory, models.at, models.count) = model;
    }
    return models;
}
