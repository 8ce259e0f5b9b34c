/* The statements in turn, and then what can be judged only of the whole model. */
#include "compiler/check/check.h"

#include "compiler/check/checker.h"

#include <string.h>

/* By the text alone, so that a faulty statement does not make its arguments look unused. */
static void mark_used(checker *c, const syntax *tree)
{
    declared_name *name = tree->kind == SYNTAX_NAME || tree->kind == SYNTAX_INDEX
                              ? find_name(c, tree->text, NAMES_LATENT | NAMES_INPUT)
                              : NULL;
    if (name) name->used = true;
    for (long i = 0; i < tree->items.count; i++) mark_used(c, tree->items.at[i]);
}

static bool looks_like_prior(const syntax *value)
{
    const bool has_map = value->items.count > 0 && value->items.at[0]->kind == SYNTAX_CALL;
    return find_word(WORD_PRIOR, value->text) && !has_map;
}

static void check_tilde(checker *c, const syntax *subject, const syntax *value)
{
    const int likely = looks_like_prior(value) ? NAMES_LATENT : NAMES_VIEW;
    const int kinds = find_name(c, subject->text, likely) ? likely : NAMES_VIEW | NAMES_LATENT;
    declared_name *name = expect_name(c, subject, kinds, "only views and latents have a '~'");
    if (!name) return;
    if (name->kind == NAMES_LATENT) {
        check_prior(c, &c->model->latents[name->index], subject, value);
        return;
    }
    name->used = true;
    if (c->model->node_count < MAX_VIEW_NODES)
        check_view_node(c, name->index, subject, value);
    else
        diag_error(c->diags, c->model->span, "the model has too many statements: the limit is %d",
                   MAX_VIEW_NODES);
}

static void check_infer(checker *c, const syntax *subject, const syntax *value)
{
    const declared_name *name = expect_name(c, subject, NAMES_LATENT, "only latents are inferred");
    if (name) check_posterior(c, &c->model->latents[name->index], subject, value);
}

/* The ranges are those of the command line's options. */
static const char *training_value(checker *c, const syntax *statement, const syntax *option)
{
    static const struct {
        const char *name;
        long least, most;
    } ranges[] = {{"restarts", 1, 10000},
                  {"iterations", 1, 1000000000},
                  {"batch", 1, 1000000000},
                  {"threads", 1, 1024},
                  {"seed", 0, 1000000000000000}};
    long number = 0;
    for (long i = 0; i < COUNT_OF(ranges); i++) {
        if (strcmp(ranges[i].name, option->text) != 0) continue;
        read_whole(c, option->items.at[0], pool_format(c->memory, "'%s'", option->text),
                   ranges[i].least, ranges[i].most, &number);
        return pool_format(c->memory, "%ld", number);
    }
    const word_kind kind = strcmp(option->text, "rotate") == 0 ? WORD_ROTATION : WORD_OPTIMISER;
    return word_name(kind, read_choice(c, statement, option->text, kind, 0));
}

static void check_training(checker *c, syntax_list statements)
{
    const word *entry = find_word(WORD_STATEMENT, "train");
    syntax all = {.kind = SYNTAX_TRAIN};
    for (long i = 0; i < statements.count; i++) {
        const syntax *statement = statements.at[i];
        for (long j = 0; statement->kind == SYNTAX_TRAIN && j < statement->items.count; j++)
            all.items = list_add(c->memory, all.items, statement->items.at[j]);
    }
    check_options(c, entry, &all);
    for (const char *const *name = entry->options; *name; name++) {
        const syntax *option = find_option(all.items, *name);
        if (option)
            *POOL_PUSH(c->memory, c->model->defaults, c->model->default_count) =
                (graph_default){*name, training_value(c, &all, option)};
    }
}

static void check_usage(checker *c)
{
    const graph_model *model = c->model;
    const char *example = model->latent_count > 0 ? model->latents[0].name : "x";
    for (long i = 0; i < c->name_count; i++) {
        const declared_name *name = &c->names[i];
        if (name->used || name->index == NO_SLOT) continue;
        if (name->kind == NAMES_VIEW) {
            diag_error(c->diags, name->span, "view '%s' has no '~', so nothing says how it arises",
                       name->name);
            diag_help(c->diags, "add '%s ~ normal(linear(%s))', or make it an input", name->name,
                      example);
        } else if (name->kind == NAMES_INPUT) {
            diag_warning(c->diags, name->span, "input '%s' is never used", name->name);
        } else {
            diag_warning(c->diags, name->span, "latent '%s' is unused, so it is left out",
                         name->name);
            diag_help(c->diags, "put it in a view's map, as in linear(%s), or remove it",
                      name->name);
        }
    }
    if (model->slot_count > 0 && !model->slots[0].is_input) return;
    diag_error(c->diags, model->span, "model '%s' has no view", model->name);
    diag_help(c->diags,
              "declare its tables with 'view a, b', or let the data name them: 'view ...'");
}

