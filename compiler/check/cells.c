/* What a family says of how its cells are read: the exposure of counts, and the levels of ratings.
 */
#include "compiler/check/checker.h"

#include <string.h>

enum { MAX_RATINGS = 101, MAX_RATING = 1000000 };

static void read_exposure(checker *c, const syntax *value, graph_cut *cut)
{
    const declared_name *input =
        value->kind == SYNTAX_NAME ? find_name(c, value->text, NAMES_INPUT) : NULL;
    const word *entry = value->kind == SYNTAX_NAME ? find_word(WORD_EXPOSURE, value->text) : NULL;
    if (input && entry) {
        diag_error(c->diags, value->span, "'%s' is both an input and a kind of exposure",
                   value->text);
        diag_help(c->diags, "give the input another name");
    } else if (input) {
        cut->exposure = EXPOSURE_INPUT;
        cut->exposure_input = input->index;
    } else if (entry) {
        cut->exposure = (exposure_form)entry->value;
    } else {
        diag_error(c->diags, value->span, "'exposure' is total, none or an input, not '%.60s'",
                   syntax_text(c->memory, value));
        diag_help(c->diags,
                  "for exposures of your own, declare 'input depth' and write 'exposure = depth'");
    }
}

static bool add_level(checker *c, graph_cut *cut, const char *level, span place)
{
    if (lists((name_list){cut->level_count, cut->levels}, level)) {
        diag_error(c->diags, place, "the level '%.60s' is given twice", level);
        return false;
    }
    if (cut->level_count == MAX_RATINGS) {
        diag_error(c->diags, place, "there are too many levels: the limit is %d", MAX_RATINGS);
        return false;
    }
    *POOL_PUSH(c->memory, cut->levels, cut->level_count) = level;
    return true;
}

static bool read_level(checker *c, const syntax *item, graph_cut *cut)
{
    if (item->kind != SYNTAX_RANGE) return add_level(c, cut, item->text, item->span);
    long first = 0, last = 0;
    bool good = read_whole(c, item->items.at[0], "the start of a range", 0, MAX_RATING, &first) &&
                read_whole(c, item->items.at[1], "its end", first, MAX_RATING, &last);
    for (; good && first <= last; first++)
        good = add_level(c, cut, pool_format(c->memory, "%ld", first), item->span);
    return good;
}

static void read_levels(checker *c, const syntax *value, graph_cut *cut)
{
    for (long i = 0; value->kind == SYNTAX_LIST && i < value->items.count; i++)
        if (!read_level(c, value->items.at[i], cut)) return;
    if (cut->level_count >= 2) return;
    diag_error(c->diags, value->span, "'levels' is a list of two or more, from the lowest");
    diag_help(c->diags,
              "write 'levels = [1..5]' or 'levels = [\"never\", \"at times\", \"often\"]'");
}

void read_cut_options(checker *c, const word *family, const syntax *call, graph_cut *cut)
{
    const syntax *exposure = option_value(call, "exposure"), *levels = option_value(call, "levels");
    cut->exposure = family->family.exposure;
    if (exposure && word_has_option(family, "exposure")) read_exposure(c, exposure, cut);
    if (levels && word_has_option(family, "levels")) read_levels(c, levels, cut);
}

static bool is_read(const graph_model *model, long slot)
{
    for (long s = 0; s < node_total(model); s++)
        for (long i = 0; i < node_at(model, s)->input_count; i++)
            if (node_at(model, s)->inputs[i] == slot) return true;
    return false;
}

void cut_exposures(checker *c)
{
    const graph_model *model = c->model;
    for (const graph_node *node = model->nodes; node < model->nodes + model->node_count; node++) {
        const graph_cut *cut = &model->slots[node->view].cuts[node->cut];
        if (cut->exposure != EXPOSURE_INPUT) continue;
        graph_slot *input = &model->slots[cut->exposure_input];
        if (!input->groups_rows && !input->is_category && !is_read(model, cut->exposure_input)) {
            input->cuts[0].content = CONTENT_EXPOSURES;
            continue;
        }
        diag_error(c->diags, node->family_span, "'%s' is an exposure, so it can be nothing else",
                   input->name);
        diag_help(c->diags,
                  "declare a second input for its other use, and give both the same column");
    }
}
