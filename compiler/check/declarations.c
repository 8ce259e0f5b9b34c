/* `view`, `input` and `latent`. */
#include "compiler/check/checker.h"

#include <string.h>

/* A table may be called x, as the library's latents are, so a view that the data names may share
 * its name with a latent. Each use shows which is meant. */
static declared_name *declare(checker *c, const syntax *declared, name_kind kind)
{
    if (strcmp(declared->text, "...") == 0) {
        diag_error(c->diags, declared->text_span, "only views can be left for the data to name");
        return NULL;
    }
    const declared_name *earlier = find_name(c, declared->text, kind);
    if (!earlier) earlier = find_name(c, declared->text, ~0);
    const bool may_share = earlier && kind == NAMES_LATENT && earlier->kind == NAMES_VIEW &&
                           c->model->slots[earlier->index].named_by_data;
    if (earlier && !may_share) {
        diag_error(c->diags, declared->text_span, "'%s' is already declared as %s", declared->text,
                   name_kind_text(earlier->kind));
        diag_note(c->diags, earlier->span, "it is declared here");
        return NULL;
    }
    declared_name *name = POOL_PUSH(c->memory, c->names, c->name_count);
    *name = (declared_name){declared->text, kind, NO_SLOT, declared->text_span, false};
    return name;
}

static void declare_slot(checker *c, const syntax *declared, name_kind kind)
{
    declared_name *name = declare(c, declared, kind);
    if (!name) return;
    name->index = c->model->slot_count;
    graph_slot *slot = POOL_PUSH(c->memory, c->model->slots, c->model->slot_count);
    *slot = (graph_slot){.name = name->name, .is_input = kind == NAMES_INPUT, .span = name->span};
    const word *statement = find_word(WORD_STATEMENT, slot->is_input ? "input" : "view");
    if (!is_plain_name(slot->name))
        diag_error(c->diags, name->span, "the name of %s cannot have a dot", name_kind_text(kind));
    if (declared->kind == SYNTAX_INDEX) {
        diag_error(c->diags, declared->span, "%s takes its columns from the data",
                   name_kind_text(kind));
        diag_help(c->diags, "write '%s %s'", statement->name, slot->name);
        return;
    }
    check_options(c, statement, declared);
    refuse_arguments(c, statement, declared, 0);
    slot->is_category = read_choice(c, declared, "type", WORD_TYPE, false);
    slot->scaling = (scaling)read_choice(c, declared, "scale", WORD_SCALE,
                                         slot->is_input ? SCALE_COLUMNS : SCALE_AUTO);
    slot->named_by_data = read_choice(c, declared, "named_by", WORD_NAMER, false);
}

/* Where `auto` begins: enough for most small tables, which then need no second fit. */
static long first_size(const graph_model *model) { return model->slot_count > 1 ? 15 : 10; }

static void declare_latent(checker *c, const syntax *declared)
{
    graph_model *model = c->model;
    declared_name *name = declare(c, declared, NAMES_LATENT);
    long size = 0;
    if (!name) return;
    if (declared->kind != SYNTAX_INDEX || declared->items.count != 1) {
        diag_error(c->diags, declared->span, "latent '%s' needs one size in brackets", name->name);
        diag_help(c->diags, "write 'latent %s[2]' for two dimensions", name->name);
        return;
    }
    if (strlen(name->name) > MAX_DOTTED_NAME_BYTES) {
        diag_error(c->diags, name->span, "loops make this name too long: the limit is %d bytes",
                   MAX_DOTTED_NAME_BYTES);
        return;
    }
    const syntax *written = declared->items.at[0];
    const bool grows = syntax_is_name(written, "auto");
    if (grows)
        size = first_size(model);
    else if (!read_whole(c, written, "a latent's size", 0, MAX_DIMENSIONS, &size))
        return;
    if (model->dimension_count + size > MAX_DIMENSIONS) {
        diag_error(c->diags, declared->span,
                   "there are too many latent dimensions: the limit is %d in all", MAX_DIMENSIONS);
        return;
    }
    name->index = model->latent_count;
    *POOL_PUSH(c->memory, model->latents, model->latent_count) =
        (graph_latent){.name = name->name,
                       .offset = model->dimension_count,
                       .size = size,
                       .grows = grows,
                       .node = {.view = NO_SLOT,
                                .distribution = find_word(WORD_PRIOR, "normal"),
                                .by = NO_SLOT,
                                .map_by = NO_SLOT,
                                .factorise = NO_SLOT,
                                .span = name->span},
                       .span = name->span};
    model->dimension_count += size;
}

static void declare_kind(checker *c, syntax_list statements, syntax_kind statement, name_kind kind)
{
    const long limit = kind == NAMES_LATENT ? c->name_count + MAX_DIMENSIONS : MAX_SLOTS;
    for (long i = 0; i < statements.count; i++) {
        const syntax_list items = statements.at[i]->items;
        for (long j = 0; statements.at[i]->kind == statement && j < items.count; j++) {
            if (c->name_count == limit) {
                diag_error(c->diags, items.at[j]->span,
                           "there are too many names: the limits are %d views and inputs, and %d "
                           "latents",
                           MAX_SLOTS, MAX_DIMENSIONS);
                c->incomplete = true;
                return;
            }
            if (kind == NAMES_LATENT)
                declare_latent(c, items.at[j]);
            else
                declare_slot(c, items.at[j], kind);
        }
    }
}

void declare_all(checker *c, syntax_list statements)
{
    declare_kind(c, statements, SYNTAX_VIEW, NAMES_VIEW);
    declare_kind(c, statements, SYNTAX_INPUT, NAMES_INPUT);
    declare_kind(c, statements, SYNTAX_LATENT, NAMES_LATENT);
}
