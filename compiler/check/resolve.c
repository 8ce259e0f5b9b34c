#include "compiler/check/resolve.h"

#include "compiler/limits.h"
#include "compiler/words.h"

#include <string.h>

typedef enum { BOUND_PARAMETER, BOUND_LOOP, BOUND_LATENT, BOUND_VIEWS } binding_kind;

/* A scope is its innermost binding. */
typedef struct binding {
    struct binding *outer;
    binding_kind kind;
    const char *name;
    const syntax *value;
    span place;
    bool used;
} binding;

typedef struct {
    pool *memory;
    diagnostics *diags;
    name_list data_views;
    long words; /* made so far */
    bool stopped;
    syntax_list statements;
} resolver;

static binding *bind(resolver *r, binding *outer, binding_kind kind, const syntax *declared,
                     const syntax *value)
{
    binding *inner = POOL_NEW(r->memory, binding, 1);
    *inner = (binding){outer, kind, declared->text, value, declared->text_span, false};
    return inner;
}

static binding *look_up(binding *scope, const char *name)
{
    while (scope && strcmp(scope->name, name) != 0) scope = scope->outer;
    return scope;
}

static syntax *name_node(resolver *r, const char *name, span place)
{
    syntax *leaf = syntax_new(r->memory, SYNTAX_NAME, place);
    leaf->text = name;
    return leaf;
}

/* Counts one more word of the result. */
static bool may_grow(resolver *r, span place, long depth)
{
    if (r->stopped) return false;
    if (++r->words > MAX_UNROLLED_WORDS)
        diag_error(r->diags, place, "the model is too large once unrolled: the limit is %d words",
                   MAX_UNROLLED_WORDS);
    else if (depth > 4L * MAX_NESTING)
        diag_error(r->diags, place, "parameters nest this value too deeply");
    else
        return true;
    r->stopped = true;
    return false;
}

static syntax *substitute(resolver *r, const syntax *tree, binding *scope, long depth);

/* A parameter's value keeps its own place, as that is where a bad one must be mended. */
static syntax *value_of(resolver *r, binding *bound, const syntax *use, long depth)
{
    bound->used = true;
    syntax *value = substitute(r, bound->value, NULL, depth);
    if (bound->kind == BOUND_PARAMETER) return value;
    value->span = value->text_span = use->span;
    for (long i = 0; i < value->items.count; i++)
        value->items.at[i]->span = value->items.at[i]->text_span = use->span;
    return value;
}

/* The name before a bracket is replaced only by another name, and a built-in word there stays. */
static const char *head_of(const syntax *tree, binding *scope)
{
    binding *bound = look_up(scope, tree->text);
    if (!bound || bound->value->kind != SYNTAX_NAME) return tree->text;
    for (long i = 0; tree->kind == SYNTAX_CALL && i < built_in_word_count; i++)
        if (strcmp(built_in_words[i].name, tree->text) == 0) return tree->text;
    bound->used = true;
    return bound->value->text;
}

/* A list among other items is spliced in. In a view's brackets, a latent's name is a column. */
static syntax_list substitute_items(resolver *r, const syntax *parent, binding *scope, long depth)
{
    const bool splices = parent->kind != SYNTAX_OPTION && parent->kind != SYNTAX_RANGE &&
                         parent->kind != SYNTAX_SUM && parent->kind != SYNTAX_PRODUCT;
    const bool are_columns = parent->kind == SYNTAX_INDEX || parent->kind == SYNTAX_RANGE;
    syntax_list items = {0};
    for (long i = 0; i < parent->items.count && !r->stopped; i++) {
        const syntax *written = parent->items.at[i];
        const binding *bound = written->kind == SYNTAX_NAME ? look_up(scope, written->text) : NULL;
        const bool is_column = are_columns && bound && bound->kind >= BOUND_LATENT;
        syntax *item = substitute(r, written, is_column ? NULL : scope, depth + 1);
        if (item->kind != SYNTAX_LIST || !splices) items = list_add(r->memory, items, item);
        for (long j = 0; item->kind == SYNTAX_LIST && splices && j < item->items.count; j++)
            items = list_add(r->memory, items, item->items.at[j]);
    }
    return items;
}