/* An input has a cut of numbers unless it only groups rows. */
static void cut_inputs(checker *c)
{
    graph_model *model = c->model;
    bool is_read[MAX_SLOTS] = {0}, groups[MAX_SLOTS] = {0};
    for (long s = 0; s < node_total(model); s++) {
        const graph_node *node = node_at(model, s);
        for (long i = 0; i < node->input_count; i++) is_read[node->inputs[i]] = true;
        if (node->factorise != NO_SLOT) groups[node->factorise] = true;
        if (node->by != NO_SLOT) groups[node->by] = true;
        if (node->map_by != NO_SLOT) groups[node->map_by] = true;
    }
    for (long i = 0; i < model->slot_count; i++) {
        graph_slot *slot = &model->slots[i];
        slot->groups_rows = groups[i];
        if (!slot->is_input || (groups[i] && !is_read[i])) continue;
        POOL_PUSH(c->memory, slot->cuts, slot->cut_count)->content =
            slot->is_category ? CONTENT_CATEGORIES : CONTENT_COVARIATES;
    }
}

typedef struct {
    pool *memory;
    long count;
    const char **taken;
} symbol_table;

/* Names hold letters, digits, '_' and '.' alone. */
static const char *new_symbol(symbol_table *table, const char *name)
{
    char *stem = pool_format(table->memory, "%s", name);
    for (char *dot = strchr(stem, '.'); dot; dot = strchr(dot, '.')) *dot = '_';
    const char *symbol = stem;
    for (long number = table->count; lists((name_list){table->count, table->taken}, symbol);)
        symbol = pool_format(table->memory, "%s_%ld", stem, ++number);
    return *POOL_PUSH(table->memory, table->taken, table->count) = symbol;
}

static void name_symbols(pool *memory, graph_model *model)
{
    symbol_table latents = {.memory = memory}, nodes = {.memory = memory};
    for (long i = 0; i < model->slot_count; i++) model->slots[i].symbol = model->slots[i].name;
    for (long i = 0; i < model->latent_count; i++) {
        graph_latent *latent = &model->latents[i];
        latent->node.symbol = latent->symbol = new_symbol(&latents, latent->name);
    }
    for (long i = 0; i < model->node_count; i++) {
        graph_node *node = &model->nodes[i];
        const graph_slot *view = &model->slots[node->view];
        const char *numbered = pool_format(memory, "%s_%ld", view->name, node->cut + 1);
        node->symbol = new_symbol(&nodes, view->cut_count == 1 ? view->name : numbered);
    }
}

graph_model *check(diagnostics *diags, const model_closure *closure, syntax_list statements)
{
    graph_model *model = POOL_NEW(diags->memory, graph_model, 1);
    *model = (graph_model){.name = closure->named_at->text, .span = closure->named_at->text_span};
    checker c = {diags->memory, diags, model, .incomplete = closure->has_errors};
    const long errors = diags->errors;
    declare_all(&c, statements);
    for (long i = 0; i < statements.count && diags->errors - errors < MAX_ERRORS; i++) {
        const syntax *statement = statements.at[i];
        if (statement->kind == SYNTAX_CORRELATE) check_correlate(&c, statement);
        if (statement->kind != SYNTAX_TILDE && statement->kind != SYNTAX_INFER) continue;
        if (statement->kind == SYNTAX_TILDE) mark_used(&c, statement->body.at[0]);
        for (long j = 0; j < statement->items.count && diags->errors - errors < MAX_ERRORS; j++)
            (statement->kind == SYNTAX_TILDE ? check_tilde : check_infer)(
                &c, statement->items.at[j], statement->body.at[0]);
    }
    if (!diags->of_saved_fit) check_correlations(&c);
    check_cycles(&c);
    check_groups(&c);
    check_training(&c, statements);
    if (!c.incomplete && diags->errors - errors < MAX_ERRORS) check_usage(&c);
    if (c.incomplete || diags->errors > errors) return NULL;
    arrange_latents(&c);
    cut_inputs(&c);
    cut_exposures(&c);
    if (diags->errors > errors) return NULL;
    name_symbols(c.memory, model);
    return model;
}