static syntax *substitute(resolver *r, const syntax *tree, binding *scope, long depth)
{
    if (!may_grow(r, tree->span, depth)) return syntax_new(r->memory, SYNTAX_BROKEN, tree->span);
    binding *bound = tree->kind == SYNTAX_NAME ? look_up(scope, tree->text) : NULL;
    if (bound) return value_of(r, bound, tree, depth);
    syntax *copy = syntax_new(r->memory, tree->kind, tree->span);
    copy->text_span = tree->text_span;
    copy->text =
        tree->kind == SYNTAX_CALL || tree->kind == SYNTAX_INDEX ? head_of(tree, scope) : tree->text;
    copy->items = substitute_items(r, tree, scope, depth);
    for (long i = 0; i < tree->body.count; i++)
        copy->body =
            list_add(r->memory, copy->body, substitute(r, tree->body.at[i], scope, depth + 1));
    return copy;
}

static bool is_ellipsis(const syntax *declared) { return strcmp(declared->text, "...") == 0; }

/* `...(options)` becomes `NAME(options, named_by = data)` for each of the data's views. */
static syntax_list name_data_views(resolver *r, syntax_list items, const syntax *ellipsis,
                                   binding *scope)
{
    for (long i = 0; i < r->data_views.count; i++) {
        syntax *view = substitute(r, ellipsis, scope, 0);
        syntax *option = syntax_new(r->memory, SYNTAX_OPTION, ellipsis->span);
        option->text = "named_by";
        option->items = list_add(r->memory, option->items, name_node(r, "data", ellipsis->span));
        view->kind = SYNTAX_CALL;
        view->text = r->data_views.items[i];
        view->items = list_add(r->memory, view->items, option);
        items = list_add(r->memory, items, view);
    }
    return items;
}

static syntax *resolve_declaration(resolver *r, const syntax *statement, binding *scope)
{
    syntax *copy = syntax_new(r->memory, statement->kind, statement->span);
    for (long i = 0; i < statement->items.count && !r->stopped; i++) {
        const syntax *declared = statement->items.at[i];
        binding *bound = look_up(scope, declared->text);
        if (bound && bound->kind <= BOUND_LOOP) {
            diag_error(r->diags, declared->text_span, "'%s' already names a %s", declared->text,
                       bound->kind == BOUND_LOOP ? "loop's variable" : "parameter");
            diag_note(r->diags, bound->place, "it is declared here");
            bound->used = true;
        } else if (statement->kind == SYNTAX_VIEW && is_ellipsis(declared)) {
            copy->items = name_data_views(r, copy->items, declared, scope);
        } else {
            copy->items = list_add(r->memory, copy->items, substitute(r, declared, scope, 0));
        }
    }
    return copy;
}

/* A latent declared in a loop is called NAME.ITEM, after the items of the loops around it. */
static binding *bind_latents(resolver *r, syntax_list body, binding *scope, const char *suffix)
{
    for (long i = 0; i < body.count; i++) {
        const syntax *statement = body.at[i];
        for (long j = 0; statement->kind == SYNTAX_LATENT && j < statement->items.count; j++) {
            const syntax *declared = statement->items.at[j];
            const binding *hidden = look_up(scope, declared->text);
            if (!may_grow(r, declared->span, 0)) return scope;
            if (is_ellipsis(declared) || (hidden && hidden->kind <= BOUND_LOOP)) continue;
            const char *name = pool_format(r->memory, "%s%s", declared->text, suffix);
            scope = bind(r, scope, BOUND_LATENT, declared, name_node(r, name, declared->span));
        }
    }
    return scope;
}

static void resolve_block(resolver *r, syntax_list body, binding *scope, const char *suffix);

static void unroll(resolver *r, const syntax *loop, binding *scope, const char *suffix)
{
    const syntax_list items = substitute_items(r, loop, scope, 0);
    for (long i = 0; i < items.count && !r->stopped; i++) {
        const syntax *item = items.at[i];
        if (item->kind != SYNTAX_NAME) {
            diag_error(r->diags, item->span, "a loop runs over names, such as those of views");
            return;
        }
        const char *longer = pool_format(r->memory, "%s.%s", suffix, item->text);
        binding *inner = bind(r, scope, BOUND_LOOP, loop, item);
        resolve_block(r, loop->body, bind_latents(r, loop->body, inner, longer), longer);
    }
}

static void resolve_block(resolver *r, syntax_list body, binding *scope, const char *suffix)
{
    for (long i = 0; i < body.count && may_grow(r, body.at[i]->span, 0); i++) {
        const syntax *statement = body.at[i];
        const bool is_slot = statement->kind == SYNTAX_VIEW || statement->kind == SYNTAX_INPUT;
        syntax *resolved = NULL;
        if (statement->kind == SYNTAX_FOR)
            unroll(r, statement, scope, suffix);
        else if (is_slot && suffix[0])
            diag_error(r->diags, statement->span, "views and inputs are declared outside loops");
        else if (is_slot || statement->kind == SYNTAX_LATENT)
            resolved = resolve_declaration(r, statement, scope);
        else
            resolved = substitute(r, statement, scope, 0);
        r->statements = list_add(r->memory, r->statements, resolved);
    }
}

/* `views` lists those of `view ...`, or all in a model without it, unless the name is taken. */
static binding *bind_views(resolver *r, const syntax *definition)
{
    syntax *list = syntax_new(r->memory, SYNTAX_LIST, definition->text_span);
    const syntax *ellipsis = NULL;
    bool is_taken = false;
    for (long i = 0; i < definition->body.count; i++) {
        const syntax *statement = definition->body.at[i];
        if (statement->kind < SYNTAX_VIEW || statement->kind > SYNTAX_LATENT) continue;
        for (long j = 0; j < statement->items.count; j++) {
            const syntax *declared = statement->items.at[j];
            is_taken |= strcmp(declared->text, "views") == 0;
            if (statement->kind != SYNTAX_VIEW) continue;
            if (is_ellipsis(declared) && ellipsis)
                diag_error(r->diags, declared->span, "a model has one 'view ...' at most");
            if (is_ellipsis(declared)) ellipsis = declared;
            list->items =
                list_add(r->memory, list->items, name_node(r, declared->text, declared->span));
        }
    }
    if (ellipsis) list->items = (syntax_list){0};
    for (long i = 0; ellipsis && i < r->data_views.count; i++)
        list->items =
            list_add(r->memory, list->items, name_node(r, r->data_views.items[i], ellipsis->span));
    return is_taken ? NULL : bind(r, NULL, BOUND_VIEWS, name_node(r, "views", list->span), list);
}

/* A value may use the parameters before it. */
static binding *bind_parameters(resolver *r, const model_closure *model, binding *scope)
{
    for (long i = 0; i < model->parameters.count; i++) {
        const syntax *value = substitute(r, model->parameters.at[i]->items.at[0], scope, 0);
        scope = bind(r, scope, BOUND_PARAMETER, model->definition->items.at[i], value);
    }
    return scope;
}

bool resolve(diagnostics *diags, const model_closure *model, name_list views,
             syntax_list *statements)
{
    resolver r = {.memory = diags->memory, .diags = diags, .data_views = views};
    const long errors = diags->errors;
    binding *scope = bind_parameters(&r, model, bind_views(&r, model->definition));
    resolve_block(&r, model->definition->body, scope, "");
    *statements = r.statements;
    if (diags->errors > errors) return false;
    for (const binding *bound = scope; bound && !model->has_errors; bound = bound->outer)
        if (bound->kind == BOUND_PARAMETER && !bound->used)
            diag_warning(diags, bound->place, "parameter '%s' is never used", bound->name);
    return true;
}
